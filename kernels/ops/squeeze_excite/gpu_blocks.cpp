// Two launches, each over blocks of `lanes` quads of channels and one of `parts` of the pixels.
#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/backends/gpu/images.hpp"
#include "kernels/geometry/excitation.hpp"

namespace hone::internal::squeeze_excite {
namespace {

using namespace gpu;

constexpr Index kBatch = 8;  // Of an invocation's loads in flight, as in blocks.cl.

// Of one invocation. The loops over weights and shares are unrolled, and a longer sum drifts.
constexpr Index kMostWeightSteps = 128;
constexpr Index kMostTurns = 256;

struct Blocking {
  Excitation e;
  Index group;
  Index lanes;
  Index parts;

  static Blocking of(const Excitation& e, const Config& config) {
    return {e, config.number("group_size"), config.number("lanes"), config.number("parts")};
  }

  Index channel_quads() const { return divide_up(e.channels, 4); }
  Index hidden_quads() const { return divide_up(e.hidden, 4); }
  Index hidden_lanes() const {
    return std::min<Index>(std::bit_ceil<std::uint64_t>(hidden_quads()), group);
  }
  Index part_pixels() const { return divide_up(e.pixels, parts); }
  Index blocks() const {  // Of one image.
    return divide_up(channel_quads(), lanes) * divide_up(e.pixels, part_pixels());
  }
  Index shared_vectors() const { return group + 4 * std::max(lanes, hidden_quads()); }

  // The loads of one invocation: of pixels, of each launch's weights, and of shares of hidden sums.
  Index pixel_steps() const { return divide_up(part_pixels() * lanes, group); }
  Index reduce_steps() const { return over_hidden(4 * lanes); }
  Index expand_steps() const { return divide_up(e.hidden * lanes, group); }
  Index share_steps() const { return over_hidden(blocks()); }
  Index over_hidden(Index rows) const {
    return divide_up(hidden_quads(), hidden_lanes()) * divide_up(rows * hidden_lanes(), group);
  }

  bool has_short_loops() const {
    return std::max({reduce_steps(), expand_steps(), share_steps()}) <= kMostWeightSteps &&
           pixel_steps() <= kBatch * kMostTurns;
  }

