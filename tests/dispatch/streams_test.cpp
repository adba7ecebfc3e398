#include <cudasift/dispatcher.hpp>

#include "dispatch/batch.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/kernels.hpp"
#include "support/streams.hpp"

namespace cudasift::test {
namespace {

using namespace std::chrono_literals;

using DispatcherOnGpu = OnGpu;

TEST_F(DispatcherOnGpu, ReadsEveryKindOfMemory) {
  const Batch batch(1, device());
  Dispatcher pool({}, {device()}, {2});
  for (const Memory memory : {Memory::pinned, Memory::device, Memory::managed}) {
    const Buffer pixels = demo::copy_to(batch.pixels[0], device(), memory);
    EXPECT_TRUE(
        same_bytes(pool.submit(demo::relocated(batch.images[0], pixels)).get(), batch.expected[0]));
  }
}

TEST_F(DispatcherOnGpu, SlowAnImageFollowsTheCallersStream) {
  const Batch batch(1, device());
  const Buffer source = demo::copy_to(batch.pixels[0], device());
  const OwnedStream own;
  const std::pair<Memory, Stream> cases[] = {
      {Memory::device, own}, {Memory::device, nullptr}, {Memory::pinned, own}};
  for (const auto& [memory, stream] : cases) {
    const Buffer pixels = demo::copy_to(batch.pixels[0] * 0, device(), memory);
    const ImageView image = demo::relocated(batch.images[0], pixels);
    Dispatcher pool({}, {device()}, {2});
    // Growth and the loading of kernels may wait for the whole device, so they come first.
    pool.submit(batch.images[0]).get();
    launch_copy(source.data(), source.data(), 1, stream);

    StreamHold hold(stream);
    launch_copy(pixels.data(), source.data(), source.size(), stream);
    std::future<Features> held = pool.submit(image, stream);
    EXPECT_TRUE(same_bytes(pool.submit(batch.images[0]).get(), batch.expected[0]));
    EXPECT_EQ(held.wait_for(10ms), std::future_status::timeout);
    EXPECT_TRUE(hold.release());
    EXPECT_TRUE(same_bytes(held.get(), batch.expected[0]));
  }
}

}  // namespace
}  // namespace cudasift::test
