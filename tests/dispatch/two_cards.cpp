#include "dispatch/two_cards.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

namespace cudasift::test::two_cards {
namespace {

constexpr int kCards = 2;

struct Card {
  Faults faults;
  bool has_context = false;
  std::size_t used_bytes = 0;
  std::set<const void*> enlarged_kernels;  // Those allowed more than the default shared memory.
};

struct Owned {
  std::size_t bytes;  // 1 for a handle.
  int card;
};

std::recursive_mutex mutex;
std::array<Card, kCards> cards;
std::map<std::uintptr_t, Owned> owned;  // Device buffers and handles, by address.
std::vector<std::string> violations;
thread_local int current = 0;

std::optional<int> owner(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const std::lock_guard lock(mutex);
  const auto above = owned.upper_bound(address);
  if (above == owned.begin()) return std::nullopt;
  const auto& [start, what] = *std::prev(above);
  return address < start + what.bytes ? std::optional(what.card) : std::nullopt;
}

// One call of the runtime under the current card.
class Call {
 public:
  explicit Call(const char* name) : name_(name) {
    const std::lock_guard lock(mutex);
    card_.has_context = true;
  }

  template <class... Arguments>
  Call& uses(const Arguments&... arguments) {
    (check(arguments), ...);
    return *this;
  }

  /// Any aligned word of a kernel's parameters may be a pointer.
  Call& passes(const void* kernel, void** parameters) {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    for (int index = 0; cudaFuncGetParamInfo(kernel, index, &offset, &bytes) == cudaSuccess;
         ++index) {
      for (std::size_t at = 0; at + sizeof(void*) <= bytes; at += sizeof(void*)) {
        const void* word = nullptr;
        std::memcpy(&word, static_cast<const char*>(parameters[index]) + at, sizeof word);
        check(word);
      }
    }
    cudaGetLastError();  // The end of the list is an error.
    return *this;
  }

  Call& launches(const void* kernel = nullptr, std::size_t shared_bytes = 0) {
    constexpr std::size_t kDefaultSharedBytes = 48 << 10;
    const std::lock_guard lock(mutex);
    --card_.faults.launches_left;
    if (shared_bytes > kDefaultSharedBytes && card_.enlarged_kernels.count(kernel) == 0) {
      report("more shared memory than this card has been told to allow");
    }
    return *this;
  }

  /// The real call, unless the card is lost.
  template <class Function, class... Arguments>
  cudaError_t run(Function* real, Arguments... arguments) const {
    std::unique_lock lock(mutex);
    if (card_.faults.launches_left < 0) return cudaErrorLaunchFailure;
    lock.unlock();
    return real(arguments...);
  }

  template <class Function, class Handle, class... Arguments>
  cudaError_t create(Function* real, Handle** handle, Arguments... arguments) {
    const cudaError_t error = run(real, handle, arguments...);
    if (error == cudaSuccess) own(*handle, 1);
    return error;
  }

  template <class Function>
  cudaError_t allocate(Function* real, void** data, std::size_t bytes) {
    const std::lock_guard lock(mutex);
    if (card_.used_bytes + bytes > card_.faults.memory_bytes) return cudaErrorMemoryAllocation;
    const cudaError_t error = run(real, data, bytes);
    if (error == cudaSuccess) own(*data, bytes);
    return error;
  }

  /// CUDA allows it under any card. A lost card's resources go too.
  template <class Function, class Handle>
  cudaError_t destroy(Function* real, Handle* handle) {
    std::unique_lock lock(mutex);
    if (const auto entry = owned.extract(reinterpret_cast<std::uintptr_t>(handle))) {
      cards[entry.mapped().card].used_bytes -= entry.mapped().bytes;
    }
    lock.unlock();
    return real(handle);
  }

 private:
  template <class Argument>
  void check([[maybe_unused]] const Argument& argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      const int card = owner(argument).value_or(current);
      if (card != current) report("something of cuda:" + std::to_string(card));
    }
  }

  void own(const void* start, std::size_t bytes) {
    const std::lock_guard lock(mutex);
    owned[reinterpret_cast<std::uintptr_t>(start)] = {bytes, current};
    card_.used_bytes += bytes;
  }

  void report(const std::string& what) const {
    const std::lock_guard lock(mutex);
    violations.push_back(name_ + (" under cuda:" + std::to_string(current)) + " uses " + what);
  }

