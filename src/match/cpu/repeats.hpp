#pragma once

#include "match/searcher.hpp"

namespace cudasift::match {

/// Searcher::find_unrepeated for one pair.
void find_unrepeated(const Search& search);

}  // namespace cudasift::match
