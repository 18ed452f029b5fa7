#include "kernels/engines/product/gpu/product.hpp"

#include <algorithm>
#include <numeric>

namespace hone::internal::gpu {
namespace {

constexpr Index kFinishGroup = 64;

Index outputs_of(const Product& p) { return p.by_phase ? p.columns : p.columns / p.spread.area(); }

// Whether an invocation can store four columns at once.
Index quad_width(const Product& p, const Tiling& tiling) {
  return !p.target.is_planar && outputs_of(p) % 4 == 0 ? tiling.vector : 1;
}

void define_output(Launch& launch, const Product& p) {
  launch.define("ROWS", p.rows())
      .define("COLUMNS", p.columns)
      .define("GROUPS", p.groups)
      .define("BY_PHASE", p.by_phase)
      .define("GRID_HEIGHT", "GRID_WIDTH", p.grid)
      .define("SPREAD_Y", "SPREAD_X", p.spread)
      .define("SHIFT_Y", "SHIFT_X", p.shift)
      .define("OUT_HEIGHT", "OUT_WIDTH", p.output)
      .define("TARGET_IMAGE", p.target.image)
      .define("TARGET_GROUP", p.target.group)
      .define("TARGET_CHANNEL", p.target.channel)
      .define("TARGET_PIXEL", p.target.pixel)
      .define("TARGET_PLANAR", p.target.is_planar);
}

void define_input(Launch& launch, const Product& p) {
  launch.define("CHANNELS", p.channels)
      .define("IS_PADDED", p.is_padded())
      .define("IN_HEIGHT", "IN_WIDTH", p.input)
      .define("KERNEL_HEIGHT", "KERNEL_WIDTH", p.kernel)
      .define("STRIDE_Y", "STRIDE_X", p.stride)
      .define("DILATION_Y", "DILATION_X", p.dilation)
      .define("ORIGIN_Y", "ORIGIN_X", p.origin)
      .define("TAP_STEP_Y", "TAP_STEP_X", p.tap_step)
      .define("SOURCE_IMAGE", p.source.image)
      .define("SOURCE_GROUP", p.source.group)
      .define("SOURCE_CHANNEL", p.source.channel)
      .define("SOURCE_PIXEL", p.source.pixel)
      .define("SOURCE_PLANAR", p.source.is_planar);
}

// A row for each group, tap and channel, with both channels and columns padded to fours.
void pack_weights(const Product& p, const Factors& factors, const HostConstants& given,
                  std::span<float> packed) {
  const Index depth = divide_up(p.channels, 4) * p.lanes();
  WeightRows rows(factors.convolution, given[kWeights], factors.reads_in_order);
  for (Index channel = 0; channel < p.channels; ++channel) {
    for (Index group = 0; group < p.groups; ++group) {
      for (Index tap = 0; tap < p.kernel.area(); ++tap) {
        const Index row = (group * p.kernel.area() + tap) * depth + channel;
        factors.weights(rows, group, channel, tap, packed.subspan(row * p.quads() * 4, p.columns));
      }
    }
  }
}

}  // namespace

void define_product(Launch& launch, const Product& product) {
  define_output(launch, product);
  define_input(launch, product);
}

Product Product::of(const Convolution& c) {
  Product p{.images = c.batch,
            .groups = c.groups,
            .channels = c.group_channels(),
            .columns = c.group_outputs(),
            .input = c.input,
            .grid = c.output,
            .kernel = c.kernel,
            .stride = c.stride,
            .dilation = c.dilation,
            .origin = {-c.pad.top, -c.pad.left},
            .output = c.output,
            .source = Strides::input(c),
            .target = Strides::output(c),
            .weight_type = c.dtype,
            .activation = c.activation};
  if (!c.transposed || c.is_pointwise()) return p;
  p.by_phase = true;
  p.spread = c.stride;
  p.stride = {1, 1};
  p.origin = {c.pad.top, c.pad.left};
  for (Index Size2::* axis : {&Size2::height, &Size2::width}) {
    const Index common = std::gcd(c.stride.*axis, c.dilation.*axis);
    p.grid.*axis = divide_up(c.output.*axis, c.stride.*axis);
    p.tap_step.*axis = c.stride.*axis / common;
    p.dilation.*axis = -(c.dilation.*axis) / common;
  }
  return p;
}

Index Product::terms() const {
  return divide_up(kernel.height, tap_step.height) * divide_up(kernel.width, tap_step.width) *
         divide_up(channels, 4);
}

double Product::mean_terms() const {
  return 1.0 * kernel.area() * divide_up(channels, 4) / (by_phase ? spread.area() : 1);
}

Index Product::packed_weights() const {
  return element_count({groups, kernel.area(), divide_up(channels, 4) * lanes(), quads() * 4});
}

bool Product::is_padded() const {
  return by_phase || std::ranges::any_of(std::array{&Size2::height, &Size2::width}, [&](auto axis) {
           const Index last = (grid.*axis - 1) * stride.*axis + (kernel.*axis - 1) * dilation.*axis;
           return origin.*axis < 0 || origin.*axis + last >= input.*axis;
         });
}

Index Tiled::blocks() const {
  return product.layers() * divide_up(product.rows(), tiling.block_rows()) *
         divide_up(product.quads(), tiling.block_quads());
}

Index Tiled::partial_sums() const {
  if (tiling.split == 1) return 0;
  return tiling.split * product.layers() * product.rows() * product.quads() * 4;
}

Index Tiled::source_width() const {
  return !product.source.is_planar && product.channels % 4 == 0 ? tiling.vector : 1;
}

Index Tiled::target_width() const {
  if (!product.target.is_planar) return quad_width(product, tiling);
  const bool has_runs = tiling.tile_rows >= 4 && tiling.slices == 1 && tiling.split == 1 &&
                        product.spread.area() == 1 && product.grid.area() % 4 == 0 &&
                        product.target.channel % 4 == 0;
  return has_runs ? tiling.vector : 1;
}

Index Tiled::source_loads() const {
  return divide_up(tiling.block_rows() * tiling.step(), tiling.group_size());
}

Index Tiled::weight_loads() const {
  return divide_up(tiling.block_quads() * tiling.step() * product.lanes(), tiling.group_size());
}

// Eight invocations store at once. Where they run along the terms, a pitch that is 8 / step past a
// multiple of eight puts them in different banks.
Index Tiled::pitch() const {
  const Index rows = tiling.block_rows();
  if (product.target.is_planar && target_width() == 4) return (rows + rows / 8) | 1;
  if (product.source.is_planar || tiling.step() == 1) return rows;
  return round_up(rows, 8) + std::max<Index>(8 / tiling.step(), 1);
}

Index Tiled::round_rows() const {
  return std::min<Index>(tiling.tile_rows, tiling.group_size() <= 256 ? 4 : 2);
}

Index Tiled::shared_vectors() const {
  const Index stage = tiling.step() * (pitch() + product.lanes() * tiling.block_quads());
  return std::max(tiling.buffers * stage,
                  tiling.slices > 1 ? round_rows() * tiling.group_size() : 0);
}

// Adding a sum in legs doubles its registers, which only a very long one is worth.
Index Tiled::leg_steps() const {
  return part_steps() * tiling.depth > 16384 ? 1024 / tiling.depth : 0;
}

Index Tiled::iterations() const {
  const Index rows = tiling.tile_rows + 2;
  const Index quads = tiling.tile_columns / 4;
  const Index staging = tiling.buffers > 0 ? 2 * (source_loads() + weight_loads() + 2) : 0;
  const Index step = 2 + staging + tiling.depth / 4 * rows * (2 + product.lanes() * quads);
  const Index ends = rows * quads * (tiling.slices + 16) + product.spread.height +
                     product.spread.width + source_loads();
  return (part_steps() + 1) * step + ends;
}

Factors Factors::of(const Convolution& c) {
  return {c,
          [](WeightRows& given, Index group, Index channel, Index tap, std::span<float> row) {
            std::ranges::copy(given.row(group, channel, tap), row.begin());
          },
          [outputs = c.group_outputs()](const HostConstants& given, Index group, Index column) {
            return given[kBias][group * outputs + column];
          }};
}

ProductPlanner::ProductPlanner(Plan& plan, const Product& largest, const Tiling& tiling)
    : plan_(plan), tiling_(tiling) {
  if (tiling.split > 1) partial_sums_ = plan.add_workspace(Tiled{largest, tiling}.partial_sums());
}

ProductPlanner::ProductPlanner(Plan& plan, const Product& largest, const Tiling& tiling,
                               Factors factors)
    : ProductPlanner(plan, largest, tiling) {
  if (tiling.uses_image) {
    image_ = plan.add_image(largest.packed_weights(), [largest, factors](const HostConstants& given,
                                                                         std::span<float> packed) {
      pack_weights(largest, factors, given, packed);
    });
  }
  const Index biases = largest.groups * largest.quads() * 4;
  constants_ = plan.add_constant(
      biases + (tiling.uses_image ? 0 : largest.packed_weights()), largest.weight_type,
      [p = largest, biases, factors = std::move(factors)](const HostConstants& given,
                                                          std::span<float> packed) {
        for (Index i = 0; factors.bias && i < p.groups * p.columns; ++i) {
          const Index group = i / p.columns;
          packed[group * p.quads() * 4 + i % p.columns] = factors.bias(given, group, i % p.columns);
        }
        if (std::ssize(packed) > biases) pack_weights(p, factors, given, packed.subspan(biases));
      });
}

void ProductPlanner::add(const Product& product, const Region& source, const Region& target,
                         const Region& weights, bool are_transposed) {
  const std::size_t first = plan_.launches.size();
  add(product, source, target);
  const bool has_quads = !are_transposed && product.columns % 4 == 0;
  plan_.launches[first]
      .define("WEIGHT_CHANNEL", are_transposed ? 1 : product.columns)
      .define("WEIGHT_COLUMN", are_transposed ? product.channels : 1)
      .bind(Role::second, weights, has_quads ? tiling_.vector : 1);
}

void ProductPlanner::add(const Product& product, const Region& source, const Region& target) {
  const Tiled tiled{product, tiling_};
  const bool is_split = tiling_.split > 1;
  Launch& launch = plan_.add({"kernels/engines/product/gpu/product.cl",
                              tiled.blocks() * tiling_.split, tiling_.group_size()});
  define_product(launch, product);
  launch.define("SPLIT", tiling_.split)
      .define("GROUP_X", tiling_.group_x)
      .define("GROUP_Y", tiling_.group_y)
      .define("SLICES", tiling_.slices)
      .define("TILE_ROWS", tiling_.tile_rows)
      .define("TILE_QUADS", tiling_.tile_columns / 4)
      .define("STEP", tiling_.step())
      .define("BUFFERS", tiling_.buffers)
      .define("PITCH", tiled.pitch())
      .define("ROUND_ROWS", tiled.round_rows())
      .define("LEG_STEPS", tiled.leg_steps())
      .pass("PART_STEPS", tiled.part_steps())
      .share_vectors(tiled.shared_vectors())
      .bind(Role::source, source, tiled.source_width());
  const bool starts_at_residual = product.activation.residual == Epilogue::Residual::before &&
                                  quad_width(product, tiling_) == 4;
  const auto bind_output = [&](Launch& last, Index width) {
    if (starts_at_residual) {
      last.define(product.activation).bind(Role::target, target, width);
    } else {
      last.bind_output(target, product.activation, width);
    }
  };
  if (starts_at_residual) {
    launch.define("STARTS_AT_RESIDUAL", 1).bind(Role::second, target.residual(), 4);
  }
  if (constants_.place != Region::Place::none) launch.bind(Role::constants, constants_, 4);
  if (tiling_.uses_image) launch.bind_image(image_);
  if (!is_split) return bind_output(launch, tiled.target_width());
  launch.bind(Role::target, partial_sums_, 4);

  Launch& finish =
      plan_.add(Launch::over("kernels/engines/product/gpu/product_finish.cl",
                             product.layers() * product.rows() * product.quads(), kFinishGroup));
  define_output(finish.define("SPLIT", tiling_.split), product);
  bind_output(finish.bind(Role::source, partial_sums_, 4), quad_width(product, tiling_));
}

}  // namespace hone::internal::gpu
