// The words that apps and hone's own parts share.
#pragma once

#include <cstdint>
#include <vector>

namespace hone {

enum class Backend { cpu, opencl, gles };

// How a rank-4 input or output lies in memory. Tensors of other ranks, and weights, are row-major.
enum class Layout { nchw, nhwc };

// f16 is storage: arithmetic is done in f32. A boolean is a byte that holds 0 or 1.
enum class DataType { f32, f16, u8, i8, i32, i64, boolean };

// Sizes in logical order: N x C x H x W at rank 4, whatever the layout.
using Shape = std::vector<std::int64_t>;

}  // namespace hone