  // Few groups can't draw on all the device's bandwidth, and runs under a cache line waste it.
  double seconds(const Problem& problem, const Limits& limits) const {
    constexpr double kMeetings = 3;  // Four sums through shared memory, in loads.
    const double groups = 1.0 * e.batch * blocks();
    const double loads = 2.0 * pixel_steps() + reduce_steps() + expand_steps() + share_steps();
    const double waste =
        problem.layout() == Layout::nhwc && lanes < std::min<Index>(8, channel_quads()) ? 1.25 : 1;
    const double bytes = 3 * waste * problem.input().bytes() +
                         16.0 * groups * hidden_quads() * (8 * lanes + blocks());
    const double chain = kMeetings + 2.0 * divide_up(pixel_steps(), kBatch) +
                         divide_up(reduce_steps(), kBatch) + divide_up(expand_steps(), kBatch) +
                         divide_up(share_steps(), kBatch);
    const double idleness = std::max(limits.compute_units / groups / 2, 1.0);
    return seconds_of({.launches = 2,
                       .bytes = bytes * idleness,
                       .instructions = groups * group * (200 + 10 * loads),
                       .chain = chain},
                      limits);
  }
};

Index images_of(const Problem& problem, const Blocking& b, const Limits& limits) {
  return images_per_dispatch(
      b.e.batch, limits.usable_window(),
      {problem.input().bytes() / b.e.batch, 16 * b.blocks() * b.hidden_quads()});
}

Space space(const Problem& problem, const Limits& limits) {
  const Excitation e = Excitation::of(problem);
  if (problem.input().bytes() / e.batch > limits.usable_window()) {
    return Space::none(kImageTooLarge);
  }
  if ((e.channels + 4) * (e.hidden + 4) > limits.usable_window() / 4) {
    return Space::none("needs each product's weights to fit a storage block");
  }
  const std::vector<Value> lanes = up_to(divide_up(e.channels, 4), {1, 2, 4, 8, 16, 32});
  const std::vector<Value> parts =
      up_to(divide_up(e.pixels, 8), {1, 2, 4, 8, 16, 32, 64, 128, 256, 512});
  const Index group = std::min<Index>(std::bit_floor<std::uint64_t>(limits.group_size), 256);
  const auto fits = [problem, limits](const Blocking& b) {
    return b.lanes <= b.group && b.has_short_loops() && images_of(problem, b, limits) > 0 &&
           16 * b.shared_vectors() <= limits.shared_bytes;
  };
  Blocking best{e, group, 1, 1};
  double least = HUGE_VAL;
  for (const Value& width : lanes) {
    for (const Value& count : parts) {
      const Blocking each{e, group, width.number, count.number};
      const double seconds = fits(each) ? each.seconds(problem, limits) : HUGE_VAL;
      if (seconds >= least) continue;
      least = seconds;
      best = each;
    }
  }
  return Space{}
      .launch_axis("group_size", group_sizes(limits.group_size, limits), group)
      .axis("lanes", lanes, best.lanes)
      .launch_axis("parts", parts, best.parts)
      .require("a block is too large for its work group, or there are too many",
               [e, fits](const Config& config) { return fits(Blocking::of(e, config)); })
      .estimate([e, problem, limits](const Config& config) {
        return Blocking::of(e, config).seconds(problem, limits);
      });
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Blocking b = Blocking::of(Excitation::of(problem), config);
  const Excitation& e = b.e;
  const Index units = 4 * b.hidden_quads();
  const Index channels = 4 * b.channel_quads();
  Plan launches;
  const Region reduce =
      launches.add_constant(e.channels * units, problem.dtype(),
                            [=](const HostConstants& given, std::span<float> packed) {
                              for (Index channel = 0; channel < e.channels; ++channel) {
                                for (Index unit = 0; unit < e.hidden; ++unit) {
                                  packed[channel * units + unit] =
                                      given[Excitation::kReduce][e.reduce_index(channel, unit)];
                                }
                              }
                            });
  const Region expand = launches.add_constant(
      units + (e.hidden + 1) * channels, problem.dtype(),
      [=](const HostConstants& given, std::span<float> packed) {
        std::ranges::copy(given[Excitation::kReduceBias], packed.begin());
        std::ranges::copy(given[Excitation::kExpandBias], packed.begin() + units);
        for (Index unit = 0; unit < e.hidden; ++unit) {
          for (Index channel = 0; channel < e.channels; ++channel) {
            packed[units + (unit + 1) * channels + channel] =
                given[Excitation::kExpand][e.expand_index(unit, channel)];
          }
        }
      });
  const Index most = images_of(problem, b, limits);
  const Index image = e.channels * e.pixels;
  const Region shares = launches.add_workspace(most * b.blocks() * units);
  const bool is_planar = problem.layout() == Layout::nchw && e.pixels > 1;
  const Index width = !is_planar && e.channels % 4 == 0 ? 4 : 1;
  for (Index first = 0; first < e.batch; first += most) {
    const Index images = std::min(most, e.batch - first);
    const auto add = [&](bool is_squeeze) -> Launch& {
      return launches.add({"kernels/ops/squeeze_excite/blocks.cl", images * b.blocks(), b.group})
          .define("IS_SQUEEZE", is_squeeze)
          .define("PLANAR", is_planar)
          .define("CHANNELS", e.channels)
          .define("PIXELS", e.pixels)
          .define("HIDDEN", e.hidden)
          .define("LANES", b.lanes)
          .define("HIDDEN_LANES", b.hidden_lanes())
          .define("PART_PIXELS", b.part_pixels())
          .pass("TURNS", divide_up(b.pixel_steps(), kBatch))
          .share_vectors(b.shared_vectors())
          .bind(Role::source, Region::input(problem).part(first * image, images * image), width)
          .bind(Role::constants, is_squeeze ? reduce : expand, 4);
    };
    add(true).bind(Role::target, shares, 4);
    add(false)
        .define("INNER", e.inner.expression())
        .define("GATE", e.gate.expression())
        .bind(Role::second, shares, 4)
        .bind(Role::target, Region::output(problem).part(first * image, images * image), width);
  }
  return launches;
}

}  // namespace

Algorithm gpu_blocks() { return gpu::planned(space, plan); }

}  // namespace hone::internal::squeeze_excite
