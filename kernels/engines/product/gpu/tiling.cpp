#include "kernels/engines/product/gpu/tiling.hpp"

#include <algorithm>
#include <limits>

#include "kernels/engines/product/gpu/tiling_model.hpp"

namespace hone::internal::gpu {
namespace {

constexpr Index kMostMatvecRows = 16;
constexpr Index kMostPhases = 1024;
constexpr Index kMostLoads = 8;
constexpr Index kMostAspect = 4;
constexpr Index kLeastPartTerms = 32;  // A shorter part can't pay for the second dispatch.

struct Parameter {
  const char* name;
  Index Tiling::* field;
  std::vector<Index> values;
};

// What a style holds fixed.
Tiling base_of(Style style) { return {.uses_image = style == Style::image}; }

std::vector<Parameter> parameters_of(Style style) {
  switch (style) {
    case Style::tiled:
      return {{"group_x", &Tiling::group_x, {1, 2, 4, 8, 16, 32}},
              {"group_y", &Tiling::group_y, {4, 8, 16, 32, 64}},
              {"slices", &Tiling::slices, {1, 2, 4, 8, 16}},
              {"tile_rows", &Tiling::tile_rows, {2, 4, 8}},
              {"tile_columns", &Tiling::tile_columns, {4, 8}},
              {"depth", &Tiling::depth, {4, 8, 16, 32}},
              {"buffers", &Tiling::buffers, {1, 2}},
              {"split", &Tiling::split, {1, 2, 3, 4, 6, 8, 12, 16, 32}},
              {"vector", &Tiling::vector, {1, 4}}};
    case Style::compact:
      return {{"group_x", &Tiling::group_x, {4, 8, 16}},
              {"group_y", &Tiling::group_y, {4, 8, 16, 32}},
              {"slices", &Tiling::slices, {1, 2, 4}},
              {"tile_rows", &Tiling::tile_rows, {4, 8}},
              {"tile_columns", &Tiling::tile_columns, {4, 8}},
              {"depth", &Tiling::depth, {8, 16}},
              {"buffers", &Tiling::buffers, {1, 2}}};
    case Style::matvec:
      return {{"group_x", &Tiling::group_x, {1, 2, 4, 8, 16, 32}},
              {"slices", &Tiling::slices, {2, 4, 8, 16, 32, 64, 128}},
              {"tile_rows", &Tiling::tile_rows, {1, 2, 4, 8}},
              {"depth", &Tiling::depth, {4, 8, 16}},
              {"split", &Tiling::split, {1, 2, 4, 8, 16, 32}}};
    default:
      return {{"group_x", &Tiling::group_x, {1, 2, 4, 8, 16, 32}},
              {"group_y", &Tiling::group_y, {1, 2, 4, 8, 16, 32, 64}},
              {"tile_rows", &Tiling::tile_rows, {1, 2, 4, 8}},
              {"tile_columns", &Tiling::tile_columns, {4, 8, 16}},
              {"split", &Tiling::split, {1, 4, 16}},
              {"vector", &Tiling::vector, {1, 4}}};
  }
}

// The tilings of one product in one style.
class Tilings {
 public:
  Tilings(const Product& product, Style style, const Limits& limits)
      : product_(product),
        style_(style),
        limits_(limits),
        parameters_(parameters_of(style)),
        least_(base_of(style)),
        most_(least_) {
    for (Parameter& parameter : parameters_) least_.*parameter.field = parameter.values.front();
    for (Parameter& parameter : parameters_) {
      // A value that covers the product leaves nothing for a larger one to do.
      std::erase_if(parameter.values, [&](Index value) {
        Tiling tiling = least_;
        tiling.*parameter.field = value;
        return is_oversized(tiling);
      });
      most_.*parameter.field = parameter.values.back();
    }
  }

  const std::vector<Parameter>& parameters() const { return parameters_; }

  Tiling read(const Config& config) const {
    Tiling tiling = least_;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      tiling.*parameters_[i].field = config.parameters[i].value.number;
    }
    return tiling;
  }

  bool is_oversized(const Tiling& t) const {
    return (t.block_rows() > least_.block_rows() && t.block_rows() >= 2 * product_.rows()) ||
           (t.block_quads() > least_.block_quads() && t.block_quads() >= 2 * product_.quads()) ||
           (t.step() > least_.step() && t.step() >= 2 * product_.terms());
  }

  bool fits_product(const Tiling& t) const { return !is_oversized(t); }

