#include "core/backend.hpp"

#include "core/require.hpp"
#include "cuda/runtime.hpp"

namespace cudasift::gpu {

std::unique_ptr<Backend> make_backend(const Options&, int device) {
  require_device(device);
  throw DeviceUnavailable("this build has no extraction kernels");
}

}  // namespace cudasift::gpu
