#include "kernels/backends/gpu/images.hpp"

#include <algorithm>

namespace hone::internal::gpu {
namespace {

// More images than fill this gain nothing, and would only grow the workspace.
constexpr Index kStagedBytes = Index{64} << 20;

Strides matrices(Index rows, Index columns) { return {columns, rows * columns, 1, columns}; }

}  // namespace

Strides Strides::dense(Layout layout, Index groups, Index group_channels, Index pixels) {
  const Index channels = groups * group_channels;
  if (layout == Layout::nhwc) return {channels * pixels, group_channels, 1, channels, false};
  return {channels * pixels, group_channels * pixels, pixels, 1, true};
}

Strides Strides::input(const Convolution& c) {
  if (c.is_matmul) return matrices(c.batch, c.group_channels());
  return dense(c.layout, c.groups, c.group_channels(), c.input.area());
}

Strides Strides::output(const Convolution& c) {
  if (c.is_matmul) return matrices(c.batch, c.group_outputs());
  return dense(c.layout, c.groups, c.group_outputs(), c.output.area());
}

Convolution simplified(const Problem& problem) {
  Convolution c = Convolution::of(problem);
  if (c.input.area() == 1 && c.output.area() == 1) c.layout = Layout::nhwc;
  if (c.is_pointwise() && c.layout == Layout::nhwc) {
    c.batch *= c.input.area();
    c.input = c.output = {1, 1};
  }
  return c;
}

void define_geometry(Launch& launch, const Convolution& c) {
  launch.define("IN_HEIGHT", "IN_WIDTH", c.input)
      .define("OUT_HEIGHT", "OUT_WIDTH", c.output)
      .define("KERNEL_HEIGHT", "KERNEL_WIDTH", c.kernel)
      .define("STRIDE_Y", "STRIDE_X", c.stride)
      .define("DILATION_Y", "DILATION_X", c.dilation)
      .define("PAD_TOP", "PAD_LEFT", {c.pad.top, c.pad.left})
      .define("PLANAR", c.layout == Layout::nchw);
}

Index images_per_dispatch(Index batch, Index window_bytes,
                          std::initializer_list<Index> image_bytes) {
  const Index most = window_bytes / std::max(image_bytes);
  return most == 0 ? 0 : divide_up(batch, divide_up(batch, most));
}

Index images_per_dispatch(const Convolution& c, const Limits& limits, Index staged_bytes) {
  const Index element = element_bytes(c.dtype);
  const Index images = images_per_dispatch(
      c.batch, limits.usable_window(),
      {Strides::input(c).image * element, Strides::output(c).image * element, staged_bytes});
  if (staged_bytes == 0) return images;
  return std::min(
      images, images_per_dispatch(c.batch, std::max(kStagedBytes, staged_bytes), {staged_bytes}));
}

Index images_per_dispatch(const Problem& problem, const Convolution& c, const Limits& limits) {
  return images_per_dispatch(
      c.batch, limits.usable_window(),
      {problem.input().bytes() / c.batch, problem.output().bytes() / c.batch});
}

std::vector<ImageRun> image_runs(const Problem& problem, const Convolution& c, Index images) {
  const Index in = Strides::input(c).image;
  const Index out = Strides::output(c).image;
  std::vector<ImageRun> runs;
  for (Index first = 0; first < c.batch; first += images) {
    const Index count = std::min(images, c.batch - first);
    runs.push_back({count, Region::input(problem).part(first * in, count * in),
                    Region::output(problem).part(first * out, count * out)});
  }
  return runs;
}

Index spaced_tiles(Index extent, Index size, Index dilation) {
  const Index reach = size * dilation;
  return extent / reach * dilation + std::min(dilation, extent % reach);
}

}  // namespace hone::internal::gpu
