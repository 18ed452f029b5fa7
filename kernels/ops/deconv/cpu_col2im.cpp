// A matrix product gives each input pixel's share of every tap, and col2im adds the shares to a
// block of the output that stays in cache. The product's columns are taps times output channels, so
// its vectors are full however few the channels. It reads and writes both layouts and data types in
// place.
#include <algorithm>

#include "kernels/engines/pointwise/cpu/simd/interpreter.hpp"
#include "kernels/engines/product/cpu/panels.hpp"
#include "kernels/engines/product/cpu/simd/direct.hpp"
#include "kernels/engines/product/cpu/staging.hpp"

namespace hone::internal::deconv {
namespace {

using namespace cpu;

constexpr Index kMostBlockWidth = 512;

struct Range {
  Index begin;
  Index end;
  Index size() const { return end - begin; }
};

// The i below `count` for which `origin + i * step` is within `range`.
Range landing_in(Range range, Index origin, Index step, Index count) {
  const auto before = [&](Index edge) {
    return std::min(divide_up(std::max<Index>(edge - origin, 0), step), count);
  };
  return {before(range.begin), before(range.end)};
}

struct Blocking {
  Blocking(const Convolution& conv, const Config& config)
      : tile(Tile::of(config)),
        pixels(config.number("block_pixels")),
        blocks{divide_up(conv.output.height, config.number("block_rows")),
               divide_up(conv.output.width, kMostBlockWidth)},
        block{divide_up(conv.output.height, blocks.height),
              divide_up(conv.output.width, blocks.width)},
        sizes{conv.groups, conv.group_channels(), conv.kernel.area() * conv.group_outputs()},
        share_pitch(round_up(sizes.columns, tile.columns)),
        sum_floats(slot_floats(block.area() * conv.group_outputs())),
        share_floats(slot_floats(pixels * share_pitch)),
        scratch(sum_floats + share_floats + slot_floats(pixels * sizes.depth)),
        units(conv.batch * conv.groups * blocks.area()) {}

