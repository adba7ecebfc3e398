#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <cudasift/matcher.hpp>
#include <cudasift/options.hpp>

namespace cudasift {

/// A whole set of options for one purpose. docs/quality.md lists each one's values.
struct Preset {
  Options extraction;
  MatchOptions matching;
};

/// "opencv", which has the defaults; "colmap"; "quality", for the most correct matches; or "steep",
/// for views far apart. Throws InvalidArgument, with the list of names, for any other.
CUDASIFT_API Preset preset(std::string_view name);
CUDASIFT_API std::vector<std::string> preset_names();

}  // namespace cudasift
