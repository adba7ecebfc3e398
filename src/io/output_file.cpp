#include "io/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <random>
#include <utility>

namespace cudasift::io {

namespace fs = std::filesystem;

WholeFile::WholeFile(fs::path path) : path_(std::move(path)) {
  constexpr mode_t kReadAndWrite = 0666;
  const fs::path folder = fs::absolute(path_).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(error.value());

  // Only a rename within one file system is atomic. Other machines may write to this folder too.
  std::random_device random;
  stand_in_ =
      folder / (".cudasift-" + std::to_string(random()) + std::to_string(random()) + ".partial");
  // A file with no name vanishes if the program is killed. NFS and FAT have no such files.
  descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kReadAndWrite);
  if (descriptor_ >= 0) return;
  descriptor_ = open(stand_in_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kReadAndWrite);
  if (descriptor_ < 0) fail(errno);
  has_stand_in_ = true;
}

WholeFile::~WholeFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (has_stand_in_) unlink(stand_in_.c_str());
}

void WholeFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) fail(errno);
    bytes.remove_prefix(written);
  }
}

void WholeFile::commit() {
  if (!has_stand_in_) {
    if (link_as(path_)) return;
    // A link cannot replace a file.
    if (errno != EEXIST || !link_as(stand_in_)) fail(errno);
    has_stand_in_ = true;
  }
  // A network file system may report a full disk only on closing.
  if (close(std::exchange(descriptor_, -1)) != 0 || rename(stand_in_.c_str(), path_.c_str()) != 0) {
    fail(errno);
  }
  has_stand_in_ = false;
}

void WholeFile::fail(int error) const {
  const std::string cause = std::generic_category().message(error);
  if (error == ENOSPC || error == EDQUOT || error == EROFS) throw OutputFailure(path_, cause);
  throw FileError(path_, cause);
}

void require_writable_folder(const fs::path& folder) {
  // A path that ends in a separator has its stand-in made in that folder. This one is never
  // committed.
  WholeFile(folder / "").append(" ");
}

bool WholeFile::link_as(const fs::path& name) const {
  const std::string self = "/proc/self/fd/" + std::to_string(descriptor_);
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void write_whole_file(const fs::path& path, std::string_view bytes) {
  WholeFile file(path);
  file.append(bytes);
  file.commit();
}

}  // namespace cudasift::io
