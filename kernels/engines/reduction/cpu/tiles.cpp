#include "kernels/engines/reduction/cpu/tiles.hpp"

#include <array>
#include <cstring>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/reduction/cpu/state.hpp"
#include "kernels/engines/reduction/cpu/tiling.hpp"

namespace hone::internal::cpu {
namespace {

using Kind = Reduction::Kind;
using Along = Sweeps::Affine::Along;

// The weights of fewer channels are repeated, so that a sweep over NHWC has whole vectors.
constexpr Index kLeastWeights = 256;

struct Tiled : Tiling {
  Tiled(const Reduction& reduction, Isa isa, const Config& config)
      : Tiling(reduction, isa, config.number("block"), config.number("parts")), r(reduction) {}

  // The workspace has a widened tile for each thread, and then the state of each part of each line.
  Index slot() const { return r.dtype == DataType::f16 ? slot_floats(tile_floats()) : 0; }
  Index state_bytes() const {
    return parts > 1 ? parts * r.view.lines() * Index{sizeof(LineState)} : 0;
  }

  Reduction r;
};

class Tiles final : public Kernel, Tiled {
 public:
  Tiles(const Problem& problem, const Config& config, CpuDevice& device)
      : Tiled(Reduction::of(problem), device.isa(), config),
        sweeps_(sweeps_for(device.isa(), along_rows)),
        moves_(moves_for(device.isa())),
        line_length_(r.view.length()),
        states_at_(4 * slot() * config.number("threads")),
        schedule_(device, config, units()) {}

  Status pack(const Problem& problem, const Constants& constants) {
    const Index count = problem.constants()[0].elements();
    turn_ = r.channel_stride == 1 ? round_up(kLeastWeights, count) : count;
    for (const int which : {0, 1}) {
      const std::vector<float> given = in_line_order(problem, as_floats(problem, constants, which));
      HONE_ASSIGN(factors_[which], HostBuffer::allocate(4 * turn_));
      for (Index i = 0; i < turn_; i += count)
        std::ranges::copy(given, factors_[which]->floats() + i);
    }
    return {};
  }

  Status run(const Arguments& arguments) override {
    const auto each_unit = [&](bool is_first_round, Piece piece) {
      Job job;
      job.input = address_of(arguments.inputs[0]);
      job.output = address_of(arguments.outputs[0]);
      job.wide = floats_of(arguments.workspace) + piece.slot * slot();
      job.shared = address_of(arguments.workspace) + states_at_;
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        // A thread takes the same part of every block, which is one stretch of memory.
        job.part = unit / (units() / parts);
        job.block = block_at(unit % (units() / parts));
        is_first_round ? begin(job) : resume(job);
      }
    };
    schedule_.run([&](Piece piece) { each_unit(true, piece); });
    if (parts > 1 && r.maps()) schedule_.run([&](Piece piece) { each_unit(false, piece); });
    if (parts > 1 && !r.maps()) each_unit(false, {0, units() / parts});
    return {};
  }

 private:
  // One part of one block, and a thread's memory for it.
  struct Job {
    const std::byte* input;
    std::byte* output;
    float* wide;
    std::byte* shared;
    Block block;
    Index part;

    // For each row or column of a tile.
    alignas(kCacheLine) std::array<float, kWidestTile> pivot;
    std::array<float, kWidestTile> mean;
    std::array<float, kWidestTile> total;
    std::array<double, kWidestTile> running;

    std::array<LineState, kWidestTile> states;
  };

  Index first_tile(Index part) const { return tiles * part / parts; }
  bool is_half() const { return r.dtype == DataType::f16; }

  std::byte* shared_state(const Job& job, Index part) const {
    return job.shared + (job.block.first * parts + part * job.block.lines) * sizeof(LineState);
  }

  void begin(Job& job) const {
    const bool is_whole = tiles * bundle == 1 && is_float(r.dtype);
    if (is_whole && r.maps() && r.kind != Kind::cumsum) return map_whole(job);
    if (is_whole && !r.maps() && !r.gives_places() && !is_half()) return fold_whole(job);
    // No part of a cumsum needs the last one's state.
    if (r.kind != Kind::cumsum || job.part + 1 < parts) fold_part(job);
    if (parts == 1) return finish(job);
    std::memcpy(shared_state(job, job.part), job.states.data(),
                job.block.lines * sizeof(LineState));
  }

