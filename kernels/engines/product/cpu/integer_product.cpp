#include "kernels/engines/product/cpu/integer_product.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/engines/copy/cpu/channels_last.hpp"
#include "kernels/engines/product/cpu/integer_tiling.hpp"

namespace hone::internal::cpu {
namespace {

constexpr Index kMostStarts = 16;  // A panel of NEON.

class IntegerBlocks final : public Kernel, IntegerTiling {
 public:
  IntegerBlocks(const IntegerTiling& tiling, const Problem& problem, const Config& config,
                CpuDevice& device, const Quantisation& q)
      : IntegerTiling(tiling),
        layer_(problem, q, device, dot),
        input_bytes_(problem.input().extent()),
        schedule_(device, config, units(), [this](Index unit) {
          const Index depth = parts[unit % block_units() / panels].depth;
          return (depth + 64.0) * grid.place_of(unit / (block_units() * conv.groups)).size.area() *
                 width_of(unit % panels);
        }) {
    if (shape.element == 1 && !q.weight_zero_points.empty()) {
      weight_zero_points_.assign(q.weight_zero_points.begin(), q.weight_zero_points.end());
      weight_zero_points_.resize(conv.out_channels + lanes);
    }
    for (const Part& part : parts) {
      std::vector<ByteSegment>& own = segments_.emplace_back();
      for (const Phase::Tap& y : part.rows->taps) {
        for (std::size_t x = 0; x < part.columns->taps.size(); x += part.run) {
          own.push_back({padded.offset_of(y, part.columns->taps[x]), segment_bytes(part)});
        }
      }
    }
  }

