// A caller who works in a context of their own, made with the driver's API.

#include <cudasift/cudasift.hpp>

#include "runtime/cuda/driver.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/streams.hpp"

namespace cudasift::test {
namespace {

class OwnContextOnGpu : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped() || HasFailure()) return;
    expected = extract(image, device());
    // The signature of CUDA 12.0, which is the version that is looked up.
    using Create = CUresult(CUcontext*, CUexecAffinityParam*, int, unsigned, CUdevice);
    ASSERT_EQ(reinterpret_cast<Create*>(gpu::find_driver_function("cuCtxCreate"))(&context, nullptr,
                                                                                  0, 0, 0),
              CUDA_SUCCESS);
  }
  void TearDown() override {
    if (context == nullptr) return;
    EXPECT_EQ(gpu::current_context(), context);
    CUDASIFT_DRIVER(cuCtxDestroy, context);
    check(cudaSetDevice(0));
  }

  const cv::Mat image = photograph();
  Features expected;
  CUcontext context = nullptr;
};

TEST_F(OwnContextOnGpu, StaysCurrentThroughEveryKindOfCall) {
  const Features features = extract(image, device());
  EXPECT_TRUE(same_bytes(features, expected));
  EXPECT_EQ(gpu::current_context(), context);
  const std::vector<Match> matches = Matcher({}, device()).match(features, features);
  EXPECT_TRUE(HomographyEstimator({}, device()).homography(features, features, matches));
  EXPECT_TRUE(same_bytes(Dispatcher({}, {device()}).submit(image_view(image)).get(), expected));
}

TEST_F(OwnContextOnGpu, SlowItsStreamsAreRefusedWithTheCause) {
  const OwnedStream own;
  const DeviceFeatures output(5000, device());
  Extractor extractor({}, device());
  extractor.reserve(image.cols, image.rows);
  for (const Stream stream : {Stream{own}, Stream{}}) {
    EXPECT_THAT([&] { extractor.extract_async(image_view(image), output, stream); },
                throws_naming("another CUDA context"));
  }
  const DeviceStream primary(device());
  extractor.extract_async(image_view(image), output, primary);
  EXPECT_TRUE(same_bytes(output.download(primary), expected));
}

}  // namespace
}  // namespace cudasift::test
