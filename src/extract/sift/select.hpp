#pragma once

#include <vector>

#include <cudasift/features.hpp>
#include <cudasift/options.hpp>

namespace cudasift::sift {

/// Keeps the `count` features of best Rank, in their order.
void keep_best(Features& features, int count, Keep keep);

/// Keeps the feature of best Rank at each pixel, in their order.
void keep_one_per_pixel(Features& features, Keep keep);

}  // namespace cudasift::sift
