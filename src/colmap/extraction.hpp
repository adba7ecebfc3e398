#pragma once

#include <cudasift/colmap.hpp>

#include "collection/image_run.hpp"
#include "collection/pairing.hpp"
#include "colmap/pair_tables.hpp"

namespace cudasift::colmap {

/// With 9.jpg before 10.jpg.
bool comes_before(const std::string& a, const std::string& b);

/// How a folder's images stand to those of a database.
struct Inventory {
  std::vector<collection::Roster::Entry>
      entries;                             ///< The stored images and the new ones, in order.
  std::vector<collection::Input> lacking;  ///< The new ones, in order.
  std::vector<int> to_prune;               ///< Ids.
  std::size_t absent = 0;
};

/// `in_folder` are all of its images, and `wanted` those that may be added. Throws FileError for a
/// stored image whose file has changed, unless the options prune it.
Inventory take_inventory(Connection& connection, const std::filesystem::path& folder,
                         const std::vector<collection::Input>& in_folder,
                         const std::vector<collection::Input>& wanted, const ColmapOptions& options,
                         const collection::ImageRun& run);

/// Adds those of the inputs that the roster has no number for. It does so in their order, so that
/// ids are the same on every run.
ExtractionSummary add_images(PairTables& tables, collection::ImageRun& run,
                             const collection::Inputs& inputs, const CameraOptions& cameras,
                             collection::Roster& roster, collection::Pairing& pairing);

}  // namespace cudasift::colmap
