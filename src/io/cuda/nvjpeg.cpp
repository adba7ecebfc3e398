#include "io/cuda/nvjpeg.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "base/require.hpp"

/// One of nvJPEG's functions, which is looked up once.
#define CUDASIFT_NVJPEG(name)                                                     \
  [] {                                                                            \
    static auto* const function = reinterpret_cast<decltype(name)*>(find(#name)); \
    return function;                                                              \
  }()

namespace cudasift::io {
namespace {

// The loader's own search comes first, and then the place where the build found the library.
void* load() {
  const std::string name = concat("libnvjpeg.so.", NVJPEG_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_LAZY);
  if (library == nullptr) library = dlopen((CUDASIFT_NVJPEG_FOLDER "/" + name).c_str(), RTLD_LAZY);
  if (library == nullptr) throw Error(name + " is not installed");
  return library;
}

void* find(const char* name) {
  static void* const library = load();
  void* function = dlsym(library, name);
  if (function == nullptr) throw Error(concat("the installed nvJPEG lacks ", name));
  return function;
}

void check(nvjpegStatus_t status) {
  if (status == NVJPEG_STATUS_ARCH_MISMATCH) throw Error("the card has no hardware for it");
  if (status != NVJPEG_STATUS_SUCCESS) throw Error(concat("nvJPEG cannot start: status ", status));
}

}  // namespace

Nvjpeg::Nvjpeg() {
  nvjpegHandle_t handle = nullptr;
  check(CUDASIFT_NVJPEG(nvjpegCreateEx)(NVJPEG_BACKEND_HARDWARE, nullptr, nullptr,
                                        NVJPEG_FLAGS_DEFAULT, &handle));
  handle_ = {handle, CUDASIFT_NVJPEG(nvjpegDestroy)};
  nvjpegJpegState_t state = nullptr;
  check(CUDASIFT_NVJPEG(nvjpegJpegStateCreate)(handle, &state));
  state_ = {state, CUDASIFT_NVJPEG(nvjpegJpegStateDestroy)};
  nvjpegJpegStream_t header = nullptr;
  check(CUDASIFT_NVJPEG(nvjpegJpegStreamCreate)(handle, &header));
  header_ = {header, CUDASIFT_NVJPEG(nvjpegJpegStreamDestroy)};
  unsigned engines = 0;
  unsigned cores = 0;
  check(CUDASIFT_NVJPEG(nvjpegGetHardwareDecoderInfo)(handle, &engines, &cores));
  engines_ = std::max(static_cast<int>(engines * cores), 1);
}

bool Nvjpeg::supports(const std::vector<std::uint8_t>& file) {
  int is_refused = 1;
  return CUDASIFT_NVJPEG(nvjpegJpegStreamParseHeader)(handle_.get(), file.data(), file.size(),
                                                      header_.get()) == NVJPEG_STATUS_SUCCESS &&
         CUDASIFT_NVJPEG(nvjpegDecodeBatchedSupported)(handle_.get(), header_.get(), &is_refused) ==
             NVJPEG_STATUS_SUCCESS &&
         is_refused == 0;
}

bool Nvjpeg::decode(const std::vector<Picture>& batch, cudaStream_t stream) {
  std::vector<const unsigned char*> files;
  std::vector<std::size_t> lengths;
  std::vector<nvjpegImage_t> planes;
  for (const auto& [file, luma, width] : batch) {
    files.push_back(file->data());
    lengths.push_back(file->size());
    planes.push_back({{luma}, {static_cast<std::size_t>(width)}});
  }
  return CUDASIFT_NVJPEG(nvjpegDecodeBatchedInitialize)(handle_.get(), state_.get(),
                                                        static_cast<int>(batch.size()), 1,
                                                        NVJPEG_OUTPUT_Y) == NVJPEG_STATUS_SUCCESS &&
         CUDASIFT_NVJPEG(nvjpegDecodeBatched)(handle_.get(), state_.get(), files.data(),
                                              lengths.data(), planes.data(),
                                              stream) == NVJPEG_STATUS_SUCCESS;
}

}  // namespace cudasift::io
