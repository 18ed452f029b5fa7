// Narrow groups, with vectors that run across them. A unit is a band of rows for a block of groups.
// Its input is first copied as pixels of channels with their padding, which also serves any layout
// and type, and keeps pixels from competing for a few sets of the cache.
#include <algorithm>
#include <numeric>

#include "kernels/engines/product/cpu/simd/group_rows.hpp"
#include "kernels/engines/product/cpu/staging.hpp"

namespace hone::internal::conv {
namespace {

using namespace cpu;

constexpr Index kWidestGroup = 32;
constexpr Index kMostTaps = 1024;
constexpr Index kMostBandFloats = 1 << 20;

// Each takes as many of the next outputs as one permutation can feed.
std::vector<GroupVector> vectors_of(const Convolution& conv, Index groups, Index lanes) {
  std::vector<GroupVector> all;
  for (Index out = 0; out < groups * conv.group_outputs(); ++out) {
    const Index input = out / conv.group_outputs() * conv.group_channels();
    if (all.empty() || all.back().outputs == lanes || input - all.back().input >= lanes) {
      all.push_back({input, out});
    }
    all.back().picks[all.back().outputs++] = static_cast<std::int32_t>(input - all.back().input);
  }
  return all;
}

// The fewest whose outputs fill whole vectors.
Index least_groups(const Convolution& conv, Isa isa) {
  return lanes_of(isa) / std::gcd<Index>(lanes_of(isa), conv.group_outputs());
}

Index reach_of(const Convolution& conv) {
  return (conv.kernel.height - 1) * conv.dilation.height + 1;
}

struct Blocking {
  Blocking(const Convolution& conv, const Config& config, Isa isa)
      : lanes(lanes_of(isa)),
        pixels(config.number("tile_pixels")),
        bands(divide_up(conv.output.height, config.number("block_rows"))),
        rows(divide_up(conv.output.height, bands)),
        groups(std::min(config.number("block_groups"), conv.groups)),
        blocks(divide_up(conv.groups, groups)),
        pitch(round_up(groups * conv.group_channels(), lanes)),
        width(std::max(conv.pad.left + conv.input.width,
                       (round_up(conv.output.width, pixels) - 1) * conv.stride.width +
                           (conv.kernel.width - 1) * conv.dilation.width + 1)),
        input_rows(std::min((rows - 1) * conv.stride.height + reach_of(conv), conv.input.height)),
        waits(!PixelView::is_plain(conv, conv.output_shape())) {}

  Index band_floats() const { return band_elements; }
  Index output_pitch(const Convolution& conv) const {
    return round_up(groups * conv.group_outputs(), lanes);
  }

  // The band, and the outputs that wait to be transposed or narrowed.
  Index scratch(const Convolution& conv) const {
    return slot_floats(band_floats() + lanes) +
           (waits ? slot_floats(rows * conv.output.width * output_pitch(conv)) : 0);
  }

  Index vectors(const Convolution& conv) const {
    return std::ssize(vectors_of(conv, groups, lanes));
  }
  Index block_weights(const Convolution& conv) const {
    return vectors(conv) * (conv.terms() + 1) * lanes;
  }

  Index lanes;
  Index pixels;  // In a tile.
  Index bands;
  Index rows;
  Index groups;  // In a block.
  Index blocks;
  Index pitch;  // These three are of the copied input.
  Index width;
  Index input_rows;
  bool waits;
  Index band_elements = element_count({input_rows, width, pitch});  // Saturates.
};

class Groups final : public Kernel {
 public:
  Groups(const Convolution& conv, const Config& config, CpuDevice& device,
         std::unique_ptr<HostBuffer> weights)
      : conv_(conv),
        b_(conv, config, device.isa()),
        by_rows_(config.word("split") == "rows"),
        vectors_(vectors_of(conv, b_.groups, b_.lanes)),
        last_vectors_(vectors_of(conv, conv.groups - (b_.blocks - 1) * b_.groups, b_.lanes)),
        block_weights_(b_.block_weights(conv)),
        weights_(std::move(weights)),
        input_(conv, conv.input_shape(), device.isa()),
        output_(conv, conv.output_shape(), device.isa()),
        multiply_(multiply_groups_for(device.isa())),
        schedule_(device, config, conv.batch * b_.bands * b_.blocks, [this](Index unit) {
          return static_cast<double>(vectors_in(block_of(unit)).size());
        }) {}

