#include "kernels/engines/copy/gpu/patches.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hone::internal::gpu {
namespace {

struct Range {
  Index first = 0;
  Index last = 0;
  Index count() const { return last - first + 1; }

  // The ranges of the quotients and of the remainders.
  Range outer(Index size) const { return {first / size, last / size}; }
  Range inner(Index size) const {
    return outer(size).count() > 1 ? Range{0, size - 1} : Range{first % size, last % size};
  }
};

struct Box {
  Range rows;
  Range columns;
};

struct Cutter {
  Plan& plan;
  const Patches& patches;
  const PatchTiling& tiling;
  const Region& source;
  const Region& target;
  Index window;  // In elements.

  // It may hold more than is read.
  Range input_of(const Box& box) const {
    const Convolution& c = patches.convolution;
    const bool is_planar = c.layout == Layout::nchw;
    const Range terms{std::min(box.columns.first, c.terms() - 1),
                      std::min(box.columns.last, c.terms() - 1)};
    const Range channels = is_planar ? terms.outer(c.kernel.area()) : terms.inner(c.channels);
    const Range taps = is_planar ? terms.inner(c.kernel.area()) : terms.outer(c.channels);
    const Range pixels = box.rows.inner(c.output.area());
    const Strides strides = Strides::input(c);
    const auto corner = [&](Index Range::* end) {
      const Index y = pixels.outer(c.output.width).*end * c.stride.height - c.pad.top +
                      taps.outer(c.kernel.width).*end * c.dilation.height;
      const Index x = pixels.inner(c.output.width).*end * c.stride.width - c.pad.left +
                      taps.inner(c.kernel.width).*end * c.dilation.width;
      const Index pixel = std::clamp<Index>(y, 0, c.input.height - 1) * c.input.width +
                          std::clamp<Index>(x, 0, c.input.width - 1);
      return box.rows.outer(c.output.area()).*end * strides.image +
             channels.*end * strides.channel + pixel * strides.pixel;
    };
    return {corner(&Range::first), corner(&Range::last)};
  }

  Range output_of(const Box& box) const {
    return {(box.rows.first - patches.first_row) * patches.columns() + box.columns.first,
            (box.rows.last - patches.first_row) * patches.columns() + box.columns.last};
  }

  double excess(const Box& box) const {
    return static_cast<double>(std::max<Index>(input_of(box).count() - window, 0) +
                               std::max<Index>(output_of(box).count() - window, 0));
  }

  static std::array<Box, 2> halves(const Box& box, Range Box::* axis) {
    const Index count = (box.*axis).count();
    std::array parts{box, box};
    (parts[1].*axis).first += count > 64 ? round_up(count / 2, 16) : count / 2;
    (parts[0].*axis).last = (parts[1].*axis).first - 1;
    return parts;
  }

  void cut(const Box& box) {
    if (excess(box) == 0) return add(box);
    const auto cost = [&](Range Box::* axis) {
      if ((box.*axis).count() == 1) return 1e300;
      const auto [a, b] = halves(box, axis);
      return excess(a) + excess(b);
    };
    for (const Box& half :
         halves(box, cost(&Box::columns) < cost(&Box::rows) ? &Box::columns : &Box::rows)) {
      cut(half);
    }
  }

  void add(const Box& box) {
    const Convolution& c = patches.convolution;
    const Strides strides = Strides::input(c);
    const Index width = std::gcd(tiling.vector, std::gcd(box.columns.first, box.columns.count()));
    const Range read = input_of(box);
    const Range written = output_of(box);
    const Index groups = divide_up(box.columns.count() / width, tiling.group_x) *
                         divide_up(box.rows.count(), tiling.group_y * tiling.tile);
    Launch& launch =
        plan.add({"kernels/engines/copy/gpu/patches.cl", groups, tiling.group_x * tiling.group_y});
    define_geometry(launch, c);
    const Index one = c.dtype == DataType::f32   ? std::bit_cast<std::int32_t>(1.0F)
                      : c.dtype == DataType::f16 ? to_half(1)
                                                 : 1;
    const bool reads_vectors = !strides.is_planar && c.channels % width == 0;
    launch.define("ELEMENT", target.element)
        .define("CHANNELS", c.channels)
        .define("COLUMNS", patches.columns())
        .define("HAS_ONES", patches.has_ones)
        .define("ONE_BITS", one)
        .define("SOURCE_IMAGE", strides.image)
        .define("SOURCE_CHANNEL", strides.channel)
        .define("SOURCE_PIXEL", strides.pixel)
        .define("GROUP_X", tiling.group_x)
        .define("GROUP_Y", tiling.group_y)
        .define("TILE", tiling.tile)
        .define("FIRST_COLUMN", box.columns.first)
        .define("BOX_COLUMNS", box.columns.count())
        .pass("FIRST_ROW", box.rows.first)
        .pass("BOX_ROWS", box.rows.count())
        .bind(Role::source, source.only(read.first, read.count()), reads_vectors ? width : 1)
        .bind(Role::target, target.part(written.first, written.count()), width);
  }
};

}  // namespace

Index Patches::widest_vector() const {
  return std::gcd(columns(), 16 / element_bytes(convolution.dtype));
}

PatchTiling PatchTiling::usual(const Patches& patches, const Limits& limits) {
  const Index vector = patches.widest_vector();
  const auto across = static_cast<Index>(std::bit_ceil<std::uint64_t>(patches.columns() / vector));
  const Index group_x =
      std::min<Index>(across, patches.convolution.layout == Layout::nchw ? 4 : 16);
  return {group_x, std::max<Index>(std::min<Index>(limits.group_size, 128) / group_x, 1), 4,
          vector};
}

void add_patches(Plan& plan, const Patches& patches, const PatchTiling& tiling,
                 const Region& source, const Region& target, const Limits& limits) {
  Cutter{plan, patches, tiling, source, target, limits.usable_window() / target.element}.cut(
      {{patches.first_row, patches.first_row + patches.rows - 1}, {0, patches.columns() - 1}});
}

}  // namespace hone::internal::gpu
