#include "kernels/engines/product/cpu/im2col_product.hpp"

#include <algorithm>

#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/product/cpu/convolution_panels.hpp"
#include "kernels/geometry/patches.hpp"

namespace hone::internal::cpu {
namespace {

// The most output channels that one packing of a strip serves.
constexpr Index kMostChannels = 1536;  // A multiple of every tile width.

// Rows of weights for each pass along a strip, in NCHW: their outputs are that many streams.
constexpr Index kPassTiles = 8;

struct Blocking {
  Blocking(const Convolution& conv, const Config& config)
      : planar(conv.layout == Layout::nchw),
        tile(Tile::of(config)),
        tile_pixels(planar ? tile.columns : tile.rows),
        tile_channels(planar ? tile.rows : tile.columns),
        pixel_tiles(divide_up(conv.output.area(), tile_pixels)),
        strips(divide_up(pixel_tiles, config.number("block_tiles"))),
        pixels(divide_up(pixel_tiles, strips) * tile_pixels),
        depth(divide_up(conv.terms(), divide_up(conv.terms(), config.number("block_depth")))),
        channel_tiles(divide_up(conv.group_outputs(), tile_channels)),
        all_strips(conv.batch * conv.groups * strips),
        // An odd number of cache lines, so that a panel's rows spread over the cache's sets.
        patch_pitch(planar ? (divide_up(pixels, 16) | 1) * 16 : depth),
        sum_channels(std::min(channel_tiles * tile_channels, kMostChannels)),
        patch_floats(slot_floats(patch_pitch * (planar ? depth : pixels))),
        scratch(patch_floats +
                (conv.dtype == DataType::f16 ? slot_floats(pixels * sum_channels) : 0)) {}