  void pack(const std::vector<float>& values, const std::vector<float>& bias) {
    std::fill_n(weights_->floats(), weights_->bytes() / 4, 0.0F);
    const Index run = shared_columns(conv_.kernel, conv_.stride, conv_.dilation);
    const Index depth = conv_.group_channels();
    for (Index block = 0; block < b_.blocks; ++block) {
      float* packed = weights_->floats() + block * block_weights_;
      for (const GroupVector& vector : vectors_in(block)) {
        for (Index lane = 0; lane < vector.outputs; ++lane) {
          const Index out = block * b_.groups * conv_.group_outputs() + vector.output + lane;
          packed[lane] = bias[out];
          for (Index tap = 0; tap < conv_.kernel.area(); ++tap) {
            float* first = packed + (1 + tap / run * depth * run + tap % run) * b_.lanes + lane;
            for (Index k = 0; k < depth; ++k) {
              first[k * run * b_.lanes] = values[conv_.weight_index(0, out, k, tap)];
            }
          }
        }
        packed += (conv_.terms() + 1) * b_.lanes;
      }
    }
  }

  Status run(const Arguments& arguments) override {
    Epilogue activation = conv_.activation;
    if (activation.has_residual()) {
      activation.locate_residual(floats_of(arguments.inputs[1]), floats_of(arguments.outputs[0]));
    }
    const Index bands = conv_.batch * b_.bands;
    schedule_.run([&](Piece piece) {
      float* scratch = floats_of(arguments.workspace) + piece.slot * b_.scratch(conv_);
      for (Index y = 0; y < b_.input_rows; ++y) {
        float* row = scratch + y * b_.width * b_.pitch;
        std::fill_n(row, conv_.pad.left * b_.pitch, 0.0F);
        std::fill(row + (conv_.pad.left + conv_.input.width) * b_.pitch, row + b_.width * b_.pitch,
                  0.0F);
      }
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        compute(arguments, by_rows_ ? unit / b_.blocks : unit % bands, block_of(unit), scratch,
                activation);
      }
    });
    return {};
  }

 private:
  Index block_of(Index unit) const {
    return by_rows_ ? unit % b_.blocks : unit / (conv_.batch * b_.bands);
  }

  std::span<const GroupVector> vectors_in(Index block) const {
    return block == b_.blocks - 1 ? last_vectors_ : vectors_;
  }

  void compute(const Arguments& arguments, Index band, Index block, float* scratch,
               const Epilogue& activation) const {
    const Index image = band / b_.bands;
    const Index row = band % b_.bands * b_.rows;
    const Index rows = std::min(b_.rows, conv_.output.height - row);
    const Index group = block * b_.groups;
    const Index groups = std::min(b_.groups, conv_.groups - group);
    const Index top = row * conv_.stride.height - conv_.pad.top;
    const Index first = std::clamp<Index>(top, 0, conv_.input.height);
    const Index last = std::clamp(top + (rows - 1) * conv_.stride.height + reach_of(conv_), first,
                                  conv_.input.height);
    for (Index y = first; y < last; ++y) {
      input_.load(address_of(arguments.inputs[0]),
                  {image, y * conv_.input.width, conv_.input.width, group * conv_.group_channels(),
                   groups * conv_.group_channels()},
                  scratch + ((y - first) * b_.width + conv_.pad.left) * b_.pitch, b_.pitch);
    }
    const PixelView::Part part{image, row * conv_.output.width, rows * conv_.output.width,
                               group * conv_.group_outputs(), groups * conv_.group_outputs()};
    const GroupRows work{.kernel = conv_.kernel,
                         .stride = conv_.stride,
                         .dilation = conv_.dilation,
                         .depth = conv_.group_channels(),
                         .tile_pixels = b_.pixels,
                         .input = scratch,
                         .input_pitch = b_.pitch,
                         .input_row = b_.width * b_.pitch,
                         .input_rows = last - first,
                         .top = first - top,
                         .output = b_.waits
                                       ? scratch + slot_floats(b_.band_floats() + b_.lanes)
                                       : floats_of(arguments.outputs[0]) + output_.offset_of(part),
                         .output_pitch = b_.waits ? b_.output_pitch(conv_) : conv_.out_channels,
                         .rows = rows,
                         .width = conv_.output.width,
                         .weights = weights_->floats() + block * block_weights_,
                         .vectors = vectors_in(block)};
    multiply_(work, activation);
    if (b_.waits)
      output_.store(work.output, work.output_pitch, part, address_of(arguments.outputs[0]));
  }

