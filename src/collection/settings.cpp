#include "collection/settings.hpp"

#include <charconv>
#include <format>
#include <ranges>

#include "base/require.hpp"

namespace cudasift::collection {
namespace {

template <class Number>
void parse_number(std::string_view text, Number& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require(error == std::errc() && end == text.end(), "'", text, "' is not a number");
}

// Whether the text is the first of the two.
bool is_first(const std::string& text, const char* first, const char* second) {
  require(text == first || text == second, "'", text, "' is neither ", first, " nor ", second);
  return text == first;
}

}  // namespace

std::string spelled(int value) { return std::to_string(value); }
std::string spelled(float value) { return std::format("{}", value); }
std::string spelled(bool value) { return value ? "on" : "off"; }
std::string spelled(Negated value) { return spelled(!value.value); }
std::string spelled(Keep value) { return value == Keep::largest ? "largest" : "strongest"; }
std::string spelled(const std::optional<int>& value) { return value ? spelled(*value) : ""; }
std::string spelled(const std::string& value) { return value; }

std::string spelled(const std::filesystem::path& value) {
  return value.empty() ? "" : std::filesystem::absolute(value).native();
}

std::string spelled(const std::vector<double>& values) {
  std::string text;
  for (const double value : values) text += std::format("{}{}", text.empty() ? "" : ",", value);
  return text;
}

void parse(const std::string& text, int& value) { parse_number(text, value); }
void parse(const std::string& text, float& value) { parse_number(text, value); }
void parse(const std::string& text, bool& value) { value = is_first(text, "on", "off"); }
void parse(const std::string& text, Negated value) { value.value = is_first(text, "off", "on"); }
void parse(const std::string& text, std::string& value) { value = text; }
void parse(const std::string& text, std::filesystem::path& value) { value = text; }

void parse(const std::string& text, Keep& value) {
  value = is_first(text, "largest", "strongest") ? Keep::largest : Keep::strongest;
}

void parse(const std::string& text, std::optional<int>& value) {
  value.reset();
  if (!text.empty()) parse(text, value.emplace());
}

void parse(const std::string& text, std::vector<double>& values) {
  values.clear();
  for (const auto part : std::views::split(text, ','))
    parse_number(std::string_view(part), values.emplace_back());
}

Settings settings(FileExtraction extraction) {
  Settings all{{"--page", spelled(extraction.page.value_or(0))}};
  visit_settings(extraction, spelling_into(all));
  return all;
}

}  // namespace cudasift::collection
