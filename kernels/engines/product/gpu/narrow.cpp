#include "kernels/engines/product/gpu/narrow.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/engines/pointwise/gpu/byte_epilogue.hpp"
#include "kernels/engines/product/gpu/narrow_model.hpp"
#include "kernels/engines/product/gpu/narrow_weights.hpp"

namespace hone::internal::gpu {
namespace {

constexpr Index kMostNarrowPhases = 1024;

// Matrix units truncate as they add, so a longer sum would drift.
constexpr Index kMostHalfTerms = Index{1} << 17;

struct NarrowAxis {
  const char* name;
  Index NarrowTiled::* field;
  std::vector<Index> values;
};

std::vector<NarrowAxis> narrow_axes(Narrowing kind) {
  using Values = std::vector<Index>;
  const bool matrix = kind.has_matrix;
  return {{"group_x", &NarrowTiled::group_x, matrix ? Values{4, 8, 16} : Values{1, 4, 8, 16, 32}},
          {"group_y", &NarrowTiled::group_y, matrix ? Values{8, 16, 32} : Values{1, 4, 8, 16, 32}},
          {"slices", &NarrowTiled::slices, matrix ? Values{1, 2, 4, 8, 16} : Values{1, 4, 16, 64}},
          {"tile_rows", &NarrowTiled::tile_rows, matrix ? Values{2, 4, 8} : Values{1, 2, 4, 8}},
          {"tile_columns", &NarrowTiled::tile_columns, matrix ? Values{4, 8, 16} : Values{4, 8}},
          {"steps", &NarrowTiled::turn_steps, matrix ? Values{1, 2, 3, 4} : Values{1, 2}}};
}

// With the least of each parameter.
NarrowTiled least_tiled(const Problem& problem, Narrowing kind, const Limits& limits) {
  const Convolution c = simplified(problem);
  NarrowTiled tiled{Product::of(c), kind, element_bytes(c.dtype)};
  tiled.product.images = images_per_dispatch(problem, c, limits);
  for (const NarrowAxis& axis : narrow_axes(kind)) tiled.*axis.field = axis.values[0];
  return tiled;
}

NarrowTiled with_config(NarrowTiled tiled, const std::vector<NarrowAxis>& axes,
                        const Config& config) {
  for (const NarrowAxis& axis : axes) tiled.*axis.field = config.number(axis.name);
  return tiled;
}

// Why a tiling isn't legal, as one of these, or none.
constexpr std::array kNarrowFaults{
    "a work group covers twice the rows, columns or reduction",
    "the work group is too small or too large",
    "the tile and a turn's loads need too many registers",
    "the slices need too much shared memory, or the device is full without them",
    "the reduction is too long for one invocation; use more slices"};

std::optional<std::size_t> fault_of(const NarrowTiled& t, const NarrowTiled& least,
                                    const Limits& limits) {
  const auto overshoots = [](Index size, Index smallest, Index extent) {
    return size > smallest && size >= 2 * extent;
  };
  const Index most_registers = std::max<Index>(t.group_size() > 256 ? 88 : 200, least.registers());
  const Index turn =
      t.turn_steps * (t.pieces() * (2 * t.tile_rows + 2) + 8 * t.tile_quads() * t.tile_rows + 8);
  const Index ending = t.tile_rows * t.tile_quads() * (t.slices + 24);
  const bool is_long = least.turns() * turn > limits.iterations / 2;
  const bool is_small = t.blocks() == t.product.layers() && t.turns() <= 4;
  const std::array faults{
      overshoots(t.block_rows(), least.block_rows(), t.product.rows()) ||
          overshoots(t.block_quads(), least.block_quads(), t.product.quads()) ||
          overshoots(t.turn_steps * t.slices, 1, t.steps()),
      t.group_size() > std::min<Index>(limits.group_size, 512) ||
          (t.group_size() < 32 && !is_small && t.product.rows() >= 32),
      t.registers() > most_registers,
      4 * t.shared_words() > std::min<Index>(limits.shared_bytes, 40 << 10) ||
          (t.slices > 1 && !is_long &&
           t.blocks() * t.group_size() > std::max<Index>(limits.compute_units, 4) * 2048),
      t.turns() * turn + ending > limits.iterations};
  const auto* const found = std::ranges::find(faults, true);
  return found != faults.end() ? std::optional<std::size_t>(found - faults.begin()) : std::nullopt;
}

Space narrow_space(const Problem& problem, Narrowing kind, const Limits& limits) {
  const bool is_exact = kind.has_matrix && problem.dtype() == DataType::f16;
  if (!kind.is_integer && !problem.allows_half_math() && !is_exact) {
    return Space::none(kind.has_matrix ? "needs dtype=f16 or math=f16" : "needs math=f16");
  }
  const NarrowTiled least = least_tiled(problem, kind, limits);
  const Product& p = least.product;
  if (p.images == 0) return Space::none(kImageTooLarge);
  if (p.spread.area() > kMostNarrowPhases || least.terms() > kMostHalfTerms) {
    return Space::none(
        fmt::format("needs at most {} phases and {} terms", kMostNarrowPhases, kMostHalfTerms));
  }
  if (element_count({p.layers(), least.layer_vectors(), kVectorBytes}) >
      limits.usable_window() - 2 * kTableEntries * kVectorBytes) {
    return Space::none("needs the packed weights to fit a storage block");
  }

  const std::vector<NarrowAxis> axes = narrow_axes(kind);
  NarrowTiled best = least;
  double fewest = HUGE_VAL;
  NarrowTiled trial = least;
  const auto search = [&](const auto& deeper, std::size_t depth) -> void {
    if (depth == axes.size()) {
      const double cycles =
          fault_of(trial, least, limits) ? HUGE_VAL : narrow_cycles(trial, limits);
      if (cycles < fewest) best = trial;
      fewest = std::min(fewest, cycles);
      return;
    }
    for (const Index value : axes[depth].values) {
      trial.*axes[depth].field = value;
      if (trial.group_size() <= limits.group_size) deeper(deeper, depth + 1);
    }
    trial.*axes[depth].field = least.*axes[depth].field;
  };
  search(search, 0);

  Space space;
  for (const auto& [name, field, numbers] : axes) {
    const bool is_launch = field == &NarrowTiled::group_x || field == &NarrowTiled::group_y;
    (space.*(is_launch ? &Space::launch_axis : &Space::axis))(
        name, {numbers.begin(), numbers.end()}, best.*field);
  }
  for (std::size_t fault = 0; fault < kNarrowFaults.size(); ++fault) {
    space.require(kNarrowFaults[fault], [=](const Config& config) {
      return fault_of(with_config(least, axes, config), least, limits) != fault;
    });
  }
  return space.reads_residual().estimate(
      [=, runs = 1.0 * simplified(problem).batch / p.images](const Config& config) {
        return runs * narrow_cycles(with_config(least, axes, config), limits) / limits.clock;
      });
}

void define_tiling(Launch& launch, const NarrowTiled& t) {
  const bool has_legs = !t.kind.is_integer && !t.kind.has_matrix;
  define_product(launch, t.product);
  launch.define("IS_INTEGER", t.kind.is_integer)
      .define("MATRIX", t.kind.has_matrix)
      .define("HAS_HALVES", has_legs)
      .define("GROUP_X", t.group_x)
      .define("GROUP_Y", t.group_y)
      .define("SLICES", t.slices)
      .define("TILE_ROWS", t.tile_rows)
      .define("TILE_QUADS", t.tile_quads())
      .define("TURN_STEPS", t.turn_steps)
      .define("STEPS", t.steps())
      .define("PACKED_QUADS", t.packed_quads())
      .define("ROUND_QUADS", t.round_quads())
      .define("LEG_TURNS", has_legs ? kLegTerms / (t.step_terms() * t.turn_steps) : 0)
      .define("IS_WHOLE",
              !t.product.by_phase && t.terms() % (t.step_terms() * t.turn_steps * t.slices) == 0)
      .pass("TURNS", t.turns())
      .share_words(t.shared_words());
}

Plan narrow_plan(const Problem& problem, Narrowing kind, const Config& config,
                 const Limits& limits) {
  const Convolution c = simplified(problem);
  NarrowTiled t = with_config(least_tiled(problem, kind, limits), narrow_axes(kind), config);
  const Index vectors = t.product.layers() * t.layer_vectors();
  Plan plan;
  const Region constants =
      kind.is_integer
          ? add_quantised_constants(
                plan, problem, vectors,
                [t, c](const HostConstants& given, const Quantisation& q, std::span<std::byte> to) {
                  pack_narrow(t, c, given, &q, to);
                })
          : plan.add_bits(vectors, [t, c](const HostConstants& given, std::span<std::byte> to) {
              pack_narrow(t, c, given, nullptr, to);
            });
  const Index width = !t.product.target.is_planar && t.product.columns % 4 == 0 ? 4 : 1;
  for (const ImageRun& run : image_runs(problem, c, t.product.images)) {
    t.product.images = run.images;
    Launch& launch =
        plan.add({"kernels/engines/product/gpu/narrow.cl", t.blocks(), t.group_size()});
    define_tiling(launch, t);
    launch.define("IS_ASYMMETRIC", !problem.attributes().is_default("asymmetric"))
        .define("DOT", static_cast<Index>(limits.dot))
        .bind(Role::source, run.input, t.source_width());
    if (kind.is_integer) {
      bind_quantised(launch, problem, constants, run.output, width);
    } else {
      launch.bind(Role::constants, constants).bind_output(run.output, c.activation, width);
    }
  }
  return plan;
}

}  // namespace

Index NarrowTiled::source_width() const {
  return product.source.is_planar ? 1 : std::gcd(product.channels, kVectorBytes / element);
}

Index NarrowTiled::registers() const {
  const Index piece = divide_up(source_width() * element, 4);
  return tile_rows * (tile_columns + 3) +
         turn_steps * (tile_rows * pieces() * piece + tile_columns * (kind.has_matrix ? 2 : 4));
}

Algorithm narrow_product(Narrowing kind) {
  Algorithm algorithm =
      planned([kind](const Problem& problem,
                     const Limits& limits) { return narrow_space(problem, kind, limits); },
              [kind](const Problem& problem, const Config& config, const Limits& limits) {
                return narrow_plan(problem, kind, config, limits);
              });
  algorithm.is_quantised = kind.is_integer;
  algorithm.extension = kind.has_matrix ? "mma" : (kind.is_integer ? "" : "fp16");
  return algorithm;
}

}  // namespace hone::internal::gpu