  Convolution conv_;
  Blocking b_;
  bool by_rows_;
  std::vector<GroupVector> vectors_;
  std::vector<GroupVector> last_vectors_;  // Of the last block.
  Index block_weights_;
  std::unique_ptr<HostBuffer> weights_;
  PixelView input_;
  PixelView output_;
  MultiplyGroups multiply_;
  Schedule schedule_;
};

// For each row of one vector of outputs. A permutation competes with the multiplications.
double row_operations(const Convolution& conv, Index pixels, Isa isa) {
  const Index run = shared_columns(conv.kernel, conv.stride, conv.dilation);
  const double loads = run == 1 ? pixels : (pixels - 1) * conv.stride.width + run;
  const bool permutes =
      conv.group_outputs() % lanes_of(isa) != 0 && conv.group_channels() < lanes_of(isa);
  const double step = 1.0 * run * pixels + (permutes ? 0.6 : 0.1) * loads + 2;
  return divide_up(conv.output.width, pixels) * (step * conv.terms() / run + 4.0 * pixels + 20);
}

Work work_of(const Convolution& conv, const Blocking& b, Isa isa) {
  const double vectors = 1.0 * b.vectors(conv) * conv.groups / b.groups;
  const double copies = 1.0 * b.bands * b.input_rows / conv.input.height;
  return {conv.batch * conv.output.height * vectors * row_operations(conv, b.pixels, isa) +
          copies * PixelView::operations(conv, conv.input_shape(), isa) +
          (b.waits ? PixelView::operations(conv, conv.output_shape(), isa) : 0)};
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  if (conv.groups == 1 || conv.is_depthwise() ||
      std::max(conv.group_channels(), conv.group_outputs()) > kWidestGroup) {
    return Space::none("needs several groups of up to 32 channels that are not depthwise");
  }
  if (conv.kernel.area() > kMostTaps) return Space::none("has too large a kernel");
  const Isa isa = device.isa();
  const auto blocking = [=](const Config& c) { return Blocking(conv, c, isa); };
  std::vector<Index> tiles{8, 10, 14};
  std::erase_if(tiles, [&](Index pixels) { return pixels > most_group_pixels(isa); });
  const Index least = least_groups(conv, isa);
  const Index groups = std::min(std::max(least, 64 / conv.group_channels()), conv.groups);
  const Index row_floats =
      element_count({groups, conv.group_channels(), conv.input.width, conv.stride.height});
  // A band should fit the second-level cache, and each thread should get a few.
  const Index all_rows = conv.batch * conv.output.height * divide_up(conv.groups, groups);
  const Index rows = std::min(std::clamp<Index>(65536 / row_floats, 4, 16),
                              all_rows / (3 * default_threads(problem, device)));
  const bool by_channels =
      conv.layout == Layout::nchw || conv.terms() > conv.batch * conv.input.area();
  Space space;
  space
      .axis(
          "tile_pixels", up_to(conv.output.width, tiles),
          std::ranges::min(tiles, {}, [&](Index each) { return row_operations(conv, each, isa); }))
      .axis("block_groups",
            up_to(conv.groups, {least, 2 * least, 4 * least, 8 * least, 16 * least}), groups)
      .axis("block_rows", up_to(conv.output.height, {2, 4, 8, 16, 32}), rows)
      .launch_axis("split", {"rows", "channels"}, by_channels ? "channels" : "rows")
      .require("a split by channels needs several bands and several blocks",
               [=](const Config& c) {
                 const Blocking b = blocking(c);
                 return c.word("split") == "rows" || (conv.batch * b.bands > 1 && b.blocks > 1);
               })
      .require("a band of the input must fit in cache",
               [=](const Config& c) { return blocking(c).band_floats() <= kMostBandFloats; })
      .footprint([=](const Config& c) {
        const Blocking b = blocking(c);
        return Footprint{4 * b.scratch(conv) * c.number("threads"),
                         4 * b.blocks * b.block_weights(conv)};
      })
      .reads_residual(PixelView::is_plain(conv, conv.output_shape()));
  add_estimate(space, problem, device,
               [=](const Config& c) { return work_of(conv, blocking(c), isa); });
  add_threading(space, problem, device, [=](const Config& c) {
    const Blocking b = blocking(c);
    return conv.batch * b.bands * b.blocks;
  });
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  const Blocking b(conv, config, device.isa());
  HONE_ASSIGN(auto weights, HostBuffer::allocate(4 * b.blocks * b.block_weights(conv)));
  auto kernel = std::make_unique<Groups>(conv, config, device, std::move(weights));
  kernel->pack(weights_as_floats(problem, constants), bias_as_floats(problem, constants));
  return std::unique_ptr<Kernel>(std::move(kernel));
}

}  // namespace

Algorithm cpu_groups() { return algorithm(space, prepare); }

}  // namespace hone::internal::conv