  bool planar;
  Tile tile;
  Index tile_pixels;
  Index tile_channels;
  Index pixel_tiles;
  Index strips;  // In each image.
  Index pixels;  // In the longest strip.
  Index depth;
  Index channel_tiles;
  Index all_strips;
  Index patch_pitch;
  Index sum_channels;
  Index patch_floats;
  Index scratch;  // The patches, and for f16 the sums.
};

// In NCHW: for each group, the bias, and then each block of depth as rows of weights.
Index planar_floats(const Convolution& conv, const Blocking& b) {
  return conv.groups * conv.group_outputs() * (1 + round_up(conv.terms(), b.depth));
}

std::vector<float> pack_rows(const Problem& problem, const Convolution& conv, const Blocking& b,
                             const Constants& constants) {
  const std::vector<float> values = weights_as_floats(problem, constants);
  const std::vector<float> bias = bias_as_floats(problem, constants);
  std::vector<float> packed(planar_floats(conv, b));
  const Index outputs = conv.group_outputs();
  const Index channels = conv.group_channels();
  for (Index group = 0; group < conv.groups; ++group) {
    float* to = &packed[group * std::ssize(packed) / conv.groups];
    std::copy_n(&bias[group * outputs], outputs, to);
    for (Index first = 0; first < conv.terms(); first += b.depth) {
      for (Index out = 0; out < outputs; ++out) {
        float* row = to + outputs * (1 + first) + out * b.depth;
        for_each_stretch({first, std::min(first + b.depth, conv.terms())}, channels,
                         [&](Index tap, Index begin, Index end) {
                           const float* from = &values[conv.weight_index(group, out, 0, tap)];
                           for (Index c = begin; c < end; ++c)
                             *row++ = from[c * conv.kernel.area()];
                         });
      }
    }
  }
  return packed;
}

class Im2colProduct final : public Kernel {
 public:
  Im2colProduct(const Convolution& conv, const Config& config, CpuDevice& device, Panels panels,
                std::vector<float> rows)
      : conv_(with_long_rows(conv)),
        b_(conv, config),
        by_pixels_(config.word("split") == "pixels"),
        in_place_(config.word("pack") == "no"),
        isa_(device.isa()),
        multiply_(multiply_for(device.core())),
        moves_(moves_for(isa_)),
        panels_(std::move(panels)),
        rows_(std::move(rows)),
        from_(strides_of(conv.input_shape(), conv.layout)),
        to_(strides_of(conv.output_shape(), conv.layout)),
        sum_pitch_(conv.dtype == DataType::f32 ? to_[b_.planar ? 1 : 3]
                                               : (b_.planar ? b_.pixels : b_.sum_channels)),
        a_rows_(strided_rows(b_.planar ? kPassTiles * b_.tile.rows : b_.pixels, b_.depth)),
        c_rows_(strided_rows(std::ssize(a_rows_), sum_pitch_)),
        schedule_(device, config,
                  by_pixels_ ? b_.all_strips * b_.channel_tiles : b_.channel_tiles) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      float* scratch = floats_of(arguments.workspace) + piece.slot * b_.scratch;
      const auto do_strip = [&](Index strip, Index first, Index last) {
        const Index end = std::min(last * b_.tile_channels, conv_.group_outputs());
        for (Index channel = first * b_.tile_channels; channel < end; channel += kMostChannels) {
          compute(arguments, scratch,
                  part_of(strip, channel, std::min(kMostChannels, end - channel)));
        }
      };
      if (by_pixels_) return for_each_stretch(piece, b_.channel_tiles, do_strip);
      for (Index strip = 0; strip < b_.all_strips; ++strip) do_strip(strip, piece.begin, piece.end);
    });
    return {};
  }

 private:
  // Of the output. Channels count within the group.
  struct Part {
    Index image;
    Index group;
    Index pixel;
    Index pixels;
    Index channel;
    Index channels;
  };

  Part part_of(Index strip, Index channel, Index channels) const {
    const auto edge = [&](Index i) {
      return std::min(b_.pixel_tiles * i / b_.strips * b_.tile_pixels, conv_.output.area());
    };
    const Index pixel = edge(strip % b_.strips);
    return {strip / b_.strips / conv_.groups,
            strip / b_.strips % conv_.groups,
            pixel,
            edge(strip % b_.strips + 1) - pixel,
            channel,
            channels};
  }

  void compute(const Arguments& arguments, float* patches, const Part& part) const {
    const Index size = element_bytes(conv_.dtype);
    const std::byte* input =
        address_of(arguments.inputs[0]) +
        (part.image * from_[0] + part.group * conv_.group_channels() * from_[1]) * size;
    std::byte* output =
        address_of(arguments.outputs[0]) +
        (part.image * to_[0] + (part.group * conv_.group_outputs() + part.channel) * to_[1] +
         part.pixel * to_[3]) *
            size;
    float* sums =
        conv_.dtype == DataType::f32 ? reinterpret_cast<float*>(output) : patches + b_.patch_floats;
    for (Index k = 0; k < conv_.terms(); k += b_.depth) {
      const Segment depth{0, b_.planar ? 0 : k, std::min(b_.depth, conv_.terms() - k)};
      Product product{.a_rows = a_rows_.data(),
                      .c_rows = c_rows_.data(),
                      .segments = {&depth, 1},
                      .start = Product::Start::accumulate};
      if (k == 0)
        product.start = b_.planar ? Product::Start::row_bias : Product::Start::column_bias;
      if (k + depth.length == conv_.terms()) product.activation = conv_.activation;
      if (b_.planar) {
        multiply_planar(product, input, patches, sums, part, k);
      } else {
        pack(input, patches, part.pixel, part.pixels, k, depth.length);
        multiply_pixels(product, patches, sums, part);
      }
    }
    if (conv_.dtype == DataType::f32) return;
    moves_.narrow(b_.planar ? Box{{part.pixels, 1, 1}, {part.channels, sum_pitch_, to_[1]}}
                            : Box{{part.channels, 1, 1}, {part.pixels, sum_pitch_, to_[3]}},
                  sums, output);
  }

  void pack(const std::byte* input, float* patches, Index first, Index pixels, Index k,
            Index depth) const {
    const Index pixel_step = b_.planar ? 1 : b_.patch_pitch;
    const Index depth_step = b_.planar ? b_.patch_pitch : 1;
    const Index channels = conv_.group_channels();
    for_each_stretch({k, k + depth}, channels, [&](Index tap, Index begin, Index end) {
      for_each_tap_stretch(
          conv_, first, first + pixels, tap, [&](Index pixel, Index count, Index at) {
            Box box{{end - begin, from_[1], depth_step},
                    {count, conv_.stride.width * from_[3], pixel_step}};
            if (b_.planar) std::swap(box.columns, box.rows);
            float* to =
                patches + (pixel - first) * pixel_step + (tap * channels + begin - k) * depth_step;
            if (at < 0) return moves_.zero(4, box, to);
            moves_.to_floats(
                conv_.dtype, box,
                input + (at * from_[3] + begin * from_[1]) * element_bytes(conv_.dtype), to);
          });
    });
  }

  void multiply_pixels(Product& product, const float* patches, float* sums,
                       const Part& part) const {
    product.a = patches;
    product.rows = part.pixels;
    for (Index channel = 0; channel < part.channels; channel += b_.tile.columns) {
      panels_.select(product, part.group, (part.channel + channel) / b_.tile.columns);
      product.c = sums + channel;
      multiply_(product, b_.tile.rows);
    }
  }

  void multiply_planar(Product& product, const std::byte* input, float* patches, float* sums,
                       const Part& part, Index k) const {
    const Index depth = product.segments[0].length;
    const Index whole = part.pixels - part.pixels % b_.tile.columns;
    const Index unpacked = in_place_ ? whole : 0;
    if (unpacked < part.pixels) {
      pack(input, patches + unpacked, part.pixel + unpacked, part.pixels - unpacked, k, depth);
    }
    if (const Index rest = part.pixels - whole; rest > 0 && rest < panel_width(isa_, rest)) {
      // Stale floats in the last vector could be denormal, and slow.
      moves_.zero(4, {{panel_width(isa_, rest) - rest, 0, 1}, {depth, 0, b_.patch_pitch}},
                  patches + part.pixels);
    }
    const Index outputs = conv_.group_outputs();
    const float* bias = &rows_[part.group * (std::ssize(rows_) / conv_.groups)];
    const Index passes = divide_up(part.channels, std::ssize(a_rows_));
    for (Index pass = 0; pass < passes; ++pass) {
      const Index row = part.channels * pass / passes;
      product.rows = part.channels * (pass + 1) / passes - row;
      product.a = bias + outputs * (1 + k) + (part.channel + row) * b_.depth;
      product.bias = bias + part.channel + row;
      for (Index pixel = 0; pixel < part.pixels; pixel += b_.tile.columns) {
        product.b = patches + pixel;
        product.b_stride = b_.patch_pitch;
        if (pixel < unpacked) {
          product.b = reinterpret_cast<const float*>(input) + k * from_[1] + part.pixel + pixel;
          product.b_stride = from_[1];
        }
        product.c = sums + row * sum_pitch_ + pixel;
        product.columns = std::min(b_.tile.columns, part.pixels - pixel);
        multiply_(product, b_.tile.rows);
      }
    }
  }

  Convolution conv_;
  Blocking b_;
  bool by_pixels_;
  bool in_place_;
  Isa isa_;
  Multiply multiply_;
  Moves moves_;
  Panels panels_;            // The weights in NHWC,
  std::vector<float> rows_;  // or in NCHW.
  Shape from_;
  Shape to_;
  Index sum_pitch_;
  std::vector<Index> a_rows_;
  std::vector<Index> c_rows_;
  Schedule schedule_;
};

