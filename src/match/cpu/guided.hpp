#pragma once

#include "match/searcher.hpp"
#include "runtime/thread_pool.hpp"

namespace cudasift::match {

/// Finds the two nearest of the train rows that the guide of this pair allows. Takes a Position for
/// each train row from the load's scratch.
void search_guided(const Load& load, int pair, cpu::ThreadPool& pool);

}  // namespace cudasift::match
