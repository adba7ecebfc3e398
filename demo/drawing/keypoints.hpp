#pragma once

#include <filesystem>

#include <cudasift/features.hpp>
#include <cudasift/image.hpp>

namespace cudasift::demo {

/// Writes the image in colour, with a circle of each keypoint's size and a spoke along its angle.
void draw_keypoints(const ImageView& image, const Features& features,
                    const std::filesystem::path& file);

}  // namespace cudasift::demo