  // A group may be small only where the product is.
  bool fits_group(const Tiling& t) const {
    const Index least = style_ == Style::tiled || style_ == Style::compact ? 64 : 32;
    const Index enough = std::min({least, limits_.group_size, most_.group_size() / 8});
    return t.group_size() >= enough && t.group_size() <= std::min<Index>(limits_.group_size, 512);
  }

  // A long, thin block loads far more for each product than a square one.
  bool is_compact(const Tiling& t) const {
    const Index rows = t.block_rows();
    const Index columns = 4 * t.block_quads();
    const Index aspect = t.buffers > 0 ? kMostAspect : 2 * kMostAspect;
    return style_ == Style::matvec || ((rows <= aspect * columns || columns >= product_.columns) &&
                                       (columns <= aspect * rows || rows >= product_.rows()));
  }

  bool fits_registers(const Tiling& t) const {
    const Tiled tiled{product_, t};
    const Index sums = t.tile_rows * t.tile_columns;
    if (sums > 64 || sums * t.group_size() > 64 * 256) return false;
    return t.buffers == 0 || tiled.source_loads() + tiled.weight_loads() <= kMostLoads ||
           t.step() == least_.step();
  }

  bool fits_shared_memory(const Tiling& t) const {
    return Tiled{product_, t}.shared_vectors() * 16 <= limits_.shared_bytes;
  }

  bool fits_loops(const Tiling& t) const {
    return Tiled{product_, t}.iterations() <= limits_.iterations;
  }

  // Sharing out the reduction is for a product too small to fill the device, or too long to loop.
  bool needs_its_split(const Tiling& t) const {
    const Tiled tiled{product_, t};
    const Index busy = tiled.blocks() * t.split * t.group_size();
    const bool is_idle = busy <= std::max<Index>(limits_.compute_units, 4) * 1024;
    if (t.split == 1) return is_idle || t.slices <= std::max<Index>(least_.slices, 2) || is_long(t);
    return (is_idle || is_long(t)) && product_.terms() >= t.split * kLeastPartTerms &&
           (t.split - 1) * tiled.part_steps() < tiled.steps() &&
           tiled.partial_sums() * 4 <= limits_.usable_window();
  }

  bool uses_its_values(const Tiling& t) const {
    const Tiled tiled{product_, t};
    if (t.buffers > least_.buffers && tiled.part_steps() == 1) return false;
    return t.vector == least_.vector || tiled.source_width() > 1 || tiled.target_width() > 1;
  }

  bool is_legal(const Tiling& t) const {
    return fits_group(t) && fits_product(t) && is_compact(t) && fits_registers(t) &&
           fits_shared_memory(t) && needs_its_split(t) && fits_loops(t) && uses_its_values(t);
  }

  struct Estimate {
    Tiling tiling;
    double cycles = std::numeric_limits<double>::infinity();
  };

  Estimate best() const {
    Estimate best{least_};
    Tiling trial = least_;
    search(0, trial, best);
    return best;
  }

 private:
  // With half as many parts, its loops would be too long.
  bool is_long(Tiling t) const {
    (t.split > 1 ? t.split : t.slices) /= 2;
    return !fits_loops(t);
  }

  // Each test that can only get worse as the later parameters grow from their least prunes a
  // branch.
  void search(std::size_t depth, Tiling& trial, Estimate& best) const {
    if (depth == parameters_.size()) {
      if (!is_legal(trial)) return;
      const double cycles = modelled_cycles({product_, trial}, limits_);
      if (cycles < best.cycles) best = {trial, cycles};
      return;
    }
    const Parameter& parameter = parameters_[depth];
    if (parameter.field == &Tiling::tile_rows && !fits_group(trial)) return;
    for (const Index value : parameter.values) {
      trial.*parameter.field = value;
      const bool is_futile =
          parameter.field == &Tiling::split && value > 1 &&
          Tiled{product_, trial}.blocks() * (value - 1) > limits_.compute_units * 4 &&
          best.cycles < std::numeric_limits<double>::infinity();
      if (is_futile || is_oversized(trial)) break;
      search(depth + 1, trial, best);
    }
    trial.*parameter.field = least_.*parameter.field;
  }

