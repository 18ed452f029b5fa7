// A quantised 3x3 conv by Winograd's F(2 x 2, 3 x 3), which is exact in integers. Its factors need
// 16 bits, so it is for a CPU that has no dot product of bytes, where it saves 5 multiplications
// in 9.
#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/engines/copy/cpu/channels_last.hpp"
#include "kernels/engines/product/cpu/integer_tiling.hpp"
#include "kernels/engines/product/cpu/panels.hpp"
#include "kernels/engines/product/cpu/simd/integer_winograd.hpp"

namespace hone::internal::conv {
namespace {

using namespace cpu;

constexpr Index kPoints = 16;

// A unit is a block of tiles, and a panel of the weights.
struct WinogradBlocks {
  WinogradBlocks(const Convolution& convolution, Isa isa, Index block_tiles)
      : conv(convolution),
        shape(shape_of(isa, Dot::widening)),
        lanes(lanes_of(isa)),
        width(shape.vectors * lanes),
        panels(divide_up(conv.out_channels, width)),
        columns(round_up(conv.out_channels, lanes)),
        depth(2 * round_up(conv.channels, shape.step)),
        tile_step(round_up(depth, 4 * lanes)),
        grid{{divide_up(conv.output.height, 2), divide_up(conv.output.width, 2)},
             block_tiles,
             shape.rows},
        padded(conv, Phases::of(conv), {2 * grid.block.height, 2 * grid.block.width}, conv.channels,
               2, false) {}

  Index units() const { return conv.batch * grid.cuts.area() * panels; }
  Index weight_bytes() const { return kPoints * depth * columns; }

  // A thread has the transformed input, the sums, two rows of the output, and the input. The gaps
  // keep the points out of each other's cache sets.
  Index input_point() const { return round_up(grid.block.area() * tile_step, 128) + 64; }
  Index sums_point() const { return round_up(4 * grid.block.area() * width, 128) + 64; }
  Index sums_at() const { return kPoints * input_point(); }
  Index rows_at() const { return sums_at() + kPoints * sums_point(); }
  Index input_at() const { return rows_at() + 16 * grid.block.width * width; }
  Index slot_bytes() const {
    return 4 * slot_floats(divide_up(input_at() + padded.bytes() + 128, 4));
  }

  // Of the busiest thread, as IntegerTiling counts them.
  double cycles(Index threads) const {
    const double tiles = grid.block.area();
    const double vectors = 1.0 * columns / lanes / panels;
    const double weights = 1.0 * weight_bytes() / panels;
    const double unit =
        (tiles + 1) * vectors * (kPoints * (depth / 4.0 + 3) + 40) + weights / 40 + 1000;
    const double own = std::ceil(1.0 * units() / threads);
    const double readings =
        weight_bytes() + slot_bytes() > 800e3 ? own : std::min<double>(own, panels);
    return own * unit +
           std::ceil(own / panels) * (padded.bytes() + kPoints * tiles * tile_step) / 16 +
           readings * weights / 16;
  }

  Convolution conv;
  DotShape shape;
  Index lanes;
  Index width;
  Index panels;
  Index columns;
  Index depth;  // In bytes.
  Index tile_step;
  BlockGrid grid;
  PaddedBlock padded;
};

class IntegerWinograd final : public Kernel, WinogradBlocks {
 public:
  IntegerWinograd(const WinogradBlocks& blocks, const Problem& problem, const Config& config,
                  CpuDevice& device, const Quantisation& q)
      : WinogradBlocks(blocks),
        layer_(problem, q, device, Dot::widening),
        transforms_(integer_transforms_for(device.isa())),
        weight_sums_(columns),
        places_(strided_rows(grid.block.area() + 1, tile_step)),
        schedule_(device, config, units()) {}

