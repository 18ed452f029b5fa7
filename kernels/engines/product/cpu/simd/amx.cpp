// Every tile is 16 rows of 64 bytes. Tiles 0 to 3 hold up to 32 x 32 sums, 4 and 5 the rows, and 6
// and 7 the weights. The instructions are in assembly, so that they need no build of their own.
#include "kernels/engines/product/cpu/simd/amx.hpp"

#if defined(__x86_64__)

namespace hone::internal::cpu {
namespace {

constexpr Index kTileSide = 16;
constexpr Index kTileRowBytes = 64;

template <int kTile>
void load_tile(const void* from, Index pitch) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(pitch), "i"(kTile) : "memory");
}

template <int kTile>
void store_tile(void* to, Index pitch) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(pitch), "i"(kTile) : "memory");
}

template <int kTile>
void zero_tile() {
  asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
}

template <int kRow, int kColumn>
void add_tile_product() {
  asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0"
               :
               : "i"(2 * kRow + kColumn), "i"(4 + kRow), "i"(6 + kColumn));
}

struct LineFetcher {
  const std::uint8_t* at;
  const std::uint8_t* end;
  Index lines;  // In each step.

  void operator()() {
    for (Index i = 0; i < lines && at < end; ++i, at += 64) __builtin_prefetch(at, 0, 2);
  }
};

template <bool kIsTall, bool kIsWide>
void multiply_square(const IntegerProduct& p, Index row, Index vector, LineFetcher& fetch) {
  const Index pitch = p.a_rows[1] - p.a_rows[0];
  const Index panel = kTileSide * p.depth;
  const std::uint8_t* b = p.b + vector * panel;
  zero_tile<0>();
  if (kIsWide) zero_tile<1>();
  if (kIsTall) zero_tile<2>();
  if (kIsTall && kIsWide) zero_tile<3>();
  for (const auto [offset, length] : p.segments) {
    const std::uint8_t* a = p.a + p.a_rows[row] + offset;
    for (const std::uint8_t* const end = a + length; a < end; a += kTileRowBytes) {
      load_tile<4>(a, pitch);
      load_tile<6>(b, kTileRowBytes);
      add_tile_product<0, 0>();
      if (kIsWide) load_tile<7>(b + panel, kTileRowBytes);
      if (kIsWide) add_tile_product<0, 1>();
      if (kIsTall) load_tile<5>(a + kTileSide * pitch, pitch);
      if (kIsTall) add_tile_product<1, 0>();
      if (kIsTall && kIsWide) add_tile_product<1, 1>();
      b += kTileSide * kTileRowBytes;
      fetch();
    }
  }
  const Index width = p.vectors * kTileSide;
  std::int32_t* const to = p.sums + row * width + vector * kTileSide;
  store_tile<0>(to, 4 * width);
  if (kIsWide) store_tile<1>(to + kTileSide, 4 * width);
  if (kIsTall) store_tile<2>(to + kTileSide * width, 4 * width);
  if (kIsTall && kIsWide) store_tile<3>(to + kTileSide * (width + 1), 4 * width);
}

}  // namespace

void configure_tiles() {
  struct alignas(64) Configuration {
    std::uint8_t palette = 1;
    std::uint8_t reserved[15] = {};
    std::uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
    std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
  };
  static constexpr Configuration kConfiguration;
  asm volatile("ldtilecfg %0" : : "m"(kConfiguration));
}

void release_tiles() { asm volatile("tilerelease"); }

void multiply_in_tiles(const IntegerProduct& p) {
  constexpr Index kMostLines = 16;
  const Index steps =
      divide_up(p.rows, 2 * kTileSide) * divide_up(p.vectors, 2) * p.depth / kTileRowBytes;
  const Index lines = divide_up(std::ssize(p.next), 64 * std::max<Index>(steps, 1));
  LineFetcher fetch{p.next.data(), p.next.data() + p.next.size(), std::min(lines, kMostLines)};
  for (Index row = 0; row < p.rows; row += 2 * kTileSide) {
    for (Index vector = 0; vector < p.vectors; vector += 2) {
      const bool is_wide = vector + 1 < p.vectors;
      if (row + kTileSide < p.rows) {
        (is_wide ? multiply_square<true, true> : multiply_square<true, false>)(p, row, vector,
                                                                               fetch);
      } else {
        (is_wide ? multiply_square<false, true> : multiply_square<false, false>)(p, row, vector,
                                                                                 fetch);
      }
    }
  }
}

}  // namespace hone::internal::cpu

#endif
