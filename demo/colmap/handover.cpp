#include "colmap/handover.hpp"

#include <algorithm>

#include "colmap/matching.hpp"
#include "common/output_file.hpp"
#include "common/parallel.hpp"

namespace cudasift::demo {
namespace {

// One word for a POSIX shell.
std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '/' || letter == '.' || letter == '_' ||
           letter == '-';
  };
  std::string path = text[0] == '-' ? "./" + text : text;
  if (std::all_of(path.begin(), path.end(), is_plain)) return path;
  std::string word = "'";
  for (const char letter : path) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

bool can_be_listed(const std::string& name) {
  return name[0] != '#' && name.find_first_of(" \t\r\n") == std::string::npos;
}

void verify(Database& database, ImagePair pair) {
  HomographyOptions options;
  options.threshold = 4;  // COLMAP's default.
  options.min_inliers = kMinPairMatches - kFundamentalSample;
  const std::vector<IndexPair> rows = database.matches(pair);
  std::vector<Match> matches;
  matches.reserve(rows.size());
  for (const auto& [first, second] : rows) {
    matches.push_back({static_cast<int>(first), static_cast<int>(second)});
  }
  database.add_geometry(pair, rows,
                        fit_fundamental(database.positions(pair.first),
                                        database.positions(pair.second), matches, options));
}

// Returns the list's path.
std::string list_or_verify(Database& database, int threads) {
  std::map<int, std::string> names;
  for (const auto& [name, image] : database.images()) names[image.id] = name;
  std::string list;
  ImagePairs unlisted;
  for (const ImagePair& pair : database.unverified_pairs()) {
    const std::string& first = names.at(pair.first);
    const std::string& second = names.at(pair.second);
    if (can_be_listed(first) && can_be_listed(second)) {
      list.append(first).append(" ").append(second).append("\n");
    } else {
      unlisted.push_back(pair);
    }
  }
  parallel_while(unlisted.size(), threads, [&](std::size_t index) {
    verify(database, unlisted[index]);
    return true;
  });
  database.commit();
  std::string path = database.path().native() + ".unverified.txt";
  write_whole_file(path, list);
  return path;
}

}  // namespace

std::string hand_over(Database& database, const std::filesystem::path& image_folder, int threads) {
  const std::size_t images = database.images().size();
  const std::size_t matched = database.matched_pairs().size();
  // COLMAP's matchers only verify a pair that has its matches.
  std::string commands = "colmap exhaustive_matcher";
  if (matched > 0 && matched < images * (images - 1) / 2) {
    commands = "colmap matches_importer --match_type pairs --match_list_path " +
               shell_word(list_or_verify(database, threads));
  }
  const std::string with_database = " --database_path " + shell_word(database.path());
  const std::string output =
      shell_word(database.path().parent_path() / database.path().stem() += "-sparse");
  return commands + with_database + " --SiftMatching.use_gpu 0\nmkdir -p " + output +
         "\ncolmap mapper" + with_database + " --image_path " + shell_word(image_folder) +
         " --output_path " + output + "\n";
}

}  // namespace cudasift::demo
