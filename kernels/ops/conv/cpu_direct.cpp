// Direct convolution on planes, with vectors along the output's rows. It expands nothing and fills
// its vectors whatever the channel counts, so it suits depthwise layers and those with few channels
// in or out. In NHWC, a band of a few groups is transposed on its way in and out.
#include <algorithm>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/padded_band.hpp"
#include "kernels/engines/product/cpu/simd/direct.hpp"

namespace hone::internal::conv {
namespace {

using namespace cpu;

constexpr Index kMostBandFloats = 1 << 20;

// The floats of a cache line. In NHWC a band takes at least so many channels in and out, if the
// layer has them.
constexpr Index kLineChannels = 16;

Index band_groups(const Convolution& conv) {
  if (conv.layout == Layout::nchw) return 1;
  const Index narrower = std::min(conv.group_channels(), conv.group_outputs());
  return std::min(divide_up(kLineChannels, narrower), conv.groups);
}

// Whether a tile's rows should be the next vectors of one row, as in a 1-D layer.
bool folds_rows(const Convolution& conv, Index planes, Index lanes) {
  const auto [height, width] = conv.output;
  const Index rows = planar_tile_rows(planes);
  const Index folded_tiles = divide_up(width / lanes, rows) + (width % lanes > 0 ? 1 : 0);
  return height < rows && height * folded_tiles < divide_up(width, lanes);
}

struct Blocking {
  Blocking(const Convolution& conv, const Config& config, Isa isa)
      : lanes(lanes_of(isa)),
        planes(config.number("tile_planes")),
        tiles(divide_up(conv.group_outputs(), planes)),
        folds(folds_rows(conv, planes, lanes)),
        rows(round_up(std::min(config.number("block_rows"), conv.output.height),
                      folds ? 1 : planar_tile_rows(planes))),
        bands(divide_up(conv.output.height, rows)),
        groups(band_groups(conv)),
        band(conv, groups * conv.group_channels(), rows,
             folds ? round_up(conv.output.width, planar_tile_rows(planes) * lanes)
                   : std::max(conv.output.width, lanes),
             isa, true),
        units(conv.batch * divide_up(conv.groups, groups) * bands *
              (conv.layout == Layout::nchw ? tiles : 1)) {}

  // The band, and the planes that wait to be transposed or narrowed.
  Index scratch(const Convolution& conv) const {
    const Index waiting = conv.layout == Layout::nhwc ? groups * conv.group_outputs()
                                                      : (conv.dtype == DataType::f16 ? planes : 0);
    return slot_floats(band.elements()) + slot_floats(waiting * rows * conv.output.width);
  }

  Index packed_floats(const Convolution& conv) const {
    return conv.groups * tiles * planes * (conv.terms() + 1);
  }

