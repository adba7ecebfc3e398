#pragma once

// Options as text, under the names that the program gives them. Databases and journals store these.

#include <map>
#include <string>

#include <cudasift/collection.hpp>

namespace cudasift::collection {

using Settings = std::map<std::string, std::string>;

/// A switch whose setting says the opposite.
struct Negated {
  bool& value;
};

/// The shortest text that reads back as the same value.
std::string spelled(int value);
std::string spelled(float value);
std::string spelled(bool value);
std::string spelled(Negated value);
std::string spelled(Keep value);
std::string spelled(const std::optional<int>& value);
std::string spelled(const std::string& value);
std::string spelled(const std::filesystem::path& value);
std::string spelled(const std::vector<double>& values);

/// These throw InvalidArgument for any other text.
void parse(const std::string& text, int& value);
void parse(const std::string& text, float& value);
void parse(const std::string& text, bool& value);
void parse(const std::string& text, Negated value);
void parse(const std::string& text, Keep& value);
void parse(const std::string& text, std::optional<int>& value);
void parse(const std::string& text, std::string& value);
void parse(const std::string& text, std::filesystem::path& value);
void parse(const std::string& text, std::vector<double>& values);

/// A visitor that adds each member to `settings`.
inline auto spelling_into(Settings& settings) {
  return [&settings](const char* name, const auto& member) { settings[name] = spelled(member); };
}

/// A visitor that sets each member that `settings` has.
inline auto parsing_from(const Settings& settings) {
  return [&settings](const char* name, auto&& member) {
    if (const auto found = settings.find(name); found != settings.end())
      parse(found->second, member);
  };
}

/// Calls `visit(name, member)` for all that decides an image's features but its mask and its page.
template <class Visit>
void visit_settings(FileExtraction& extraction, Visit visit) {
  // A new option stops this from compiling until it has been placed.
  auto& [layers, contrast, edge, sigma, max_features, keep, double_image, upright, root_sift,
         memory_limit, pooling, affine_shapes, tilts, one_per_pixel] = extraction.options;
  visit("--layers", layers);
  visit("--contrast-threshold", contrast);
  visit("--edge-threshold", edge);
  visit("--sigma", sigma);
  visit("--max-features", max_features);
  visit("--keep", keep);
  visit("--no-doubling", Negated{double_image});
  visit("--upright", upright);
  visit("--root-sift", root_sift);
  visit("--pooling", pooling);
  visit("--affine-shapes", affine_shapes);
  visit("--tilts", tilts);
  visit("--one-per-pixel", one_per_pixel);
  visit("--white-level", extraction.white_level);
  visit("--black-level", extraction.black_level);
}

/// All that decides a result but the masks.
Settings settings(FileExtraction extraction);

}  // namespace cudasift::collection
