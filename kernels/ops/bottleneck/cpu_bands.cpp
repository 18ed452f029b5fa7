// A thread takes a band of rows through all the layers while it is in cache. For each panel of
// expanded channels, a ring holds the rows under the kernel, so the expanded tensor never exists,
// and only the rows where two threads' shares meet are expanded twice. With nothing to project, the
// panels are independent, and the threads may share those out instead.
#include <algorithm>

#include "kernels/engines/product/cpu/convolution_panels.hpp"
#include "kernels/engines/product/cpu/depthwise_rows.hpp"
#include "kernels/engines/product/cpu/staging.hpp"
#include "kernels/ops/bottleneck/layers.hpp"

namespace hone::internal::bottleneck {
namespace {

using namespace cpu;

constexpr Index kMostChannels = 4096;  // Each product's sum is in one register.
constexpr Index kMostScratch = Index{1} << 22;

struct Sizes {
  explicit Sizes(const Problem& problem) : Sizes(problem, Layers::of(problem)) {}
  Sizes(const Problem& problem, const Layers& layers)
      : depthwise(Convolution::of(layers.depthwise)),
        whole(depthwise),
        expands(layers.expand.has_value()),
        projects(layers.project.has_value()) {
    whole.channels = problem.input().shape[1];
    whole.out_channels = problem.output().shape[1];
    whole.activation = problem.activation();
  }

  Index rows() const { return whole.batch * whole.output.height; }
  Index reach() const { return (whole.kernel.height - 1) * whole.dilation.height + 1; }

  Convolution depthwise;
  Convolution whole;  // Its input, its output and its activation.
  bool expands;
  bool projects;
};

// The sizes of one config, in floats.
struct Blocking : Sizes {
  Blocking(const Sizes& sizes, const Config& config, Isa isa)
      : Sizes(sizes),
        tile(expands ? Tile::of(config) : Tile{1, depthwise.channels}),
        panels(divide_up(depthwise.channels, tile.columns)),
        columns(projects ? 1 : panels),
        by_rows(config.word("split") != "channels"),
        band(std::min(config.number("block_rows"), whole.output.height)),
        ring_rows(std::min((band - 1) * whole.stride.height + reach(), whole.input.height)),
        ring(expands ? slot_floats(ring_rows * whole.input.width * tile.columns) : 0),
        project_tile(best_tile(isa, band * whole.output.width, whole.out_channels)),
        filtered_pitch((divide_up(depthwise.channels, 16) | 1) * 16),
        scratch(projects ? panels * ring + slot_floats(band * whole.output.width * filtered_pitch)
                         : ring) {}

  Panels::Sizes expand_sizes() const { return {1, whole.channels, depthwise.channels}; }
  Panels::Sizes project_sizes() const { return {1, depthwise.channels, whole.out_channels}; }

  Tile tile;
  Index panels;
  Index columns;  // Of the window that threads share.
  bool by_rows;
  Index band;
  Index ring_rows;
  Index ring;
  Tile project_tile;
  Index filtered_pitch;  // Of the depthwise layer's output, where it waits to be projected.
  Index scratch;         // For each thread.
};

struct Weights {
  Panels expand;
  Activation expand_activation;
  DepthwiseRows depthwise;
  Panels project;
};

class Bands final : public NhwcKernel, Blocking {
 public:
  Bands(const Blocking& blocking, const Config& config, CpuDevice& device, Weights weights)
      : Blocking(blocking),
        weights_(std::move(weights)),
        multiply_(multiply_for(device.core())),
        input_rows_(strided_rows(ring_rows * whole.input.width, whole.channels)),
        ring_offsets_(strided_rows(ring_rows * whole.input.width, tile.columns)),
        filtered_rows_(strided_rows(band * whole.output.width, filtered_pitch)),
        output_rows_(strided_rows(band * whole.output.width, whole.out_channels)),
        schedule_(device, config, rows() * columns) {}

  void run(const float* input, float* output, float* workspace,
           const Epilogue& activation) const override {
    schedule_.run([&](Piece piece) {
      for_each_column(piece, rows(), columns, by_rows, [&](Index column, Index begin, Index end) {
        for_each_stretch({begin, end}, whole.output.height,
                         [&](Index image, Index first, Index last) {
                           compute({input + image * whole.input.area() * whole.channels,
                                    output + image * whole.output.area() * whole.out_channels,
                                    workspace + piece.slot * scratch, activation},
                                   column, first, last);
                         });
      });
    });
  }

