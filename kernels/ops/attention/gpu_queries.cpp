// One launch, in which no score goes to memory. Each four queries read all their head's keys and
// values, so the tiled products win once the sequences are long.
#include <algorithm>
#include <bit>

#include "kernels/backends/gpu/images.hpp"
#include "kernels/ops/attention/heads.hpp"

namespace hone::internal::attention {
namespace {

using namespace gpu;

constexpr Index kMostFeatures = 128;

Index shared_vectors(const Heads& h, Index group) { return group + h.k + h.n; }
Index lanes_for(const Heads& h) { return std::bit_ceil<std::uint64_t>(h.k / 4); }

Index images_of(const Problem& problem, const Heads& h, const Limits& limits) {
  const auto image = [&](std::size_t i) { return problem.input(i).bytes() / h.batch; };
  return images_per_dispatch(h.batch, limits.usable_window(), {image(0), image(1), image(2)});
}

Space space(const Problem& problem, const Limits& limits) {
  const Heads h(problem.attributes());
  if (h.has_mask) return Space::none("has no storage block left for a mask");
  const auto is_odd = [](Index value) { return value % 4 != 0; };
  if (is_odd(h.k) || h.k > kMostFeatures || std::ranges::any_of(h.pitches, is_odd) ||
      std::ranges::any_of(h.firsts, is_odd)) {
    return Space::none(fmt::format("needs heads of up to {} that lie in fours", kMostFeatures));
  }
  if (images_of(problem, h, limits) == 0) return Space::none(kImageTooLarge);
  return Space{}
      .launch_axis("group_size", group_sizes(limits.group_size, limits), h.n > 128 ? 256 : 128)
      .require(fmt::format("the scores need more than the limit of {} bytes of shared memory",
                           limits.shared_bytes),
               [h, limits](const Config& config) {
                 return 16 * shared_vectors(h, config.number("group_size")) <= limits.shared_bytes;
               })
      .require("an invocation would loop too long",
               [h, limits](const Config& config) {
                 return 12 * h.n * lanes_for(h) / config.number("group_size") < limits.iterations;
               })
      .estimate([h, limits](const Config& config) {
        constexpr double kMeetings = 4;  // Six of them, in loads.
        const Index group = config.number("group_size");
        const double elements = 2.0 * h.batch * h.heads * divide_up(h.m, 4) * h.n * h.k;
        const double staging = limits.has_fast_shared_memory ? 1 : kEmulatedSharing;
        return seconds_of({.bytes = 4 * elements * staging,
                           .instructions = 7 * elements,
                           .chain = kMeetings + 2.0 * divide_up(h.n * lanes_for(h), 8 * group)},
                          limits);
      });
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  constexpr std::array kPitches{"SOURCE_PITCH", "SECOND_PITCH", "CONSTANTS_PITCH"};
  const Heads h(problem.attributes());
  const Index group = config.number("group_size");
  const Index most = images_of(problem, h, limits);
  Plan launches;
  for (Index first = 0; first < h.batch; first += most) {
    const Index images = std::min(most, h.batch - first);
    const Index written = h.m * h.heads * h.k;
    Launch& launch = launches.add(
        {"kernels/ops/attention/queries.cl", images * h.heads * divide_up(h.m, 4), group});
    launch.define("HAS_FUNCTIONS", 1)
        .define("HEADS", h.heads)
        .define("QUERIES", h.m)
        .define("KEYS", h.n)
        .define("QUADS", h.k / 4)
        .define("LANES", lanes_for(h))
        .define("SCALE_BITS", std::bit_cast<std::int32_t>(h.scale))
        .pass("END_KEY", h.n)
        .share_vectors(shared_vectors(h, group))
        .bind(Role::target, Region::output(problem).part(first * written, images * written), 4);
    for (const auto input : {Heads::queries, Heads::keys, Heads::values}) {
      const Index image = h.tokens(input) * h.pitches[input];
      launch.define(kPitches[input], h.pitches[input] / 4)
          .bind(static_cast<Role>(input),
                Region::input(problem, input)
                    .part(first * image + h.firsts[input], images * image - h.firsts[input]),
                4);
    }
  }
  return launches;
}

}  // namespace

Algorithm gpu_queries() { return gpu::planned(space, plan); }

}  // namespace hone::internal::attention
