#pragma once

#include <cstddef>
#include <functional>

namespace cudasift::demo {

/// Calls `work` for each index below `count`, in rising order of starts, on up to `threads`
/// threads. No further call starts once one has returned false or thrown; an exception is passed
/// on.
void parallel_while(std::size_t count, int threads, const std::function<bool(std::size_t)>& work);

}  // namespace cudasift::demo
