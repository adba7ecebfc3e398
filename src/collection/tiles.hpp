#pragma once

// Cuts the pairs to do into tiles, one at a time, so that memory does not grow with their number.

#include <generator>

#include "collection/pairs.hpp"
#include "collection/store.hpp"

namespace cudasift::collection {

/// Each of `count` images with the next `neighbours`.
struct Band {
  int count;
  int neighbours;

  std::size_t size() const;
};

/// Squares of `side` images by `side`. Those that need later images come later.
std::generator<Tile> tiles_of(Band band, int side);

/// Tiles of up to `side * side` pairs among `2 * side` images, in the order of the list.
std::generator<Tile> tiles_of(ImagePairs pairs, int side);

/// Orders the pairs so that a device which cannot hold all images has to load few of them again.
ImagePairs by_neighbourhood(const ImagePairs& pairs, int count);

/// Drops the images that no pair has.
void drop_unused_images(Tile& tile);

}  // namespace cudasift::collection