  Index lanes;
  Index planes;
  Index tiles;  // Of planes, in each group.
  bool folds;
  Index rows;
  Index bands;
  Index groups;  // In a band.
  PaddedBand band;
  Index units;
};

class Direct final : public Kernel {
 public:
  Direct(const Problem& problem, const Config& config, CpuDevice& device,
         const Constants& constants)
      : conv_(Convolution::of(problem)),
        b_(conv_, config, device.isa()),
        offsets_(b_.band.offsets(conv_.group_channels())),
        weights_(b_.packed_floats(conv_)),
        kernel_(direct_kernels(device.isa()).planar),
        moves_(moves_for(device.isa())),
        schedule_(device, config, b_.units) {
    const std::vector<float> values = weights_as_floats(problem, constants);
    const std::vector<float> bias = bias_as_floats(problem, constants);
    for (Index out = 0; out < conv_.out_channels; ++out) {
      const Index within = out % conv_.group_outputs();
      float* column = &weights_[tile_offset(out / conv_.group_outputs(), within / b_.planes) +
                                within % b_.planes];
      column[0] = bias[out];
      for (Index k = 0; k < conv_.terms(); ++k) {
        column[(k + 1) * b_.planes] = values[out * conv_.terms() + k];
      }
    }
  }

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      float* band = floats_of(arguments.workspace) + piece.slot * b_.scratch(conv_);
      b_.band.clear(band);
      const bool is_nchw = conv_.layout == Layout::nchw;
      const Index inner = is_nchw ? b_.tiles : divide_up(conv_.groups, b_.groups);
      for_each_stretch(piece, inner, [&](Index outer, Index first, Index last) {
        const Index row = outer % b_.bands * b_.rows;
        if (is_nchw) return write_planes(arguments, band, outer / b_.bands, row, first, last);
        for (Index i = first; i < last; ++i) {
          write_pixels(arguments, band, outer / b_.bands, row, i * b_.groups);
        }
      });
    });
    return {};
  }

 private:
  Index tile_offset(Index group, Index tile) const {
    return (group * b_.tiles + tile) * b_.planes * (conv_.terms() + 1);
  }

  // One tile of planes, from its group's channels in the band. It has no output yet.
  PlanarBand work_of(const float* channels, Index group, Index tile, Index row) const {
    const Index rows = std::min(b_.rows, conv_.output.height - row);
    return {.input = channels,
            .offsets = offsets_.data(),
            .depth = std::ssize(offsets_),
            .input_step = b_.band.row_step(),
            .weights = &weights_[tile_offset(group, tile)],
            .plane_step = rows * conv_.output.width,
            .tile_planes = b_.planes,
            .planes = std::min(b_.planes, conv_.group_outputs() - tile * b_.planes),
            .rows = rows,
            .width = conv_.output.width,
            .activation = conv_.activation};
  }

  void compute(const PlanarBand& work) const {
    if (!b_.folds) return kernel_(work);
    const Index whole = work.width - work.width % b_.lanes;
    for (Index row = 0; row < work.rows; ++row) {
      const auto fold = [&](Index x, Index vectors, Index width, Index step) {
        PlanarBand part = work;
        part.input += row * work.input_step + x;
        part.output += row * work.width + x;
        part.rows = vectors;
        part.width = width;
        part.input_step = step;
        kernel_(part);
      };
      fold(0, whole / b_.lanes, b_.lanes, b_.lanes);
      if (whole < work.width) fold(whole, 1, work.width - whole, 0);
    }
  }

  // `plane_set` counts the groups through the whole batch.
  void write_planes(const Arguments& arguments, float* band, Index plane_set, Index row,
                    Index first_tile, Index last_tile) const {
    const Index group = plane_set % conv_.groups;
    b_.band.fill(address_of(arguments.inputs[0]), plane_set / conv_.groups,
                 group * conv_.group_channels(), row, band);
    for (Index tile = first_tile; tile < last_tile; ++tile) {
      const Index plane = plane_set * conv_.group_outputs() + tile * b_.planes;
      const Index at = plane * conv_.output.area() + row * conv_.output.width;
      PlanarBand work = work_of(band, group, tile, row);
      if (conv_.dtype == DataType::f32) {
        work.output = floats_of(arguments.outputs[0]) + at;
        work.plane_step = conv_.output.area();
        compute(work);
        continue;
      }
      work.output = band + slot_floats(b_.band.elements());
      compute(work);
      moves_.narrow({{work.plane_step, 1, 1}, {work.planes, work.plane_step, conv_.output.area()}},
                    work.output,
                    address_of(arguments.outputs[0]) + at * element_bytes(conv_.dtype));
    }
  }

  void write_pixels(const Arguments& arguments, float* band, Index image, Index row,
                    Index first_group) const {
    const Index groups = std::min(b_.groups, conv_.groups - first_group);
    const Index outputs = conv_.group_outputs();
    const Index pixels = std::min(b_.rows, conv_.output.height - row) * conv_.output.width;
    float* const planes = band + slot_floats(b_.band.elements());
    b_.band.fill(address_of(arguments.inputs[0]), image, first_group * conv_.group_channels(), row,
                 band);
    for (Index i = 0; i < groups; ++i) {
      const float* channels = band + i * conv_.group_channels() * b_.band.channel_step();
      for (Index tile = 0; tile < b_.tiles; ++tile) {
        PlanarBand work = work_of(channels, first_group + i, tile, row);
        work.output = planes + (i * outputs + tile * b_.planes) * pixels;
        compute(work);
      }
    }
    const Index pixel = image * conv_.output.area() + row * conv_.output.width;
    const Index at = pixel * conv_.out_channels + first_group * outputs;
    const Box box = conv_.out_channels == 1
                        ? Box{{pixels, 1, 1}}
                        : Box{{groups * outputs, pixels, 1}, {pixels, 1, conv_.out_channels}};
    moves_.from_floats(conv_.dtype, box, planes,
                       address_of(arguments.outputs[0]) + at * element_bytes(conv_.dtype));
  }

  Convolution conv_;
  Blocking b_;
  std::vector<Index> offsets_;
  std::vector<float> weights_;
  void (*kernel_)(const PlanarBand&);
  Moves moves_;
  Schedule schedule_;
};