  const char* name_;
  Card& card_ = cards[current];
};

// The driver's functions that the library looks up.

decltype(cuCtxGetCurrent)* real_get_context = nullptr;
decltype(cuStreamGetCtx)* real_get_stream_context = nullptr;
decltype(cuCtxSetCurrent)* real_set_context = nullptr;
decltype(cuPointerGetAttributes)* real_get_attributes = nullptr;

CUresult get_context_state(CUdevice card, unsigned* /*flags*/, int* active) {
  *active = has_context(card);
  return CUDA_SUCCESS;
}

// A card's context is the real one's handle plus the card's number.
CUcontext plus(CUcontext context, int number) {
  return context != nullptr ? reinterpret_cast<CUcontext>(reinterpret_cast<char*>(context) + number)
                            : nullptr;
}

CUresult get_context(CUcontext* context) {
  const CUresult result = real_get_context(context);
  *context = plus(*context, current);
  return result;
}

CUresult get_stream_context(CUstream stream, CUcontext* context) {
  const CUresult result = real_get_stream_context(stream, context);
  *context = plus(*context, owner(stream).value_or(current));
  return result;
}

CUresult set_context(CUcontext context) {
  current = static_cast<int>(reinterpret_cast<std::uintptr_t>(context) % kCards);
  return real_set_context(plus(context, -current));
}

Faults faults_of(int card) {
  const std::lock_guard lock(mutex);
  return cards[card].faults;
}

CUresult get_attributes(unsigned count, CUpointer_attribute* keys, void** values,
                        CUdeviceptr data) {
  const CUresult result = real_get_attributes(count, keys, values, data);
  for (unsigned index = 0; index < count; ++index) {
    if (keys[index] != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) continue;
    *static_cast<int*>(values[index]) = owner(reinterpret_cast<void*>(data)).value_or(0);
  }
  return result;
}

void intercept(const std::string& name, void*& function) {
  const std::lock_guard lock(mutex);
  const auto replace = [&](auto* stand_in) {
    return reinterpret_cast<decltype(stand_in)>(
        std::exchange(function, reinterpret_cast<void*>(stand_in)));
  };
  if (name == "cuDevicePrimaryCtxGetState") replace(get_context_state);
  if (name == "cuCtxGetCurrent") real_get_context = replace(get_context);
  if (name == "cuStreamGetCtx") real_get_stream_context = replace(get_stream_context);
  if (name == "cuCtxSetCurrent") real_set_context = replace(set_context);
  if (name == "cuPointerGetAttributes") real_get_attributes = replace(get_attributes);
}

}  // namespace

void reset() {
  const std::lock_guard lock(mutex);
  cards = {};
  current = 0;
}

void inject(int card, const Faults& faults) {
  const std::lock_guard lock(mutex);
  cards[card].faults = faults;
}

bool has_context(int card) {
  const std::lock_guard lock(mutex);
  return cards[card].has_context;
}

std::vector<std::string> take_violations() {
  const std::lock_guard lock(mutex);
  return std::exchange(violations, {});
}

// CMakeLists.txt gives the linker a --wrap for each line that starts with WRAP.
#define WRAP(name, ...)                              \
  extern "C" cudaError_t __real_##name(__VA_ARGS__); \
  extern "C" cudaError_t __wrap_##name(__VA_ARGS__)

// Devices

WRAP(cudaGetDeviceCount, int* count) {
  const cudaError_t error = __real_cudaGetDeviceCount(count);
  if (error == cudaSuccess) *count = kCards;
  return error;
}
WRAP(cudaGetDevice, int* card) {
  *card = current;
  return cudaSuccess;
}
WRAP(cudaSetDevice, int card) {
  if (card < 0 || card >= kCards) return cudaErrorInvalidDevice;
  current = card;
  const Call call("cudaSetDevice");
  return __real_cudaSetDevice(0);
}
WRAP(cudaDeviceGetAttribute, int* value, cudaDeviceAttr attribute, int card) {
  const cudaError_t error = __real_cudaDeviceGetAttribute(value, attribute, 0);
  if (attribute == cudaDevAttrIntegrated) *value = faults_of(card).is_integrated;
  if (attribute == cudaDevAttrComputeCapabilityMajor && faults_of(card).is_too_old) *value = 6;
  return error;
}
#if CUDART_VERSION >= 13000
WRAP(cudaGetDeviceProperties, cudaDeviceProp* properties, int /*card*/) {
  return __real_cudaGetDeviceProperties(properties, 0);
}
#else
WRAP(cudaGetDeviceProperties_v2, cudaDeviceProp* properties, int /*card*/) {
  return __real_cudaGetDeviceProperties_v2(properties, 0);
}
#endif
WRAP(cudaGetDriverEntryPointByVersion, const char* name, void** function, unsigned version,
     unsigned long long flags, cudaDriverEntryPointQueryResult* status) {
  const cudaError_t error =
      __real_cudaGetDriverEntryPointByVersion(name, function, version, flags, status);
  intercept(name, *function);
  return error;
}

// Memory

