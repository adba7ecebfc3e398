#pragma once

#include <vector>

#include "match/searcher.hpp"
#include "runtime/thread_pool.hpp"

namespace cudasift::match {

/// Settles the queries of a large search for which a few train rows decide whether `filter` accepts
/// them, and returns the others in order. A settled query's two neighbours give the same matches as
/// its true ones. It leaves alone a search that is smaller than one of `least_side` rows on each
/// side, which is 1024 or more. `scratch` has the size of the train set's descriptors.
std::vector<int> screen(const Search& search, const Filter& filter, int least_side, void* scratch,
                        cpu::ThreadPool& pool);

}  // namespace cudasift::match
