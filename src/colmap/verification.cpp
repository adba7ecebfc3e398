#include "colmap/verification.hpp"

#include "io/output_file.hpp"

namespace cudasift::colmap {
namespace {

bool can_be_listed(const std::string& name) {
  return name[0] != '#' && name.find_first_of(" \t\r\n") == std::string::npos;
}

void verify(Database& database, const ImagePairs& pairs, int threads) {
  constexpr int kSample = 7;  // `min_inliers` counts those beyond, and COLMAP counts all.
  FitOptions options;
  options.threshold = 4;  // COLMAP's default.
  options.min_inliers = kMinPairMatches - kSample;
  Estimator estimator(Model::fundamental, options, Device::cpu(threads));
  for (const ImagePair& pair : pairs) {
    const std::vector<Match> matches = database.matches(pair);
    const std::vector<Keypoint> a = database.positions(pair.first);
    const std::vector<Keypoint> b = database.positions(pair.second);
    database.add_geometry(pair, matches, estimator.fit(a, b, matches));
  }
}

}  // namespace

std::filesystem::path prepare_verification(Database& database, int threads) {
  std::map<int, std::string> names;
  for (const auto& [name, image] : database.images()) names[image.id] = name;
  const std::size_t matched = database.matched_pairs().size();
  if (matched == 0 || matched >= names.size() * (names.size() - 1) / 2) return {};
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
  verify(database, unlisted, threads);
  database.commit();
  std::string path = database.path().native() + ".unverified.txt";
  io::write_whole_file(path, list);
  return path;
}

}  // namespace cudasift::colmap