  Status pack(std::span<const std::byte> given, const Quantisation& q, const Schedule& outputs) {
    HONE_ASSIGN(weights_, HostBuffer::allocate(weight_bytes() + 1));
    std::memset(weights_->data(), 0, weight_bytes());
    weight_sums_.resize(parts.size() * conv.out_channels + std::max(lanes, kMostStarts));
    added_weights_.resize(weight_sums_.size());
    for (Index i = 0; const Part& part : parts) {
      outputs.run([&](Piece piece) {
        for (Index output = piece.begin; output < piece.end; ++output) {
          const Index at = i * conv.out_channels + output;
          std::tie(weight_sums_[at], added_weights_[at]) =
              pack_column(given, q.weight_zero_point(output), part, output);
        }
      });
      ++i;
      if (weight_zero_points_.empty()) continue;
      for_each_weight(part, panel_of(part, conv.groups, 0), 0, lanes,
                      [](Index, Index, Index, std::uint8_t* to) { *to = 1; });
    }
    return {};
  }

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      std::uint8_t* const scratch = bytes_of(arguments.workspace) + piece.slot * slot_bytes();
      layer_.kernels().enter();
      for_each_stretch(piece, block_units(), [&](Index outer, Index first, Index last) {
        Job job{arguments, scratch, grid.place_of(outer / conv.groups), outer % conv.groups};
        take_input(job);
        for_each_stretch({first, last}, panels, [&](Index part, Index panel, Index end) {
          compute(job, part, panel, end);
        });
      });
      layer_.kernels().leave();
    });
    return {};
  }

 private:
  struct Job {
    const Arguments& arguments;
    std::uint8_t* scratch;
    PaddedBlock::Place place;
    Index group;
    const std::uint8_t* input = nullptr;
    Index step = 0;  // From pixel to pixel.
  };

  Index width_of(Index panel) const { return std::min(width, columns - panel * width); }

  std::uint8_t* panel_of(const Part& part, Index group, Index panel) const {
    return bytes_of(
        {weights_.get(), part.weights + (group * columns + panel * width) * part.depth});
  }

  // Calls `body(tap, channel, step, place)` for each weight of a column, among so many that lie
  // together.
  template <typename Body>
  void for_each_weight(const Part& part, std::uint8_t* first, Index column, Index together,
                       const Body& body) const {
    const Index channels = conv.group_channels();
    const DotShape own = shape;
    const Dot kind = dot;
    Index start = 0;
    for (const Phase::Tap& y : part.rows->taps) {
      for (Index x = 0; x < std::ssize(part.columns->taps); ++x) {
        const Index tap = y.tap * conv.kernel.width + part.columns->taps[x].tap;
        for (Index channel = 0, k = start + x % part.run * channels; channel < channels;
             ++channel, ++k) {
          body(tap, channel, k,
               first + place_in_panel(kind, own, k, column, together) * own.element);
        }
        if ((x + 1) % part.run == 0) start += segment_bytes(part) / own.element;
      }
    }
  }

  // Gives the sum of its weights, each less the zero point, and that of those of adds_weight().
  std::pair<std::int32_t, std::int32_t> pack_column(std::span<const std::byte> given,
                                                    int zero_point, const Part& part,
                                                    Index output) const {
    const Index group = output / conv.group_outputs();
    const Index column = output % conv.group_outputs();
    const Index together = dot == Dot::amx ? lanes : width_of(column / width);
    const Index within = column % width % together;
    std::uint8_t* const first = panel_of(part, group, 0) + (column - within) * part.depth;
    const std::byte* const from = &given[conv.weight_index(group, column, 0, 0)];
    std::int32_t sum = 0;
    std::int32_t added = 0;
    for_each_weight(part, first, within, together,
                    [&sum, &added, kind = dot, from, zero_point, element = shape.element,
                     step = conv.weight_index(0, 0, 1, 0)](Index tap, Index channel, Index k,
                                                           std::uint8_t* to) {
                      const std::byte weight = from[channel * step + tap];
                      pack_weight(weight, zero_point, element, to);
                      const int value = static_cast<std::int8_t>(weight) - zero_point;
                      sum += value;
                      if (adds_weight(kind, k)) added += value;
                    });
    return {sum, added};
  }

  // Whole steps and tiles may be read in place if they end within the input, as what lies past a
  // pixel has weights of zero.
  void take_input(Job& job) const {
    const std::uint8_t* const input = bytes_of(job.arguments.inputs[0]);
    const Index channel = job.group * conv.group_channels();
    const Index rows =
        dot == Dot::amx ? round_up(job.place.size.width, shape.rows) : job.place.size.width;
    const Index reach = (job.place.x + rows - 1) * conv.input_pitch() + channel + parts[0].depth;
    if (conv.is_pointwise() && layer_.flip() == 0 && shape.element == 1 && reach <= input_bytes_) {
      job.step = conv.input_pitch();
      job.input = input + job.place.x * job.step + channel;
      return;
    }
    padded.fill(job.place, input + channel, layer_.padding(job.arguments), layer_.flip(),
                layer_.kernels().copy, job.scratch + input_at());
    job.step = padded.step();
    job.input = job.scratch + input_at();
  }

  // What the input's zero point and the instruction add to a panel's sums, negated. Like those it
  // may wrap around.
  void find_starts(const Job& job, Index part, Index panel,
                   std::array<std::int32_t, kMostStarts>& starts) const {
    const Index first = part * conv.out_channels + job.group * conv.group_outputs() + panel * width;
    const std::uint32_t factor = -layer_.taken(layer_.padding(job.arguments));
    for (Index i = 0; i < kMostStarts; ++i) {
      starts[i] =
          static_cast<std::int32_t>(weight_sums_[first + i] * factor - added_weights_[first + i]);
    }
  }

  void compute(const Job& job, Index index, Index first_panel, Index end_panel) const {
    const Part& part = parts[index];
    const Size2 size{std::min(job.place.size.height, part.rows->count - job.place.y),
                     std::min(job.place.size.width, part.columns->count - job.place.x)};
    if (size.height <= 0 || size.width <= 0) return;
    const Index rows = rows_of(size);
    const Index pitch = row_pitch(size.width);
    auto* const places = reinterpret_cast<Index*>(job.scratch + places_at());
    for (Index row = 0, line = 0; row < rows; row += pitch, line += padded.row_places()) {
      for (Index x = 0, end = std::min(pitch, rows - row); x < end; ++x)
        places[row + x] = (line + x) * job.step;
    }
    places[rows] = places[rows - 1] + (dot == Dot::amx ? job.step : 0);

    IntegerProduct product{.a = job.input, .segments = segments_[index], .depth = part.depth};
    const std::uint8_t* const ones = panel_of(part, conv.groups, 0);
    for (Index panel = first_panel; panel < end_panel; ++panel) {
      const std::uint8_t* const b = panel_of(part, job.group, panel);
      const std::uint8_t* next = b + width_of(panel) * part.depth;
      const std::uint8_t* const end = next + std::min<Index>(width * part.depth, ones - next);
      const Index share = divide_up(end - next, divide_up(rows, chunk));
      std::array<std::int32_t, kMostStarts> starts;
      if (shape.takes_starts) find_starts(job, index, panel, starts);
      for (Index row = 0; row < rows; row += chunk) {
        product.a_rows = places + row;
        product.rows = std::min(chunk, rows - row);
        const auto multiply = [&](const std::uint8_t* weights, Index vectors, Index at) {
          product.b = weights;
          product.vectors = vectors;
          product.sums = reinterpret_cast<std::int32_t*>(job.scratch + at);
          layer_.kernels().multiply(product);
        };
        product.next = {};
        product.starts = nullptr;
        if (!weight_zero_points_.empty()) multiply(ones, 1, row_sums_at());
        product.next = {next, next + std::min<Index>(share, end - next)};
        next += product.next.size();
        product.starts = starts.data();
        multiply(b, width_of(panel) / lanes, 0);
        finish(job, index, panel, {row, row + product.rows}, size.width);
      }
    }
  }

  // Each stretch of the rows that lies in one row of the block.
  void finish(const Job& job, Index index, Index panel, Piece rows, Index block_width) const {
    const Phase& down = *parts[index].rows;
    const Phase& across = *parts[index].columns;
    const Index channel = job.group * conv.group_outputs() + panel * width;
    const bool has_row_sums = !weight_zero_points_.empty();
    Finishing f{.columns = std::min(width, conv.group_outputs() - panel * width),
                .weight_sums = shape.takes_starts
                                   ? nullptr
                                   : &weight_sums_[index * conv.out_channels + channel],
                .weight_zero_points = has_row_sums ? &weight_zero_points_[channel] : nullptr};
    const Index pitch = row_pitch(block_width);
    for_each_stretch(rows, pitch, [&](Index y, Index x, Index end) {
      f.rows = std::min(end, block_width) - x;
      if (f.rows <= 0) return;
      const Index row = y * pitch + x - rows.begin;
      f.sums = reinterpret_cast<std::int32_t*>(job.scratch) + row * width_of(panel);
      if (has_row_sums)
        f.row_sums = reinterpret_cast<std::int32_t*>(job.scratch + row_sums_at()) + row * lanes;
      const Index line =
          job.place.image * conv.output.height + down.output + (job.place.y + y) * down.output_step;
      const Index pixel =
          line * conv.output.width + across.output + (job.place.x + x) * across.output_step;
      layer_.finish(f, job.arguments, {pixel, across.output_step, channel});
    });
  }

  IntegerLayer layer_;
  Index input_bytes_;
  std::vector<std::int32_t> weight_zero_points_;  // Where the weights are packed with them.
  std::vector<std::int32_t> weight_sums_;         // For each part, of each output channel.
  std::vector<std::int32_t> added_weights_;       // Likewise.
  std::vector<std::vector<ByteSegment>> segments_;
  std::unique_ptr<HostBuffer> weights_;
  Schedule schedule_;
};

