#pragma once

#include <vector>

#include <cudasift/features.hpp>
#include <cudasift/options.hpp>

namespace cudasift::sift {

/// Keeps the `count` features of best Rank, in their order.
void keep_best(Features& features, int count, Keep keep);

}  // namespace cudasift::sift