  void resume(Job& job) const {
    for (Index part = 0; part < (r.kind == Kind::cumsum ? job.part : parts); ++part) {
      for (Index line = 0; line < job.block.lines; ++line) {
        LineState state;
        std::memcpy(&state, shared_state(job, part) + line * sizeof(state), sizeof(state));
        take(job.states[line], state, part == 0);
      }
    }
    finish(job);
  }

  void take(LineState& state, const LineState& later, bool is_first) const {
    if (is_first) {
      state = later;
    } else {
      merge(r, state, later);
    }
  }

  Sheet read(const Job& job, const Tile& tile) const {
    if (!is_half()) {
      return {reinterpret_cast<const float*>(job.input) + tile.offset, tile.rows, tile.columns,
              pitch};
    }
    moves_.widen({{tile.columns, 1, 1}, {tile.rows, pitch, tile.columns}},
                 job.input + 2 * tile.offset, job.wide);
    return {job.wide, tile.rows, tile.columns, tile.columns};
  }

  // Where the output of a tile is made. `write` then puts it in its place.
  float* target(const Job& job, const Tile& tile) const {
    return is_half() ? job.wide : reinterpret_cast<float*>(job.output) + tile.offset;
  }

  void write(const Job& job, const Tile& tile) const {
    if (!is_half()) return;
    moves_.narrow({{tile.columns, 1, 1}, {tile.rows, tile.columns, pitch}}, job.wide,
                  job.output + 2 * tile.offset);
  }

  Sweeps::Fold plain_fold() const {
    if (r.seeks_extreme()) return r.seeks_least() ? sweeps_.least : sweeps_.largest;
    return r.kind == Kind::product ? sweeps_.product : sweeps_.sum;
  }

  void fold_whole(Job& job) const {
    plain_fold()(read(job, tile_at(job.block, 0)), {r.kind == Kind::mean ? 1.0F / length : 1},
                 reinterpret_cast<float*>(job.output) + job.block.first);
  }

  // Fills the job's arrays so that a line's value is pivot + mean. A variance is taken about the
  // mean, and the mean about the first element, so that a large offset costs no precision.
  void summarise(Job& job, const Sheet& sheet, float* kept) const {
    const Index count = along_rows ? sheet.rows : sheet.columns;
    float* const pivot = job.pivot.data();
    std::fill_n(job.mean.data(), count, 0.0F);
    if (r.has_weights()) {
      const bool centres = r.kind == Kind::normalise;
      const Index step = along_rows ? sheet.pitch : 1;
      for (Index i = 0; i < count; ++i) pivot[i] = centres ? sheet.data[i * step] : 0;
      const float share = 1.0F / (along_rows ? sheet.columns : sheet.rows);
      if (centres) sweeps_.deviations(sheet, {share, pivot}, job.mean.data());
      sweeps_.squares(sheet, {1, pivot, job.mean.data()}, job.total.data());
    } else if (r.kind == Kind::softmax || r.kind == Kind::log_softmax) {
      sweeps_.peak(sheet, {}, pivot);
      sweeps_.exponentials(sheet, {.pivot = pivot, .kept = kept}, job.total.data());
    } else {
      plain_fold()(sheet, {}, pivot);
      std::fill_n(job.total.data(), count, 0.0F);
      if (!r.gives_places()) return;
      sweeps_.places(sheet, {r.takes_last ? 1.0F : -1.0F, pivot}, job.total.data());
    }
  }

  // Calls `body(line, place in the tile's line, offset, value)` for each element of integers.
  template <typename Body>
  void each_integer(const Job& job, const Tile& tile, const Body& body) const {
    for (Index row = 0; row < tile.rows; ++row) {
      for (Index column = 0; column < tile.columns; ++column) {
        const Index at = tile.offset + row * pitch + column;
        std::int32_t value = 0;
        if (r.dtype == DataType::i32) {
          std::memcpy(&value, job.input + 4 * at, 4);
        } else {
          value = std::to_integer<int>(job.input[at]);
          if (r.dtype == DataType::i8 && value > INT8_MAX) value -= 256;
        }
        body(along_rows ? row : column / bundle, along_rows ? column : row + column % bundle, at,
             value);
      }
    }
  }

  void fold_part(Job& job) const {
    for (Index index = first_tile(job.part); index < first_tile(job.part + 1); ++index) {
      const Tile tile = tile_at(job.block, index);
      const bool is_first = index == first_tile(job.part);
      if (!is_float(r.dtype)) {
        each_integer(job, tile, [&](Index line, Index place, Index, std::int32_t value) {
          const Index whole = r.gives_places() ? tile.first + place : value;
          take(job.states[line], {1.0 * value, 0, whole}, is_first && place == 0);
        });
        continue;
      }
      summarise(job, read(job, tile), nullptr);
      for (Index line = 0, i = 0; line < job.block.lines; ++line) {
        for (Index k = 0; k < bundle; ++k, ++i) {
          const Index whole = r.gives_places()
                                  ? tile.first + static_cast<Index>(std::abs(job.total[i]))
                                  : tile.length;
          take(job.states[line], {double{job.pivot[i]} + job.mean[i], job.total[i], whole},
               is_first && k == 0);
        }
      }
    }
  }