Space integer_product_space(const Problem& problem, const CpuDevice& device) {
  using Settings = IntegerTiling::Settings;
  const Convolution conv = IntegerTiling::convolution_of(problem);
  const Isa isa = device.isa();
  const auto tiling = [conv, isa, phases = std::make_shared<const Phases>(Phases::of(conv))](
                          const Settings& settings) {
    return IntegerTiling(conv, phases, isa, settings);
  };
  const std::vector<Dot> dots = dots_of(device, Dot::pairs);
  std::vector<Index> widths{2, 4};
  if (shape_of(isa, Dot::widening).vectors == 2) widths.pop_back();
  const std::vector<Value> vectors = up_to(divide_up(conv.group_outputs(), lanes_of(isa)), widths);
  const std::vector<Value> pixels =
      up_to(Phases::of(conv).grid().area(), {32, 64, 128, 256, 512, 1024});

  const Index threads = default_threads(problem, device);
  Settings best{};
  double least = HUGE_VAL;
  for (const Dot dot : dots) {
    for (const Value& width : vectors) {
      for (const Value& block : pixels) {
        const Settings each{dot, width.number, block.number};
        if (const double cycles = tiling(each).cycles(threads); cycles < least) {
          least = cycles;
          best = each;
        }
      }
    }
  }

  Space space;
  add_dot_axis(space, dots, best.dot);
  space.axis("vectors", vectors, best.vectors)
      .axis("block_pixels", pixels, best.block_pixels)
      .footprint([=, staged = channels_last_bytes(problem)](const Config& c) {
        const IntegerTiling t = tiling(Settings::of(c));
        return Footprint{t.slot_bytes() * c.number("threads") + staged,
                         t.weight_bytes() + 12 * conv.out_channels};
      })
      .works_within();
  add_threading(
      space, problem, device, [=](const Config& c) { return tiling(Settings::of(c)).units(); },
      grain_for(tiling(best).blocks(), threads));
  add_estimate(space, problem, device,
               [=, staging = channels_last_work(problem, isa)](const Config& c) {
                 const Index count = c.number("threads");
                 return Work{2 * count * tiling(Settings::of(c)).cycles(count)} + staging;
               });
  return space;
}

KernelResult prepare_integer_product(const Problem& problem, const Config& config,
                                     CpuDevice& device, const Constants& constants) {
  const Convolution conv = IntegerTiling::convolution_of(problem);
  const IntegerTiling tiling(conv, std::make_shared<const Phases>(Phases::of(conv)), device.isa(),
                             IntegerTiling::Settings::of(config));
  const Quantisation q = quantisation_of(problem, constants);
  auto kernel = std::make_unique<IntegerBlocks>(tiling, problem, config, device, q);
  HONE_TRY(kernel->pack(constants[kWeights], q, Schedule(device, config, conv.out_channels)));
  return in_channels_last(problem, config, device, std::move(kernel),
                          tiling.slot_bytes() * config.number("threads"));
}

}  // namespace

Algorithm integer_product_algorithm() {
  return quantised(algorithm(integer_product_space, prepare_integer_product));
}

}  // namespace hone::internal::cpu
