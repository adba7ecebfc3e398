#pragma once

// Text in files is ASCII, whatever locale the process has.

#include <locale>
#include <sstream>
#include <string>
#include <string_view>

namespace cudasift::io {

inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = std::tolower(letter, std::locale::classic());
  return text;
}

inline std::istringstream text_stream(std::string_view text) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  return stream;
}

}  // namespace cudasift::io