Index default_planes(const Convolution& conv) {
  const Index outputs = conv.group_outputs();
  return outputs % 4 == 0 ? 4 : (outputs < 4 ? outputs : 6);
}

Work work_of(const Convolution& conv, const Blocking& b, Isa isa) {
  constexpr double kBandCall = 80;
  constexpr double kStore = 4;
  constexpr Index kFirstCacheFloats = 16 << 10;
  const Index tile_rows = planar_tile_rows(b.planes);
  const double images = 1.0 * conv.batch * conv.groups;
  const double vectors = images * b.tiles * b.planes * divide_up(conv.output.width, b.lanes) *
                         (b.folds ? conv.output.height : round_up(conv.output.height, tile_rows));
  // A tile loads a row for each product with all its planes, which one plane can't hide. The rows
  // of many channels are more streams than the cache follows.
  const bool is_planar = conv.layout == Layout::nchw;
  const double each =
      conv.is_depthwise() ? 1.5 : (is_planar && conv.group_channels() > 8 ? 1.5 : 1.1);
  const double inputs = 1.0 * element_count(conv.input_shape());
  const double outputs = 1.0 * element_count(conv.output_shape());
  const bool is_half = conv.dtype == DataType::f16;
  double moves = is_half ? copying(isa, outputs + (is_planar ? 0 : inputs)) : 0;
  if (!is_planar) {
    moves +=
        (conv.group_channels() > 128 || conv.groups > 1 ? 1 : 0.6) * inputs * conv.dilation.height +
        transposing(isa, outputs);
  } else if (conv.output.width < std::min<Index>(b.lanes, is_half ? 16 : 10)) {
    moves += copying(Isa::scalar, inputs);  // Rows too short for vectors.
  } else {
    moves += copying(isa, inputs) * (b.band.elements() > kFirstCacheFloats ? 1 + b.tiles : 1);
  }
  return {vectors * (conv.terms() * each + kStore) + moves +
          kBandCall * images * b.bands * b.tiles};
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  if (conv.terms() > kLongestDirectSum) return Space::none(kSumTooLong);
  if (conv.layout == Layout::nhwc &&
      (conv.is_depthwise() || conv.group_outputs() >= kLineChannels)) {
    return Space::none("in NHWC, needs groups of under 16 outputs that are not depthwise");
  }
  const Isa isa = device.isa();
  const auto blocking = [=](const Config& c) { return Blocking(conv, c, isa); };
  // A band should about fit the first-level cache.
  const Index row_floats =
      element_count({conv.group_channels(), conv.input.width, conv.stride.height});
  Space space;
  space.axis("tile_planes", up_to(conv.group_outputs(), {1, 2, 3, 4, 6}), default_planes(conv))
      .axis("block_rows", up_to(conv.output.height, {2, 8, 16, 32, 64}),
            std::max<Index>(5000 / row_floats, 4))
      .require("a band of the input must fit in cache",
               [=](const Config& c) { return blocking(c).band.elements() <= kMostBandFloats; })
      .require("one plane's tile has eight rows",
               [=](const Config& c) {
                 return c.number("tile_planes") > 1 ||
                        c.number("block_rows") >= std::min<Index>(conv.output.height, 8);
               })
      .footprint([=](const Config& c) {
        const Blocking b = blocking(c);
        return Footprint{4 * b.scratch(conv) * c.number("threads"), 4 * b.packed_floats(conv)};
      });
  add_estimate(space, problem, device,
               [=](const Config& c) { return work_of(conv, blocking(c), isa); });
  add_threading(space, problem, device, [=](const Config& c) { return blocking(c).units; });
  return space;
}

}  // namespace

Algorithm cpu_direct() {
  return algorithm(
      space, make_kernel<Direct, const Problem&, const Config&, CpuDevice&, const Constants&>);
}

}  // namespace hone::internal::conv
