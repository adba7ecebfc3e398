#pragma once

#include "io/decoder.hpp"

namespace cudasift::io {

/// What the tags mean, with whatever is absurd left out.
ImageMetadata interpret(const Description& description);

}  // namespace cudasift::io
