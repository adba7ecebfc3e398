#pragma once

#include <map>

#include <cudasift/collection.hpp>

#include "collection/cluster.hpp"
#include "collection/masks.hpp"

namespace cudasift::collection {

/// The caller's Progress, or one that ignores everything.
Progress& or_silent(Progress* progress);

/// The pixels of a request that has an ImageFile, for what the features alone cannot tell.
struct Pixels {
  explicit Pixels(const FileRequest& request);

  Image image;
  Request views;
};

/// Counts the features, and finds out why if there are none.
PageOutcome outcome_of(const FileRequest& request, const Features& features);

/// The extraction stage of a job: takes each image through a dispatcher, on several threads.
class ImageRun {
 public:
  /// `store` runs for one image at a time, in their order. What it throws ends the run.
  struct Result {
    ImageOutcome outcome;
    std::function<void()> store;
  };

  /// The devices start in the background. A `cluster` takes their place.
  ImageRun(const FileExtraction& extraction, Progress& progress, Cluster* cluster = nullptr);

  FileDispatcher& dispatcher() { return dispatcher_; }
  const Masks& masks() const { return masks_; }
  bool is_cancelled() const { return is_cancelled_; }

  Features extract(const FileRequest& request);

  /// With the job's levels. It takes the job's page, if the file has several.
  FileRequest request_for(const ImageFile& file, const MaskView& mask) const;
  /// Lets the cards' decoders start at once if the JPEGs among these will pay for that.
  void expect(const std::vector<Input>& images);

  /// Calls `work` for each index of `inputs.images`. What it throws fails that image alone, unless
  /// the output has failed.
  ExtractionSummary run(const Inputs& inputs, const std::function<Result(std::size_t)>& work);

 private:
  bool has_no_device() const;

  Progress& progress_;
  const FileExtraction& extraction_;
  Cluster* const cluster_;
  FileDispatcher dispatcher_;
  const Masks masks_;
  bool is_cancelled_ = false;
};

}  // namespace cudasift::collection