  Status pack(std::span<const std::byte> given, const Quantisation& q, const Schedule& outputs) {
    HONE_ASSIGN(weights_, HostBuffer::allocate(weight_bytes()));
    std::memset(weights_->data(), 0, weight_bytes());
    outputs.run([&](Piece piece) {
      for (Index output = piece.begin; output < piece.end; ++output)
        pack_column(given, q.weight_zero_point(output), output);
    });
    return {};
  }

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      std::uint8_t* const scratch = bytes_of(arguments.workspace) + piece.slot * slot_bytes();
      for_each_stretch(piece, panels, [&](Index block, Index first, Index end) {
        const PaddedBlock::Place tiles = grid.place_of(block);
        take_input(arguments, tiles, scratch);
        for (Index panel = first; panel < end; ++panel) {
          multiply(tiles.size.area(), panel, scratch);
          finish(arguments, tiles, panel, scratch);
        }
      });
    });
    return {};
  }

 private:
  Index width_of(Index panel) const { return std::min(width, columns - panel * width); }

  std::uint8_t* matrix_of(Index panel, Index point) const {
    return bytes_of({weights_.get(), (kPoints * panel * width + point * width_of(panel)) * depth});
  }

  void pack_column(std::span<const std::byte> given, int zero_point, Index output) {
    const auto transformed = [](int a, int b, int c) {
      return std::array{2 * a, a + b + c, a - b + c, 2 * c};
    };
    const Index together = width_of(output / width);
    std::uint8_t* const first = matrix_of(output / width, 0);
    for (Index channel = 0; channel < conv.channels; ++channel) {
      std::array<int, 9> taps{};
      for (Index i = (output * conv.channels + channel) * 9; int& tap : taps) {
        weight_sums_[output] += tap = static_cast<std::int8_t>(given[i++]) - zero_point;
      }
      const std::array rows{transformed(taps[0], taps[1], taps[2]),
                            transformed(taps[3], taps[4], taps[5]),
                            transformed(taps[6], taps[7], taps[8])};
      std::uint8_t* const to =
          first + 2 * place_in_panel(Dot::widening, shape, channel, output % width, together);
      for (Index x = 0; x < 4; ++x) {
        for (Index y = 0; const int value : transformed(rows[0][x], rows[1][x], rows[2][x])) {
          const auto narrow = static_cast<std::int16_t>(value);
          std::memcpy(to + (4 * y++ + x) * together * depth, &narrow, sizeof(narrow));
        }
      }
    }
  }

  void take_input(const Arguments& arguments, const PaddedBlock::Place& tiles,
                  std::uint8_t* scratch) const {
    const auto [image, y, x, size] = tiles;
    padded.fill({image, 2 * y, 2 * x, {2 * size.height, 2 * size.width}},
                bytes_of(arguments.inputs[0]), layer_.padding(arguments), layer_.flip(),
                layer_.kernels().copy, scratch + input_at());
    const Index line = padded.row_places() * padded.step();
    for (Index row = 0; row < size.height; ++row) {
      transforms_.input({scratch + input_at() + 2 * row * line,
                         scratch + row * size.width * tile_step, size.width, padded.step(), line,
                         tile_step, input_point()});
    }
  }

  void multiply(Index tiles, Index panel, std::uint8_t* scratch) const {
    const ByteSegment whole{0, depth};
    const std::uint8_t* const end = bytes_of({weights_.get(), weight_bytes()});
    for (Index point = 0; point < kPoints; ++point) {
      const std::uint8_t* const next = matrix_of(panel, point + 1);
      layer_.kernels().multiply(
          {scratch + point * input_point(),
           places_.data(),
           tiles,
           {&whole, 1},
           depth,
           matrix_of(panel, point),
           width_of(panel) / lanes,
           reinterpret_cast<std::int32_t*>(scratch + sums_at() + point * sums_point()),
           {next, next + std::min<Index>(width_of(panel) * depth, end - next)}});
    }
  }

  void finish(const Arguments& arguments, const PaddedBlock::Place& tiles, Index panel,
              std::uint8_t* scratch) const {
    const Index pixel_bytes = 4 * width_of(panel);
    const Index row_bytes = 2 * tiles.size.width * pixel_bytes;
    Finishing f{.rows = std::min(2 * tiles.size.width, conv.output.width - 2 * tiles.x),
                .columns = std::min(width, conv.out_channels - panel * width),
                .weight_sums = &weight_sums_[panel * width]};
    for (Index row = 0; row < std::min(2 * tiles.size.height, conv.output.height - 2 * tiles.y);
         ++row) {
      if (row % 2 == 0) {
        transforms_.output({scratch + sums_at() + row / 2 * tiles.size.width * pixel_bytes,
                            scratch + rows_at(), tiles.size.width, pixel_bytes, row_bytes,
                            pixel_bytes, sums_point()});
      }
      f.sums = reinterpret_cast<std::int32_t*>(scratch + rows_at() + row % 2 * row_bytes);
      const Index line = tiles.image * conv.output.height + 2 * tiles.y + row;
      layer_.finish(f, arguments, {line * conv.output.width + 2 * tiles.x, 1, panel * width});
    }
  }

  IntegerLayer layer_;
  IntegerTransforms transforms_;
  std::vector<std::int32_t> weight_sums_;
  std::vector<Index> places_;
  std::unique_ptr<HostBuffer> weights_;
  Schedule schedule_;
};