WRAP(cudaMalloc, void** data, std::size_t bytes) {
  return Call("cudaMalloc").allocate(__real_cudaMalloc, data, bytes);
}
WRAP(cudaFree, void* data) { return Call("cudaFree").destroy(__real_cudaFree, data); }
WRAP(cudaHostAlloc, void** data, std::size_t bytes, unsigned flags) {
  return Call("cudaHostAlloc").run(__real_cudaHostAlloc, data, bytes, flags);
}
WRAP(cudaFreeHost, void* data) { return Call("cudaFreeHost").destroy(__real_cudaFreeHost, data); }
WRAP(cudaMallocManaged, void** data, std::size_t bytes, unsigned flags) {
  return Call("cudaMallocManaged").run(__real_cudaMallocManaged, data, bytes, flags);
}
WRAP(cudaMemGetInfo, std::size_t* free, std::size_t* total) {
  const cudaError_t error = Call("cudaMemGetInfo").run(__real_cudaMemGetInfo, free, total);
  if (faults_of(current).is_integrated) *free = 0;
  return error;
}
WRAP(cudaMemcpyAsync, void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
     cudaStream_t stream) {
  return Call("cudaMemcpyAsync")
      .uses(to, from, stream)
      .run(__real_cudaMemcpyAsync, to, from, bytes, kind, stream);
}
WRAP(cudaMemcpy2DAsync, void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
     std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return Call("cudaMemcpy2DAsync")
      .uses(to, from, stream)
      .run(__real_cudaMemcpy2DAsync, to, to_pitch, from, from_pitch, width, height, kind, stream);
}
WRAP(cudaMemsetAsync, void* data, int value, std::size_t bytes, cudaStream_t stream) {
  return Call("cudaMemsetAsync")
      .uses(data, stream)
      .run(__real_cudaMemsetAsync, data, value, bytes, stream);
}

// Streams and events. A stream or a thread may wait for another card's event.

WRAP(cudaStreamCreateWithFlags, cudaStream_t* stream, unsigned flags) {
  return Call("cudaStreamCreateWithFlags").create(__real_cudaStreamCreateWithFlags, stream, flags);
}
WRAP(cudaStreamCreateWithPriority, cudaStream_t* stream, unsigned flags, int priority) {
  return Call("cudaStreamCreateWithPriority")
      .create(__real_cudaStreamCreateWithPriority, stream, flags, priority);
}
WRAP(cudaStreamDestroy, cudaStream_t stream) {
  return Call("cudaStreamDestroy").destroy(__real_cudaStreamDestroy, stream);
}
WRAP(cudaStreamSynchronize, cudaStream_t stream) {
  return Call("cudaStreamSynchronize").uses(stream).run(__real_cudaStreamSynchronize, stream);
}
WRAP(cudaStreamIsCapturing, cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return Call("cudaStreamIsCapturing")
      .uses(stream)
      .run(__real_cudaStreamIsCapturing, stream, status);
}
WRAP(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return Call("cudaStreamWaitEvent")
      .uses(stream)
      .run(__real_cudaStreamWaitEvent, stream, event, flags);
}
WRAP(cudaEventCreateWithFlags, cudaEvent_t* event, unsigned flags) {
  return Call("cudaEventCreateWithFlags").create(__real_cudaEventCreateWithFlags, event, flags);
}
WRAP(cudaEventDestroy, cudaEvent_t event) {
  return Call("cudaEventDestroy").destroy(__real_cudaEventDestroy, event);
}
WRAP(cudaEventRecord, cudaEvent_t event, cudaStream_t stream) {
  return Call("cudaEventRecord").uses(event, stream).run(__real_cudaEventRecord, event, stream);
}
WRAP(cudaEventQuery, cudaEvent_t event) {
  return Call("cudaEventQuery").run(__real_cudaEventQuery, event);
}
WRAP(cudaEventSynchronize, cudaEvent_t event) {
  return Call("cudaEventSynchronize").run(__real_cudaEventSynchronize, event);
}

// Kernels and graphs

WRAP(cudaFuncGetAttributes, cudaFuncAttributes* attributes, const void* kernel) {
  if (const cudaError_t error = faults_of(current).load_error) return error;
  return Call("cudaFuncGetAttributes").run(__real_cudaFuncGetAttributes, attributes, kernel);
}
WRAP(cudaFuncSetAttribute, const void* kernel, cudaFuncAttribute attribute, int value) {
  const std::lock_guard lock(mutex);
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize)
    cards[current].enlarged_kernels.insert(kernel);
  return Call("cudaFuncSetAttribute").run(__real_cudaFuncSetAttribute, kernel, attribute, value);
}
WRAP(cudaLaunchKernelExC, const cudaLaunchConfig_t* config, const void* kernel, void** parameters) {
  return Call("cudaLaunchKernelExC")
      .uses(config->stream)
      .passes(kernel, parameters)
      .launches(kernel, config->dynamicSmemBytes)
      .run(__real_cudaLaunchKernelExC, config, kernel, parameters);
}
WRAP(cudaGraphInstantiateWithFlags, cudaGraphExec_t* ready, cudaGraph_t graph,
     unsigned long long flags) {
  return Call("cudaGraphInstantiateWithFlags")
      .create(__real_cudaGraphInstantiateWithFlags, ready, graph, flags);
}
WRAP(cudaGraphInstantiate, cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long flags) {
  return Call("cudaGraphInstantiate").create(__real_cudaGraphInstantiate, ready, graph, flags);
}
WRAP(cudaGraphExecDestroy, cudaGraphExec_t ready) {
  return Call("cudaGraphExecDestroy").destroy(__real_cudaGraphExecDestroy, ready);
}
WRAP(cudaGraphLaunch, cudaGraphExec_t ready, cudaStream_t stream) {
  return Call("cudaGraphLaunch")
      .uses(ready, stream)
      .launches()
      .run(__real_cudaGraphLaunch, ready, stream);
}

}  // namespace cudasift::test::two_cards