 private:
  struct Image {
    const float* input;
    float* output;
    float* scratch;
    const Epilogue& activation;
  };

  void compute(const Image& image, Index column, Index first, Index last) const {
    const auto top_of = [&](Index row) { return row * whole.stride.height - whole.pad.top; };
    float* const filtered = image.scratch + panels * ring;
    const Index bands = divide_up(last - first, band);
    for (Index i = 0, expanded = 0; i < bands; ++i) {
      const Index top = first + (last - first) * i / bands;
      const Index bottom = first + (last - first) * (i + 1) / bands;
      const Index fresh = std::max(expanded, top_of(top));
      expanded = std::clamp(top_of(bottom - 1) + reach(), expanded, whole.input.height);
      float* const output = image.output + top * whole.output.width * whole.out_channels;
      for (Index panel = column; panel < (projects ? panels : column + 1); ++panel) {
        float* const own_ring = image.scratch + (panel - column) * ring;
        if (expands) expand(image.input, panel, fresh, expanded, own_ring);
        filter(expands ? own_ring : image.input, panel, top, bottom, projects ? filtered : output,
               projects ? depthwise.activation : image.activation);
      }
      if (projects) project(filtered, bottom - top, output, image.activation);
    }
  }

  void expand(const float* input, Index panel, Index first, Index last, float* to) const {
    const Segment depth{0, 0, whole.channels};
    Product product{.a_rows = input_rows_.data(),
                    .c_rows = ring_offsets_.data(),
                    .segments = {&depth, 1},
                    .start = Product::Start::column_bias,
                    .activation = weights_.expand_activation,
                    .next = weights_.expand.memory_of(0, panel + 1)};
    weights_.expand.select(product, 0, panel);
    product.columns = product.b_stride;
    for (Index row = first, count = 0; row < last; row += count) {
      count = std::min(last - row, ring_rows - row % ring_rows);
      product.a = input + row * whole.input.width * whole.channels;
      product.c = to + row % ring_rows * whole.input.width * tile.columns;
      product.rows = count * whole.input.width;
      multiply_(product, tile.rows);
    }
  }

  void filter(const float* from, Index panel, Index top, Index bottom, float* to,
              const Epilogue& activation) const {
    const Index channel = panel * tile.columns;
    const DepthwiseRows::Channels channels{
        channel, std::min(tile.columns, depthwise.channels - channel), tile.columns,
        projects ? filtered_pitch : whole.out_channels};
    const auto held = static_cast<unsigned>(expands ? ring_rows : whole.input.height);
    const auto input_row = [&](Index y) {
      return from + static_cast<unsigned>(y) % held * whole.input.width * tile.columns;
    };
    for (Index row = top; row < bottom; ++row) {
      weights_.depthwise.compute(
          row, channels, input_row,
          to + (row - top) * whole.output.width * channels.output_pitch + channel, activation);
    }
  }

  void project(const float* filtered, Index count, float* output,
               const Epilogue& activation) const {
    const Segment depth{0, 0, depthwise.channels};
    Product product{.a = filtered,
                    .a_rows = filtered_rows_.data(),
                    .c_rows = output_rows_.data(),
                    .rows = count * whole.output.width,
                    .segments = {&depth, 1},
                    .start = Product::Start::column_bias,
                    .activation = activation};
    for (Index panel = 0; panel < weights_.project.panels(); ++panel) {
      weights_.project.select(product, 0, panel);
      product.next = weights_.project.memory_of(0, panel + 1);
      product.c = output + panel * project_tile.columns;
      multiply_(product, project_tile.rows);
    }
  }

