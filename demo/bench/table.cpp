#include "bench/table.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <opencv2/core.hpp>

namespace cudasift::demo {
namespace {

std::string cell(const Json& row, const Column& column) {
  const Json value = row.value(column.key, Json());
  if (value.is_number()) return cv::format("%.*f", column.decimals, value.get<double>());
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace

void print_table(const std::vector<Column>& columns, const Json& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const Column& column : columns) {
    std::vector<std::string> cells{column.title};
    std::size_t width = 0;
    for (const Json& row : rows) {
      cells.push_back(cell(row, column));
      width = std::max(width, cells.back().size());
    }
    if (width == 0) continue;
    width = std::max(width, column.title.size());
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string padding(width - cells[line].size(), ' ');
      const bool first = &column == &columns.front();
      lines[line] += first ? cells[line] + padding : "  " + padding + cells[line];
    }
  }
  for (const std::string& line : lines) {
    std::puts(line.substr(0, line.find_last_not_of(' ') + 1).c_str());
  }
}

Json geometric_means(const std::vector<std::string>& keys, const Json& rows) {
  Json means = Json::object();
  for (const std::string& key : keys) {
    double log_sum = 0;
    int count = 0;
    for (const Json& row : rows) {
      if (!row.contains(key)) continue;
      log_sum += std::log(row[key].get<double>());
      ++count;
    }
    if (count > 0) means[key] = std::exp(log_sum / count);
  }
  return means;
}

}  // namespace cudasift::demo