  void finish(Job& job) const {
    if (!r.maps()) return write_folded(job);
    for (Index line = 0, i = 0; line < job.block.lines; ++line) {
      LineState& state = job.states[line];
      if (r.kind == Kind::cumsum && job.part == 0) state = {};
      for (Index k = 0; k < bundle; ++k, ++i) {
        job.running[i] = state.value;
        job.pivot[i] = static_cast<float>(state.value);
        job.mean[i] = static_cast<float>(state.value - job.pivot[i]);
        job.total[i] = static_cast<float>(state.total);
      }
    }
    if (r.kind != Kind::cumsum) settle(job);
    for (Index index = first_tile(job.part); index < first_tile(job.part + 1); ++index) {
      const Tile tile = tile_at(job.block, index);
      if (is_float(r.dtype)) {
        map(job, tile, read(job, tile), false);
        continue;
      }
      each_integer(job, tile, [&](Index line, Index, Index at, std::int32_t value) {
        const auto sum = static_cast<std::int32_t>(job.states[line].whole += value);
        std::memcpy(job.output + 4 * at, &sum, 4);
      });
    }
  }

  void write_folded(const Job& job) const {
    const Index divisor = r.kind == Kind::mean ? line_length_ : 1;
    for (Index line = 0; line < job.block.lines; ++line) {
      const auto put = [&](auto value) {
        std::memcpy(job.output + (job.block.first + line) * sizeof(value), &value, sizeof(value));
      };
      const LineState& state = job.states[line];
      if (r.gives_places() || r.dtype == DataType::i32) {
        put(static_cast<std::int32_t>(state.whole / divisor));
      } else if (is_float(r.dtype)) {
        const auto value = static_cast<float>(state.value / divisor);
        is_half() ? put(to_half(value)) : put(value);
      } else {
        const Index whole = state.whole / divisor;
        put(static_cast<std::uint8_t>(r.dtype == DataType::boolean ? whole != 0 : whole));
      }
    }
  }

  void map_whole(Job& job) const {
    const Tile tile = tile_at(job.block, 0);
    const Sheet sheet = read(job, tile);
    summarise(job, sheet, r.kind == Kind::softmax ? target(job, tile) : nullptr);
    settle(job);
    map(job, tile, sheet, true);
  }

  // Turns each total into a scale.
  void settle(Job& job) const {
    const Index count = job.block.lines * bundle;
    for (Index i = 0; r.kind == Kind::log_softmax && i < count; ++i) {
      job.mean[i] = std::log(std::exchange(job.total[i], 1.0F));
    }
    sweeps_.invert(job.total.data(), count, r.has_weights() ? 1.0F / line_length_ : 0, r.epsilon);
  }

  void map(Job& job, const Tile& tile, const Sheet& sheet, bool has_exponentials) const {
    float* const to = target(job, tile);
    const Sheet made{to, sheet.rows, sheet.columns, sheet.pitch};
    Sweeps::Affine terms{job.pivot.data(), job.mean.data(), job.total.data()};
    if (r.kind == Kind::cumsum) {
      sweeps_.accumulate(sheet, job.running.data(), to);
    } else if (r.kind == Kind::softmax) {
      if (!has_exponentials) {
        sweeps_.exponentials(sheet, {.pivot = terms.pivot, .kept = to}, job.mean.data());
      }
      sweeps_.affine(made, {.scale = terms.scale}, to);
    } else if (r.channels > 0 && along_rows) {
      weigh_channels(tile, sheet, terms, to);
    } else {
      if (r.has_weights()) {
        const Index first = r.channels > 0 ? tile.offset % r.channels : tile.first;
        terms.weights = factors_[0]->floats() + first;
        terms.bias = factors_[1]->floats() + first;
        terms.weighs = along_rows || r.channels > 0 ? Along::columns : Along::rows;
      }
      sweeps_.affine(sheet, terms, to);
    }
    if (r.activation.kind != Activation::Kind::none) {
      sweeps_.activate(to, made.pitch, made.rows, made.columns, r.activation);
    }
    write(job, tile);
  }

