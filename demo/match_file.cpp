#include "match_file.hpp"

#include "base/npy.hpp"
#include "io/output_file.hpp"

namespace cudasift::demo {

void write_matches(const std::filesystem::path& path, const std::vector<Match>& matches,
                   const MatchEnds& ends, const std::optional<Fit>& fit) {
  std::string bytes = npy_header(
      "('query', '<i4'), ('train', '<i4'), ('xa', '<f4'), ('ya', '<f4'), ('xb', '<f4'), "
      "('yb', '<f4'), ('distance', '<f4'), ('inlier', '|b1')",
      matches.size());
  const auto append = [&](auto... fields) {
    (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  };
  for (std::size_t i = 0; i < matches.size(); ++i) {
    append(matches[i].query, matches[i].train, ends.a[i].x, ends.a[i].y, ends.b[i].x, ends.b[i].y,
           matches[i].distance, fit && fit->inliers[i] != 0);
  }
  io::write_whole_file(path, bytes);
}

}  // namespace cudasift::demo
