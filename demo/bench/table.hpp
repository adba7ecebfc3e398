#pragma once

// A benchmark's results are rows of JSON, printed as they are or as a table.

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace cudasift::demo {

using Json = nlohmann::ordered_json;

struct Column {
  std::string key;
  std::string title;
  int decimals = 0;
};

/// One line a row, under the titles. A column that no row has is left out.
void print_table(const std::vector<Column>& columns, const Json& rows);

/// The geometric mean over `rows` of each of `keys` that they have.
Json geometric_means(const std::vector<std::string>& keys, const Json& rows);

}  // namespace cudasift::demo
