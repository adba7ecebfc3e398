#pragma once

#include <cudasift/buffer.hpp>
#include <cudasift/device.hpp>
#include <cudasift/dispatcher.hpp>
#include <cudasift/error.hpp>
#include <cudasift/estimator.hpp>
#include <cudasift/extractor.hpp>
#include <cudasift/features.hpp>
#include <cudasift/homography.hpp>
#include <cudasift/image.hpp>
#include <cudasift/matcher.hpp>
#include <cudasift/options.hpp>
#include <cudasift/pairs.hpp>
#include <cudasift/presets.hpp>
#include <cudasift/stream.hpp>
#include <cudasift/two_view.hpp>