  Product product_;
  Style style_;
  Limits limits_;
  std::vector<Parameter> parameters_;
  Tiling least_;
  Tiling most_;
};

std::optional<std::string> refusal_of(const Product& p, Style style, const Limits& limits) {
  if (p.images == 0) return kImageTooLarge;
  if (p.spread.area() > kMostPhases) return fmt::format("needs at most {} phases", kMostPhases);
  if (style == Style::matvec && p.rows() > kMostMatvecRows) {
    return fmt::format("needs at most {} rows", kMostMatvecRows);
  }
  if (p.packed_weights() >
      limits.usable_window() / element_bytes(p.weight_type) - p.groups * p.quads() * 4) {
    return "needs the packed weights to fit a storage block";
  }
  if (style == Style::image && p.packed_weights() > limits.image_height * kImageWidth * 4) {
    return "needs the weights to fit an image";
  }
  return std::nullopt;
}

// The product of one run of images.
Result<Lowered> lower_run(Lowering lower, const Convolution& c, const Limits& limits) {
  HONE_ASSIGN(Lowered lowered, lower(c));
  lowered.product.images = images_per_dispatch(c, limits);
  return lowered;
}

}  // namespace

Space tiling_space(const Product& product, Style style, const Limits& limits, Passes passes) {
  if (std::optional<std::string> reason = refusal_of(product, style, limits)) {
    return Space::none(*std::move(reason));
  }
  const auto tilings = std::make_shared<const Tilings>(product, style, limits);
  const Tiling best = tilings->best().tiling;
  Space space;
  for (const auto& [name, field, numbers] : tilings->parameters()) {
    const std::vector<Value> values(numbers.begin(), numbers.end());
    if (field == &Tiling::group_x || field == &Tiling::group_y) {
      space.launch_axis(name, values, best.*field);
    } else {
      space.axis(name, values, best.*field);
    }
  }
  const auto require = [&](std::string reason, bool (Tilings::*holds)(const Tiling&) const) {
    space.require(std::move(reason), [tilings, holds](const Config& config) {
      return (*tilings.*holds)(tilings->read(config));
    });
  };
  require(fmt::format("the work group is too small, or past the limit of {}",
                      std::min<Index>(limits.group_size, 512)),
          &Tilings::fits_group);
  require("a work group covers twice the rows, columns or reduction", &Tilings::fits_product);
  require("a work group's block is too long and thin", &Tilings::is_compact);
  require("the tile and the staged step need too many registers", &Tilings::fits_registers);
  require(
      fmt::format("needs more than the limit of {} bytes of shared memory", limits.shared_bytes),
      &Tilings::fits_shared_memory);
  require("the reduction is shared out further than the device can use", &Tilings::needs_its_split);
  require("the reduction is too long for one invocation; split it", &Tilings::fits_loops);
  require("vector or buffers has no effect here, so it must be 1", &Tilings::uses_its_values);
  return space.reads_residual().estimate([tilings, product, limits, passes](const Config& config) {
    const double cycles = modelled_cycles({product, tilings->read(config)}, limits);
    return passes.runs * (cycles + passes.cycles) / limits.clock;
  });
}

Tiling tiling_of(const Config& config, Style style) {
  Tiling tiling = base_of(style);
  for (const Parameter& parameter : parameters_of(style)) {
    tiling.*parameter.field = config.number(parameter.name);
  }
  return tiling;
}

double expected_cycles(const Product& product, Style style, const Limits& limits) {
  if (refusal_of(product, style, limits)) return std::numeric_limits<double>::infinity();
  return Tilings(product, style, limits).best().cycles;
}

Result<Lowered> as_it_stands(const Convolution& c) {
  return Lowered{Product::of(c), Factors::of(c)};
}

Algorithm single_product(Style style, Lowering lower) {
  const auto space = [=](const Problem& problem, const Limits& limits) {
    const Convolution c = simplified(problem);
    const Result<Lowered> lowered = lower_run(lower, c, limits);
    if (!lowered) return Space::none(lowered.status().message());
    Space configs = tiling_space(lowered->product, style, limits, Passes::of(lowered->product, c));
    return configs.spreads(lowered->has_zero_weights);
  };
  const auto plan = [=](const Problem& problem, const Config& config, const Limits& limits) {
    const Convolution c = simplified(problem);
    auto [product, factors, has_zero_weights] = *lower_run(lower, c, limits);
    Plan launches;
    ProductPlanner planner(launches, product, tiling_of(config, style), std::move(factors));
    for (const ImageRun& run : image_runs(problem, c, product.images)) {
      product.images = run.images;
      planner.add(product, run.input, run.output);
    }
    return launches;
  };
  return planned(space, plan);
}

}  // namespace hone::internal::gpu
