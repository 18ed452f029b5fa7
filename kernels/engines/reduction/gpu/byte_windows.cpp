#include "kernels/engines/reduction/gpu/byte_windows.hpp"

#include "kernels/backends/gpu/images.hpp"
#include "kernels/engines/pointwise/gpu/byte_epilogue.hpp"
#include "kernels/geometry/pooling.hpp"

namespace hone::internal::gpu {
namespace {

bool is_pool(const Problem& problem) { return problem.op().name == "pool"; }

Convolution windows_of(const Problem& problem) {
  if (!is_pool(problem)) return Convolution::of(problem);
  const auto p = pool::Pooling::of(problem, problem.layout());
  const Shape& shape = problem.input().shape;
  return {shape[0], shape[1], shape[1],   shape[1], p.input, p.output,
          p.kernel, p.stride, p.dilation, p.pad,    false,   problem.layout()};
}

Index unit_channels(const Convolution& c) {
  return c.layout == Layout::nhwc && c.channels % 4 == 0 ? 4 : 1;
}

Index constant_vectors(const Problem& problem, const Convolution& c) {
  return is_pool(problem) ? 1 : (c.kernel.area() + 2) * (c.channels / unit_channels(c));
}

Space byte_windows_space(const Problem& problem, const Limits& limits) {
  const Convolution c = windows_of(problem);
  if (!c.is_depthwise()) return Space::none("needs as many groups as channels and outputs");
  if (images_per_dispatch(problem, c, limits) == 0 ||
      (constant_vectors(problem, c) + 2 * kTableEntries) * kVectorBytes > limits.usable_window()) {
    return Space::none(kImageTooLarge);
  }
  const Index units = problem.output().elements() / unit_channels(c);
  const double taps = c.kernel.area();
  const double seconds = seconds_of({.bytes = 1.0 * problem.bytes(),
                                     .instructions = units * (60 + 20 * taps),
                                     .chain = 2 + taps / 16},
                                    limits);
  return Space{}
      .launch_axis("group_size", group_sizes(units, limits), 128)
      .estimate([seconds](const Config&) { return seconds; });
}

void pack_depthwise(const Convolution& c, std::span<const float> weights, const Quantisation& q,
                    std::span<std::byte> packed) {
  const Index width = unit_channels(c);
  const Index taps = c.kernel.area();
  for (Index channel = 0; channel < c.channels; ++channel) {
    const auto put = [&](Index row, auto word) {
      put_word(packed, (row * c.channels + channel) / width, channel % width, word);
    };
    for (Index tap = 0; tap < taps; ++tap) {
      put(tap, static_cast<int>(weights[channel * taps + tap]) - q.weight_zero_point(channel));
    }
    if (q.factors.empty()) continue;
    put(taps, q.factors[channel]);
    put(taps + 1, q.offsets[channel]);
  }
}

Plan byte_windows_plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Convolution c = windows_of(problem);
  const Index width = unit_channels(c);
  const pool::Pooling pooling =
      is_pool(problem) ? pool::Pooling::of(problem, c.layout) : pool::Pooling{};
  Plan plan;
  const Region constants = add_quantised_constants(
      plan, problem, constant_vectors(problem, c),
      [c, has_weights = !is_pool(problem)](const HostConstants& given, const Quantisation& q,
                                           std::span<std::byte> packed) {
        if (has_weights) return pack_depthwise(c, given[kWeights], q, packed);
        if (!q.factors.empty()) put_word(packed, 0, 0, q.factors[0]);
      });
  for (const ImageRun& run : image_runs(problem, c, images_per_dispatch(problem, c, limits))) {
    const Index units = run.images * c.channels / width * c.output.area();
    Launch& launch = plan.add(Launch::over("kernels/engines/reduction/gpu/byte_windows.cl", units,
                                           config.number("group_size")));
    define_geometry(launch, c);
    launch.define("DEPTH", c.layout == Layout::nhwc ? c.channels / width : 1)
        .define("CHANNEL_UNITS", c.channels / width)
        .define("WEIGHTS", !is_pool(problem))
        .define("IS_MAX", pooling.is_max)
        .define("COUNTS_PAD", pooling.counts_pad)
        .pass("UNITS", units)
        .stores_in_order(c.kernel.area() <= 256)
        .bind(Role::source, run.input, width);
    bind_quantised(launch, problem, constants, run.output, width);
  }
  return plan;
}

}  // namespace

Algorithm byte_windows_algorithm() {
  return quantised(planned(byte_windows_space, byte_windows_plan));
}

}  // namespace hone::internal::gpu
