// Each unit of the output, one element or four channels, is reduced by one invocation or a few.
#include <cmath>

#include "kernels/backends/gpu/plan.hpp"
#include "kernels/geometry/pooling.hpp"

namespace hone::internal::pool {
namespace {

using namespace gpu;

Index largest_window(const Pooling& p) {
  return std::min(p.kernel.height, p.input.height) * std::min(p.kernel.width, p.input.width);
}

Space space(const Problem& problem, const Limits& limits) {
  const Pooling p = Pooling::of(problem, problem.layout());
  const Index rows = std::min(p.extent().height, p.input.height);
  if (rows * p.input.width * p.depth * element_bytes(problem.dtype()) > limits.usable_window()) {
    return Space::none(fmt::format("the rows of one window are past the limit of {} bytes",
                                   limits.usable_window()));
  }
  const Index window = largest_window(p);
  const Index outputs = element_count(problem.output().shape);
  const Index iterations = limits.iterations;
  return Space{}
      .launch_axis("group", group_sizes(outputs * window, limits), 64)
      .axis("slices", up_to(divide_up(window, 4), {1, 4, 16, 32, 128}),
            outputs > 1024 * limits.compute_units ? 1 : std::min<Index>(window / 8, 32))
      .axis("vector", p.depth % 4 == 0 ? std::vector<Value>{1, 4} : std::vector<Value>{1}, 4)
      .require("a work group holds all the slices of a window",
               [](const Config& c) { return c.number("group") % c.number("slices") == 0; })
      .require(fmt::format("an invocation may loop {} times", iterations),
               [=](const Config& c) {
                 return divide_up(window, c.number("slices")) + c.number("slices") <= iterations;
               })
      .estimate([=, bytes = problem.bytes()](const Config& c) {
        return seconds_of({.bytes = 1.0 * bytes,
                           .instructions = (4 + 12.0 / c.number("vector")) * outputs * window,
                           .chain = divide_up(window, c.number("slices")) / 4.0},
                          limits);
      });
}

// The outputs from `first` up to `end`, in halves until each part and the rows that it reads fit.
void add_launches(Plan& plan, const Problem& problem, const Config& config, Index fits, Index first,
                  Index end) {
  const Pooling p = Pooling::of(problem, problem.layout());
  const Index width = config.number("vector");
  const auto rows_of = [&](Index output) {
    const Index line = output / p.depth / p.output.width;
    const Index top = line % p.output.height * p.stride.height - p.pad.top;
    Pooling::Span rows = Pooling::clip(top, p.extent().height, 1, p.input.height);
    rows.first += line / p.output.height * p.input.height;
    return rows;
  };
  const Index pitch = p.input.width * p.depth;
  const Index from = rows_of(first).first * pitch;
  const Index count = (rows_of(end - 1).first + rows_of(end - 1).count) * pitch - from;
  const Index units = (end - first) / width;
  if (std::max(count, end - first) > fits) {
    add_launches(plan, problem, config, fits, first, first + units / 2 * width);
    return add_launches(plan, problem, config, fits, first + units / 2 * width, end);
  }
  const Index group = config.number("group");
  const Index slices = config.number("slices");
  const Index steps = divide_up(largest_window(p), slices);
  plan.add({"kernels/ops/pool/pool.cl", divide_up(units * slices, group), group})
      .stores_in_order(slices == 1 && steps <= 256)
      .define("IN_HEIGHT", "IN_WIDTH", p.input)
      .define("OUT_HEIGHT", "OUT_WIDTH", p.output)
      .define("KERNEL_HEIGHT", "KERNEL_WIDTH", p.kernel)
      .define("STRIDE_Y", "STRIDE_X", p.stride)
      .define("DILATION_Y", "DILATION_X", p.dilation)
      .define("PAD_TOP", "PAD_LEFT", {p.pad.top, p.pad.left})
      .define("DEPTH", p.depth / width)
      .define("IS_MAX", p.is_max)
      .define("COUNTS_PAD", p.counts_pad)
      .define("SLICES", slices)
      .define("STRETCH", steps <= 256 ? 0 : slices * static_cast<Index>(std::sqrt(steps)))
      .pass("FIRST_UNIT", first / width)
      .pass("UNITS", units)
      .share_vectors(slices > 1 ? group : 0)
      .bind(Role::source, Region::input(problem).only(from, count), width)
      .bind(Role::target, Region::output(problem).part(first, end - first), width);
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  Plan launches;
  add_launches(launches, problem, config, limits.usable_window() / element_bytes(problem.dtype()),
               0, element_count(problem.output().shape));
  return launches;
}

}  // namespace

Algorithm gpu_windows() { return gpu::planned(space, plan); }

}  // namespace hone::internal::pool
