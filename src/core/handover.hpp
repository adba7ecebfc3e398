#pragma once

// What it takes to hand a caller's image to another thread. cuda/handover.cpp implements it, and
// cuda/absent.cpp does in a build without nvcc.

#include <memory>
#include <optional>

#include <cudasift/device.hpp>

struct CUevent_st;

namespace cudasift::gpu {

using StreamMark = std::shared_ptr<CUevent_st>;

/// The GPU whose device or managed memory holds `pointer`. Creates no context.
std::optional<int> holder(const void* pointer);
/// Whether `pointer` is in ordinary host memory. Creates no context.
bool is_pageable(const void* pointer);

/// Marks the work now on `stream`, which belongs to `device` or, with none, to the current one.
StreamMark mark(Stream stream, std::optional<int> device);
/// Blocks until the marked work has finished. `device` is any GPU that the thread may use.
void wait_for(const StreamMark& mark, int device);

/// False after an error that CUDA does not survive.
bool is_alive(int device) noexcept;

}  // namespace cudasift::gpu