  Tile tile;
  Index pixels;  // Of an input row, in one product.
  Size2 blocks;
  Size2 block;
  Panels::Sizes sizes;
  Index share_pitch;
  Index sum_floats;
  Index share_floats;
  Index scratch;  // The sums, the shares, and the input's pixels.
  Index units;
};

class Col2im final : public Kernel {
 public:
  Col2im(const Convolution& conv, const Config& config, CpuDevice& device, Panels panels,
         std::vector<float> bias)
      : conv_(conv),
        b_(conv, config),
        in_place_(PixelView::is_plain(conv, conv.input_shape())),
        input_(conv, conv.input_shape(), device.isa()),
        output_(conv, conv.output_shape(), device.isa()),
        multiply_(multiply_for(device.core())),
        kernels_(direct_kernels(device.isa())),
        interpreter_(interpreter_for(device.isa())),
        panels_(std::move(panels)),
        bias_(std::move(bias)),
        input_rows_(strided_rows(b_.pixels, in_place_ ? conv.channels : conv.group_channels())),
        share_rows_(strided_rows(b_.pixels, b_.share_pitch)),
        schedule_(device, config, b_.units) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      float* scratch = floats_of(arguments.workspace) + piece.slot * b_.scratch;
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const Coordinates at = {unit / b_.blocks.area() / conv_.groups,
                                unit / b_.blocks.area() % conv_.groups,
                                unit / b_.blocks.width % b_.blocks.height, unit % b_.blocks.width};
        const auto part = [&](Index Size2::* axis, Index i) {
          return Range{conv_.output.*axis * i / (b_.blocks.*axis),
                       conv_.output.*axis * (i + 1) / (b_.blocks.*axis)};
        };
        compute(arguments,
                {at[0], at[1], part(&Size2::height, at[2]), part(&Size2::width, at[3]), scratch});
      }
    });
    return {};
  }

 private:
  struct Block {
    Index image;
    Index group;
    Range rows;
    Range columns;
    float* sums;
  };

  // The inputs along an axis from which some tap could reach `outputs`.
  Range sources(Range outputs, Index Size2::* axis, Index pad) const {
    const Index reach = (conv_.kernel.*axis - 1) * (conv_.dilation.*axis);
    return landing_in({outputs.begin - reach, outputs.end}, -pad, conv_.stride.*axis,
                      conv_.input.*axis);
  }

  void compute(const Arguments& arguments, const Block& block) const {
    const Index outputs = conv_.group_outputs();
    const Index row_floats = block.columns.size() * outputs;
    const Index floats = block.rows.size() * row_floats;
    std::copy_n(&bias_[block.group * outputs], outputs, block.sums);
    for (Index done = outputs; done < floats; done *= 2) {
      std::copy_n(block.sums, std::min(done, floats - done), block.sums + done);
    }
    const Range rows = sources(block.rows, &Size2::height, conv_.pad.top);
    const Range columns = sources(block.columns, &Size2::width, conv_.pad.left);
    const Index parts = divide_up(columns.size(), b_.pixels);
    for (Index y = rows.begin; y < rows.end; ++y) {
      for (Index part = 0; part < parts; ++part) {
        add_pixels(address_of(arguments.inputs[0]), block, y,
                   {columns.begin + columns.size() * part / parts,
                    columns.begin + columns.size() * (part + 1) / parts});
      }
    }
    if (conv_.activation.kind != Activation::Kind::none) {
      interpreter_.activate(block.sums, block.sums, floats, conv_.activation);
    }
    for (Index row = 0; row < block.rows.size(); ++row) {
      output_.store(
          block.sums + row * row_floats, outputs,
          {block.image, (block.rows.begin + row) * conv_.output.width + block.columns.begin,
           block.columns.size(), block.group * outputs, outputs},
          address_of(arguments.outputs[0]));
    }
  }

  void add_pixels(const std::byte* input, const Block& block, Index y, Range pixels) const {
    const Index top = y * conv_.stride.height - conv_.pad.top;
    const Range taps = landing_in(block.rows, top, conv_.dilation.height, conv_.kernel.height);
    if (taps.size() == 0) return;
    const Index outputs = conv_.group_outputs();
    const Index channels = conv_.group_channels();
    const Index row_shares = conv_.kernel.width * outputs;
    float* const shares = block.sums + b_.sum_floats;
    float* const staged = shares + b_.share_floats;
    const PixelView::Part part{block.image, y * conv_.input.width + pixels.begin, pixels.size(),
                               block.group * channels, channels};
    if (!in_place_) input_.load(input, part, staged, channels);

    const Segment depth{0, 0, channels};
    Product product{
        .a = in_place_ ? reinterpret_cast<const float*>(input) + input_.offset_of(part) : staged,
        .a_rows = input_rows_.data(),
        .c_rows = share_rows_.data(),
        .rows = pixels.size(),
        .segments = {&depth, 1}};
    for (Index panel = taps.begin * row_shares / b_.tile.columns;
         panel * b_.tile.columns < taps.end * row_shares; ++panel) {
      panels_.select(product, block.group, panel);
      product.columns = product.b_stride;
      product.c = shares + panel * b_.tile.columns;
      multiply_(product, b_.tile.rows);
    }

    // Adds `count` neighbouring taps of every row of the kernel, for some of the pixels.
    const Index stride = conv_.stride.width;
    const Index left = pixels.begin * stride - conv_.pad.left;
    const auto add = [&](Index kx, Index count, Range some) {
      if (some.size() <= 0) return;
      const Index x = left + some.begin * stride + kx * conv_.dilation.width - block.columns.begin;
      for (Index ky = taps.begin; ky < taps.end; ++ky) {
        const Index row = top + ky * conv_.dilation.height - block.rows.begin;
        kernels_.add_runs(shares + some.begin * b_.share_pitch + ky * row_shares + kx * outputs,
                          b_.share_pitch, block.sums + (row * block.columns.size() + x) * outputs,
                          stride * outputs, some.size(), count * outputs);
      }
    };
    const auto reached = [&](Index kx) {
      return landing_in(block.columns, left + kx * conv_.dilation.width, stride, pixels.size());
    };
    if (conv_.dilation.width > 1) {
      for (Index kx = 0; kx < conv_.kernel.width; ++kx) add(kx, 1, reached(kx));
      return;
    }
    const Range whole{reached(0).begin,
                      std::max(reached(0).begin, reached(conv_.kernel.width - 1).end)};
    add(0, conv_.kernel.width, whole);
    for (const Range edge : {Range{0, whole.begin}, Range{whole.end, pixels.size()}}) {
      for (Index i = edge.begin; i < edge.end; ++i) {
        const Range inside = landing_in(block.columns, left + i * stride, 1, conv_.kernel.width);
        if (inside.size() > 0) add(inside.begin, inside.size(), {i, i + 1});
      }
    }
  }

  Convolution conv_;
  Blocking b_;
  bool in_place_;
  PixelView input_;
  PixelView output_;
  Multiply multiply_;
  DirectKernels kernels_;
  Interpreter interpreter_;
  Panels panels_;
  std::vector<float> bias_;
  std::vector<Index> input_rows_;
  std::vector<Index> share_rows_;
  Schedule schedule_;
};

