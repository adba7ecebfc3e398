// Extracts an image into a folder, and checks its file's features against a fresh count.

#include <cstdio>

#include <cudasift/collection.hpp>
#include <cudasift/feature_file.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::filesystem::path image = argv[1];
  const std::filesystem::path output = argv[2];
  if (!cudasift::extract_files({image}, {output}).is_complete()) return 1;
  const std::size_t stored = cudasift::read_features(output / image.filename() += ".npy").size();
  const std::size_t fresh = cudasift::FileDispatcher().submit({image}).get().size();
  std::printf("%zu and %zu features\n", stored, fresh);
  return stored > 0 && stored == fresh ? 0 : 1;
}
