#pragma once

#include <sstream>
#include <string>

#include <cudasift/error.hpp>

namespace cudasift {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Throws InvalidArgument with the joined `message` unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) throw InvalidArgument(concat(message...));
}

}  // namespace cudasift
