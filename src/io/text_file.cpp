#include "io/text_file.hpp"

#include <fstream>
#include <sstream>

#include <cudasift/error.hpp>

namespace cudasift::io {

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  const std::string byte_order_mark = "\xEF\xBB\xBF";
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string text; std::getline(file, text);) {
    if (text.contains('\0')) throw FileError(path, "it must be UTF-8 text");
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    std::istringstream parts(text.empty() ? "\r" : text);
    for (std::string line; std::getline(parts, line, '\r');) lines.push_back(trimmed(line));
  }
  if (!file.eof()) throw FileError(path);
  return lines;
}

}  // namespace cudasift::io
