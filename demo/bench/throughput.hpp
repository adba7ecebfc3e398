#pragma once

#include <filesystem>
#include <vector>

#include <cudasift/dispatcher.hpp>

#include "bench/extraction.hpp"

namespace cudasift::demo {

/// Times a long run of one image through a dispatcher, from pageable memory to results on the host.
/// docs/dispatcher.md has the keys.
Json measure_throughput(const BenchSetup& setup, const std::vector<Device>& devices, int lanes,
                        const Sample& image, const cv::Mat& mask);

/// The geometric means of the times in rows of `measure_throughput`.
Json summarise_throughput(const Json& rows);

void print_throughput(const Json& rows);

/// The seconds that it takes only to decode a folder's images: the floor of `cudasift extract`.
double time_decoding(const std::filesystem::path& folder, int threads);

}  // namespace cudasift::demo