Space integer_winograd_space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  const Isa isa = device.isa();
  if (conv.kernel != Size2{3, 3} || conv.stride.area() > 1 || conv.dilation.area() > 1 ||
      conv.groups > 1) {
    return Space::none("needs a 3x3 kernel with no stride, dilation or groups");
  }
  if (4 * conv.terms() > kMostIntegerTerms) return Space::none("has too many channels for 32 bits");
  const auto blocks = [=](const Config& c) {
    return WinogradBlocks(conv, isa, c.number("block_tiles"));
  };
  const std::vector<Value> sizes =
      up_to(divide_up(conv.output.height, 2) * divide_up(conv.output.width, 2), {16, 32, 64, 128});
  const Value best = std::ranges::min(sizes, {}, [&](const Value& size) {
    return WinogradBlocks(conv, isa, size.number).cycles(default_threads(problem, device));
  });
  Space space;
  space.axis("block_tiles", sizes, best)
      .footprint([=, staged = channels_last_bytes(problem)](const Config& c) {
        return Footprint{blocks(c).slot_bytes() * c.number("threads") + staged,
                         blocks(c).weight_bytes() + 12 * conv.out_channels};
      })
      .works_within();
  add_threading(
      space, problem, device, [=](const Config& c) { return blocks(c).units(); },
      grain_for(conv.batch * WinogradBlocks(conv, isa, best.number).grid.cuts.area(),
                default_threads(problem, device)));
  add_estimate(space, problem, device,
               [=, staging = channels_last_work(problem, isa)](const Config& c) {
                 const Index count = c.number("threads");
                 return Work{2 * count * blocks(c).cycles(count)} + staging;
               });
  return space;
}

KernelResult prepare_integer_winograd(const Problem& problem, const Config& config,
                                      CpuDevice& device, const Constants& constants) {
  const WinogradBlocks blocks(Convolution::of(problem), device.isa(), config.number("block_tiles"));
  const Quantisation q = quantisation_of(problem, constants);
  auto kernel = std::make_unique<IntegerWinograd>(blocks, problem, config, device, q);
  HONE_TRY(
      kernel->pack(constants[kWeights], q, Schedule(device, config, blocks.conv.out_channels)));
  return in_channels_last(problem, config, device, std::move(kernel),
                          blocks.slot_bytes() * config.number("threads"));
}

}  // namespace

Algorithm cpu_integer_winograd() {
  return quantised(algorithm(integer_winograd_space, prepare_integer_winograd));
}

}  // namespace hone::internal::conv