// Each pixel's shares are stored, and then added to the sums in a run for each row of the kernel.
Work work_of(const Convolution& conv, const Blocking& b, Isa isa) {
  constexpr double kRunCall = 4;
  const double rows = 1.0 * conv.batch * conv.groups * conv.input.height;
  const double step = step_operations(isa, conv.input.width, b.sizes.columns, b.tile);
  const double product =
      b.sizes.depth * step + copying(isa, 1.0 * b.sizes.depth * b.sizes.columns) +
      kRowOperations * conv.input.width * divide_up(b.sizes.columns, b.tile.columns);
  const double run = round_up(conv.kernel.width * conv.group_outputs(), lanes_of(isa));
  const double adding =
      conv.input.width * conv.kernel.height * (kRunCall + 1.5 * copying(isa, run));
  const Shape input = conv.input_shape();
  return {rows * (product + adding) + PixelView::operations(conv, conv.output_shape(), isa) +
          (PixelView::is_plain(conv, input) ? 0 : PixelView::operations(conv, input, isa))};
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  const Isa isa = device.isa();
  const Index outputs = conv.group_outputs();
  const Index rows_each =
      conv.batch * conv.groups * conv.output.height / (2 * default_threads(problem, device));
  const Index rows_in_cache = 32768 / (std::min(conv.output.width, kMostBlockWidth) * outputs);
  Space space;
  add_tile_axis(space, isa, conv.input.width, conv.kernel.area() * outputs);
  space.axis("block_pixels", up_to(conv.input.width, {12, 24, 48, 96}), 48)
      .axis("block_rows", up_to(conv.output.height, {1, 2, 4, 8, 16, 32, 64}),
            std::min(rows_each, rows_in_cache))
      .footprint([=](const Config& c) {
        const Blocking b(conv, c);
        return Footprint{4 * b.scratch * c.number("threads"),
                         Panels::bytes(isa, b.sizes, b.tile) + 4 * conv.out_channels};
      });
  add_estimate(space, problem, device,
               [=](const Config& c) { return work_of(conv, Blocking(conv, c), isa); });
  add_threading(space, problem, device, [=](const Config& c) { return Blocking(conv, c).units; });
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  const Blocking b(conv, config);
  HONE_ASSIGN(Panels panels, Panels::allocate(device.isa(), b.sizes, b.tile));
  const std::vector<float> values = weights_as_floats(problem, constants);
  const Index outputs = conv.group_outputs();
  for (Index group = 0; group < conv.groups; ++group) {
    for (Index out = 0; out < outputs; ++out) {
      for (Index tap = 0; tap < conv.kernel.area(); ++tap) {
        const Panels::Column column = panels.column(group, tap * outputs + out);
        for (Index k = 0; k < b.sizes.depth; ++k)
          column[k] = values[conv.weight_index(group, out, k, tap)];
      }
    }
  }
  return make_kernel<Col2im>(conv, config, device, std::move(panels),
                             bias_as_floats(problem, constants));
}

}  // namespace

Algorithm cpu_col2im() { return algorithm(space, prepare); }

}  // namespace hone::internal::deconv
