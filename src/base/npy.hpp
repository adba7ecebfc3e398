#pragma once

#include <cstddef>
#include <string>

namespace cudasift {

/// What stands before the rows of a structured array in a .npy file, version 1.0. `fields` is as
/// NumPy writes them, such as "('x', '<f4'), ('y', '<f4')".
inline std::string npy_header(const std::string& fields, std::size_t rows) {
  constexpr std::size_t kStartBytes = 10;  // The magic string, and the dictionary's length.
  constexpr std::size_t kPadding = 64;
  std::string dictionary = "{'descr': [" + fields + "], 'fortran_order': False, 'shape': (" +
                           std::to_string(rows) + ",), }";
  dictionary.append(kPadding - 1 - (kStartBytes + dictionary.size()) % kPadding, ' ') += '\n';
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(dictionary.size() % 256) +
         static_cast<char>(dictionary.size() / 256) + dictionary;
}

}  // namespace cudasift