Work work_of(const Convolution& conv, const Config& config, Isa isa) {
  const Blocking b(conv, config);
  const Index pixels = conv.output.area();
  const Index outputs = conv.group_outputs();
  const double step = b.planar ? step_operations(isa, outputs, pixels, b.tile)
                               : step_operations(isa, pixels, outputs, b.tile);
  const double tile_rows = b.planar ? outputs * b.pixel_tiles : pixels * b.channel_tiles;
  const Index readings = b.planar ? divide_up(pixels, 160) : b.strips;  // Of the weights.
  const double products = conv.terms() * step +
                          kRowOperations * tile_rows * divide_up(conv.terms(), b.depth) +
                          readings * copying(isa, 1.0 * conv.terms() * outputs);
  // Patches are gathered in short runs, which cost what a transpose does.
  const double patches = 1.0 * pixels * conv.terms();
  const double runs = b.planar ? (conv.is_pointwise() ? 0 : conv.output.height * conv.terms())
                               : pixels * (conv.kernel.area() + 1);
  const double packing = kRowOperations * runs +
                         (conv.is_pointwise() ? copying(isa, patches) : transposing(isa, patches));
  const double narrowing = conv.dtype == DataType::f16 ? copying(isa, 1.0 * pixels * outputs) : 0;
  return {1.0 * conv.batch * conv.groups * (products + packing + narrowing)};
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  const Isa isa = device.isa();
  const bool planar = conv.layout == Layout::nchw;
  const Index pixels = conv.output.area();
  const Index outputs = conv.group_outputs();
  Space space;
  add_tile_axis(space, isa, planar ? outputs : pixels, planar ? pixels : outputs);
  space.axis("block_tiles", {2, 4, 8, 16}, planar ? 4 : 8)
      .axis("block_depth", up_to(conv.terms(), {128, 256, 512}), 256);
  if (planar && conv.is_pointwise() && conv.dtype == DataType::f32 &&
      pixels >= Index{4} * lanes_of(isa)) {
    space.axis("pack", {"yes", "no"});
  }
  space
      .launch_axis("split", {"pixels", "channels"},
                   outputs > pixels * conv.batch ? "channels" : "pixels")
      .require("a shorter strip holds the whole image",
               [=](const Config& c) {
                 return c.number("block_tiles") == 2 ||
                        c.number("block_tiles") < 2 * Blocking(conv, c).pixel_tiles;
               })
      .require("a split by channels needs several strips and several threads",
               [=](const Config& c) {
                 return c.word("split") == "pixels" ||
                        (Blocking(conv, c).all_strips > 1 && c.number("threads") > 1);
               })
      .footprint([=](const Config& c) {
        const Blocking b(conv, c);
        return Footprint{
            4 * b.scratch * c.number("threads"),
            planar ? 4 * planar_floats(conv, b) : Panels::bytes(isa, panel_sizes(conv), b.tile)};
      });
  add_estimate(space, problem, device, [=](const Config& c) { return work_of(conv, c, isa); });
  add_threading(space, problem, device, [=](const Config& c) {
    const Blocking b(conv, c);
    return b.channel_tiles * (c.word("split") == "pixels" ? b.all_strips : 1);
  });
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  const Blocking b(conv, config);
  if (b.planar) {
    return make_kernel<Im2colProduct>(conv, config, device, Panels{},
                                      pack_rows(problem, conv, b, constants));
  }
  HONE_ASSIGN(Panels panels, pack_panels(problem, conv, constants, device, config));
  return make_kernel<Im2colProduct>(conv, config, device, std::move(panels), std::vector<float>{});
}

}  // namespace

Algorithm im2col_product_algorithm() { return algorithm(space, prepare); }

}  // namespace hone::internal::cpu
