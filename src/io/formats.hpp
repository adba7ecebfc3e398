#pragma once

// Telling files apart, by their names and their first bytes.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

namespace cudasift::io {

class Decoder;

enum class FileKind { image, raw, other };

/// By the extension or, where that says nothing, by the first bytes. An image in a known format
/// that this build cannot read is still an image, so that it is named and not lost.
FileKind classify_file(const std::filesystem::path& file);
/// By the extension alone, for a file that is not on this machine.
FileKind classify_name(const std::filesystem::path& name);

bool is_jpeg(const std::vector<std::uint8_t>& bytes);
bool has_jpeg_extension(const std::filesystem::path& name);

/// Whether a NAS, an archiver or a catalogue has added this folder, for its thumbnails or for other
/// copies of the pictures.
bool is_thumbnail_folder(const std::filesystem::path& folder);

/// The decoder for `bytes`, which must outlive it. Throws an Error that gives the cause.
std::unique_ptr<Decoder> open_decoder(std::string_view bytes, const std::filesystem::path& name);

}  // namespace cudasift::io
