#pragma once

// Which images to match. Each function names them by their places in a list, and returns distinct
// pairs in order, the lower place first.

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cudasift/image_file.hpp>

namespace cudasift::collection {

using ImagePair = std::pair<int, int>;
using ImagePairs = std::vector<ImagePair>;

/// Each image with the next `neighbours`.
ImagePairs sequence_pairs(int count, int neighbours);

/// Each image with the `neighbours` nearest on the ground, and with the next few in the list, in
/// case its position is stale. An image with no position takes `neighbours` from the list.
ImagePairs gps_pairs(const std::vector<std::optional<GpsPosition>>& positions, int neighbours);

/// A text file with two of `names` a line. Throws FileError.
ImagePairs listed_pairs(const std::filesystem::path& list, const std::vector<std::string>& names);

/// The same with one name a line. Gives their places, in order and each once.
std::vector<int> listed_images(const std::filesystem::path& list,
                               const std::vector<std::string>& names);

/// Puts the lower first in each pair, sorts, and drops repeats and pairs of an image with itself.
void normalise(ImagePairs& pairs);

}  // namespace cudasift::collection