  Weights weights_;
  Multiply multiply_;
  std::vector<Index> input_rows_;
  std::vector<Index> ring_offsets_;
  std::vector<Index> filtered_rows_;
  std::vector<Index> output_rows_;
  Schedule schedule_;
};

// Counted as each layer's own variant counts, with the rows that are expanded twice.
Work work_of(const Blocking& b, const Config& config, Isa isa) {
  const Index threads = config.number("threads");
  const Index pieces = threads * config.number("grain");
  const Index cuts = b.by_rows ? std::min(pieces, b.rows()) : 1;
  const Index bands = cuts * divide_up(divide_up(b.rows(), cuts), b.band);
  const auto product = [&](Index pixels, const Panels::Sizes& sizes, Tile tile) {
    return sizes.depth * bands *
               step_operations(isa, divide_up(pixels, bands), sizes.columns, tile) +
           kRowOperations * pixels * divide_up(sizes.columns, tile.columns) +
           bands * copying(isa, 1.0 * sizes.depth * sizes.columns);
  };
  Work work = DepthwiseRows::work(b.depthwise, isa);
  if (b.expands) {
    const Index shared =
        std::clamp<Index>(b.reach() - b.whole.stride.height, 0, b.whole.input.height);
    const Index rows = b.whole.batch * b.whole.input.height + (cuts - 1) * shared;
    work.operations += product(rows * b.whole.input.width, b.expand_sizes(), b.tile);
  }
  if (b.projects)
    work.operations += product(b.rows() * b.whole.output.width, b.project_sizes(), b.project_tile);
  const Index units = b.rows() * b.columns;
  work.operations *= 1.0 * round_up(units, threads) / units;
  return staging_work(b.whole, isa) + work;
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Sizes sizes(problem);
  const Convolution& whole = sizes.whole;
  const Index channels = sizes.depthwise.channels;
  const Isa isa = device.isa();
  if (!DepthwiseRows::suits(sizes.depthwise)) return Space::none(DepthwiseRows::kNeeds);
  if (!sizes.expands && channels < lanes_of(isa)) return Space::none("needs a vector of channels");
  if (std::max(channels, whole.channels) > kMostChannels)
    return Space::none("has too long a sum for one register");
  if (element_count({std::min(sizes.reach(), whole.input.height) + 1,
                     std::max(whole.input.width, whole.output.width), channels}) > kMostScratch) {
    return Space::none("has rows too long for a cache");
  }
  const auto blocking = [=](const Config& c) { return Blocking(sizes, c, isa); };
  const Index threads = default_threads(problem, device);
  Space space;
  if (sizes.expands) add_tile_axis(space, isa, whole.input.area(), channels);
  space.axis("block_rows", up_to(whole.output.height, {1, 2, 4, 8, 16, 32}),
             divide_up(sizes.projects ? 96 : 160, whole.input.width));
  if (!sizes.projects) {
    const bool has_few_rows = sizes.rows() < 8 * threads * (sizes.reach() - 1) && threads > 1;
    space.launch_axis("split", {"rows", "channels"}, has_few_rows ? "channels" : "rows")
        .require("a split by channels needs several panels and several threads",
                 [=](const Config& c) {
                   return c.word("split") == "rows" ||
                          (blocking(c).panels > 1 && c.number("threads") > 1);
                 });
  }
  space
      .footprint([=](const Config& c) {
        const Blocking b = blocking(c);
        return Footprint{
            staging_bytes(whole) + 4 * b.scratch * c.number("threads"),
            DepthwiseRows::bytes(b.depthwise, isa) +
                (b.expands ? Panels::bytes(isa, b.expand_sizes(), b.tile) : 0) +
                (b.projects ? Panels::bytes(isa, b.project_sizes(), b.project_tile) : 0)};
      })
      .reads_residual();
  add_estimate(space, problem, device,
               [=](const Config& c) { return work_of(blocking(c), c, isa); });
  add_threading(
      space, problem, device, [=](const Config& c) { return sizes.rows() * blocking(c).columns; },
      1);
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Layers layers = Layers::of(problem);
  const Blocking b(Sizes(problem, layers), config, device.isa());
  Constants all = constants;
  all.resize(problem.constants().size());
  auto given = all.begin();
  const auto next_constants = [&] {
    given += 2;
    return Constants(given - 2, given);
  };
  const auto pack = [&](const Problem& layer, Tile tile) {
    return pack_panels(layer, Convolution::of(layer), next_constants(), device, config, tile);
  };
  Weights weights;
  if (layers.expand) {
    HONE_ASSIGN(weights.expand, pack(*layers.expand, b.tile));
    weights.expand_activation = layers.expand->activation();
  }
  HONE_ASSIGN(weights.depthwise,
              DepthwiseRows::pack(layers.depthwise, next_constants(), device.isa(), b.expands));
  if (layers.project) {
    HONE_ASSIGN(weights.project, pack(*layers.project, b.project_tile));
  }
  return with_staging(b.whole, config, device,
                      std::make_unique<Bands>(b, config, device, std::move(weights)));
}

}  // namespace

Algorithm cpu_bands() { return algorithm(space, prepare); }

}  // namespace hone::internal::bottleneck