  // In stretches of a row that lie within one channel, or in NHWC within one turn of the weights.
  void weigh_channels(const Tile& tile, const Sheet& sheet, const Sweeps::Affine& terms,
                      float* to) const {
    const bool is_planar = r.channel_stride > 1;
    const Index period = is_planar ? r.channel_stride : turn_;
    for (Index row = 0; row < sheet.rows; ++row) {
      for (Index done = 0, count = 0; done < sheet.columns; done += count) {
        const Index offset = tile.offset + row * pitch + done;
        const Index weight = offset / r.channel_stride % turn_;
        const Index at = row * sheet.pitch + done;
        count = std::min(period - offset % period, sheet.columns - done);
        sweeps_.affine(
            {sheet.data + at, 1, count},
            {terms.pivot + row, terms.mean + row, terms.scale + row, factors_[0]->floats() + weight,
             factors_[1]->floats() + weight, is_planar ? Along::rows : Along::columns},
            to + at);
      }
    }
  }

  Sweeps sweeps_;
  Moves moves_;
  Index line_length_;
  Index states_at_;
  std::array<std::unique_ptr<HostBuffer>, 2> factors_;  // The weights and the bias.
  Index turn_ = 0;                                      // How many of each.
  Schedule schedule_;
};

Space tiles_space(const Problem& problem, const CpuDevice& device) {
  if (problem.attributes().declares("kernel") && !problem.attributes().is_default("kernel")) {
    return Space::none("needs a global pool");
  }
  const Reduction r = Reduction::of(problem);
  const TilePlane plane(r);
  const Isa isa = device.isa();
  const Index threads = default_threads(problem, device);
  const auto tiled = [=](const Config& c) { return Tiled(r, isa, c); };

  const Index block = plane.best_width(r.maps(), threads);
  const Index blocks = Tiling(r, isa, block, 1).units();
  const bool is_uneven = blocks < 2 * threads && blocks % threads != 0 && r.view.length() >= 256;
  std::vector<Index> widths{1, 2, 4, 8, 16, 32, 64, 128, 256, kWidestTile};
  std::erase_if(widths, [&](Index each) {
    return each < (plane.along_rows ? 1 : std::max<Index>(plane.bundle, 16));
  });
  std::vector<Value> splits{1};
  for (Index parts = 2; parts < 4 * device.info().threads; parts *= 2) splits.emplace_back(parts);

  Space space;
  space.axis("block", up_to(plane.lines * plane.bundle, widths), block)
      .launch_axis("parts", splits, is_uneven ? threads : 1)
      .require("a line is too short for so many parts",
               [=](const Config& c) {
                 const Index parts = c.number("parts");
                 return parts == 1 || (r.view.length() >= 16 * parts && tiled(c).parts == parts);
               })
      .require("only a few lines need parts",
               [=](const Config& c) { return tiled(c).state_bytes() <= 1 << 20; })
      .footprint([=, weights = Problem::bytes_of(problem.constants())](const Config& c) {
        const Tiled t = tiled(c);
        return Footprint{4 * t.slot() * c.number("threads") + t.state_bytes(),
                         weights * 4 / element_bytes(r.dtype)};
      });
  add_estimate(space, problem, device, [=](const Config& c) {
    const Tiled t = tiled(c);
    const Tiling::Tile tile = t.tile_at(t.block_at(0), 0);
    // Widening a tile of columns is a copy from as many streams as it has rows.
    const double widening = r.dtype == DataType::f16 && !t.along_rows ? 4 : 0;
    const double sweeps = widening + (r.maps() ? 8 : 1);
    const double each = 40 + sweeps * tile.rows * divide_up(tile.columns, lanes_of(isa)) +
                        t.block * t.bundle * ((t.along_rows ? 8 : 0) + (t.tiles > 1 ? 10 : 0));
    return Work{each * t.tiles * t.units() / t.parts, 0, t.parts > 1 && r.maps() ? 2 : 1};
  });
  add_threading(space, problem, device, [=](const Config& c) { return tiled(c).units(); });
  return space;
}

}  // namespace

Algorithm reduction_algorithm() {
  return algorithm(tiles_space,
                   [](const Problem& problem, const Config& config, CpuDevice& device,
                      const Constants& constants) -> KernelResult {
                     auto kernel = std::make_unique<Tiles>(problem, config, device);
                     if (!problem.constants().empty()) HONE_TRY(kernel->pack(problem, constants));
                     return std::unique_ptr<Kernel>(std::move(kernel));
                   });
}

}  // namespace hone::internal::cpu
