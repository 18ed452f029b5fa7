#include "kernels/engines/copy/cpu/boxes.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/copy/cpu/streamed.hpp"

namespace hone::internal::cpu {
namespace {

using Dimension = StridedCopy::Dimension;

constexpr Index kMostStreamedBlock = 16384;
constexpr std::size_t kMostLoops = std::size_t{2} * kMaxRank;

// One copy's dimensions: a box's columns, rows and layers, then the rest from the inside out.
std::vector<Dimension> box_first(const StridedCopy& copy, bool in_input_order = false) {
  std::vector<Dimension> loops = copy.merged().dimensions;
  std::ranges::reverse(loops);
  if (in_input_order && loops[0].source_stride == 1) {
    std::ranges::stable_sort(loops.begin() + 1, loops.end(), {}, &Dimension::source_stride);
  }
  const auto contiguous = std::ranges::find(loops, 1, &Dimension::source_stride);
  // Where both contiguous dimensions are too short for a vector, elements go one at a time, and
  // are best written in order.
  if (contiguous != loops.end() && contiguous - loops.begin() > 1 &&
      std::max(contiguous->size, loops[0].size) >= 4) {
    std::rotate(loops.begin() + 1, contiguous, contiguous + 1);
  }
  if (loops.size() < 3) loops.resize(3);
  return loops;
}

bool is_transpose(const std::vector<Dimension>& loops) {
  return loops[0].source_stride > 1 && loops[1].source_stride == 1 && loops[0].size > 4 &&
         loops[1].size > 4;
}

// Whether a row of the input is dealt out to a few of the output, or in runs to two. Such a
// row is best read once.
bool deals_rows(const std::vector<Dimension>& loops) {
  if (loops[0].source_stride == 1) {
    return loops[2].source_stride == loops[0].size && loops[2].size == 2 && loops[1].size > 4;
  }
  return loops[1].source_stride == 1 && loops[1].size <= 4 && loops[0].size > 4;
}

// A copy cut into boxes, which are numbered in the order of the output.
class Boxes {
 public:
  Boxes(const StridedCopy& copy, const Config& config, Index element_size)
      : input_(copy.input),
        fill_(copy.fill),
        source_(copy.source_offset),
        target_(copy.target_offset) {
    const bool in_input_order = config.word("order") == "input";
    const std::vector<Dimension> dimensions = box_first(copy, in_input_order);
    box_ = {dimensions[0], dimensions[1], dimensions[2]};
    const Index tile = config.find("tile") != nullptr ? config.number("tile") : 64;
    Index room = config.number("block") / element_size;
    const Index pieces = config.number("threads") * config.number("grain");
    Index outside = copy.elements();
    for (int i = 0; const Dimension& dimension : dimensions) {
      Index most = i < 3 ? std::max<Index>(room, 1) : 1;
      if (i == 0 && box_.columns.source_stride > 1 && box_.rows.source_stride == 1) {
        most = std::max<Index>(room / std::min(box_.rows.size, tile), 16);
      }
      if (i == 1 && is_transpose(dimensions)) most = std::min(most, tile);
      // Threads that have few boxes should have as many as each other.
      const Index cuts = divide_up(dimension.size, most);
      outside /= dimension.size;
      const bool is_last_cut = cuts > 1 && count_ * outside == 1;
      Index step = divide_up(dimension.size, is_last_cut ? round_up(cuts, pieces) : cuts);
      if (step > 16 && (i == 0 || dimension.source_stride == 1))
        step = std::min({round_up(step, 16), most, dimension.size});
      room /= step;
      const Index count = divide_up(dimension.size, step);
      if (i < 3) (box_.*kSides[i]).size = step;
      if (count > 1) {
        loops_.push_back({count, step * dimension.source_stride, step * dimension.target_stride,
                          i < 3 ? i : -1, dimension.size - (count - 1) * step});
      }
      count_ *= count;
      ++i;
    }
    const auto stride = in_input_order ? &Loop::source_step : &Loop::target_step;
    std::ranges::stable_sort(loops_, {}, stride);
  }

  // A fill is a copy of its one element.
  const std::byte* source(const Arguments& arguments) const {
    return input_ == StridedCopy::kFill ? reinterpret_cast<const std::byte*>(&fill_)
                                        : address_of(arguments.inputs[input_]);
  }

  Index count() const { return count_; }
  const Box& largest() const { return box_; }

  // Calls `move(box, source offset, target offset)`.
  template <typename Move>
  void for_each(Index first, Index last, const Move& move) const {
    std::array<Index, kMostLoops> at{};
    for (Index i = 0, rest = first; rest > 0; rest /= loops_[i++].count) {
      at[i] = rest % loops_[i].count;
    }
    for (Index n = first; n < last; ++n) {
      Box box = box_;
      Index source = source_;
      Index target = target_;
      bool carry = true;
      for (std::size_t i = 0; i < loops_.size(); ++i) {
        const Loop& loop = loops_[i];
        source += at[i] * loop.source_step;
        target += at[i] * loop.target_step;
        const bool at_end = at[i] == loop.count - 1;
        if (at_end && loop.side >= 0) (box.*kSides[loop.side]).size = loop.last_size;
        if (carry) at[i] = at_end ? 0 : at[i] + 1;
        carry = carry && at_end;
      }
      move(box, source, target);
    }
  }

 private:
  static constexpr std::array kSides{&Box::columns, &Box::rows, &Box::layers};

  struct Loop {
    Index count;
    Index source_step;
    Index target_step;
    int side;  // Of the box that this loop steps along, or -1.
    Index last_size;
  };

  int input_;
  std::uint32_t fill_;
  Index source_;
  Index target_;
  Box box_;
  std::vector<Loop> loops_;
  Index count_ = 1;
};

// Into how many shares copies of so many boxes are cut. Every share visits every copy, so one large
// copy among small ones gets only enough for the threads.
Index share_count(Index boxes, Index copies, Index largest) {
  return std::max(divide_up(boxes, copies), std::min<Index>(largest / 2, 64));
}

// The size of the outermost dimension, if every copy has the same.
Index shared_batch(const std::vector<StridedCopy>& copies) {
  const Dimension first = copies[0].dimensions[0];
  const bool shared = std::ranges::all_of(
      copies, [&](const StridedCopy& copy) { return copy.dimensions[0].size == first.size; });
  return shared ? first.size : 1;
}

class Copy final : public Kernel {
 public:
  Copy(const Problem& problem, const Config& config, CpuDevice& device)
      : size_(element_bytes(problem.dtype())),
        streams_(config.number("stream") != 0),
        moves_(moves_for(device.isa())),
        units_(cut(problem.op().copies(problem), config)),
        schedule_(device, config, units_) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        for (std::size_t i = 0; i < parts_.size(); ++i) {
          const Index boxes = parts_[i].count();
          if (images_.empty()) {
            move(parts_[i], boxes * unit / units_, boxes * (unit + 1) / units_, arguments, 0, 0);
          } else {
            move(parts_[i], 0, boxes, arguments, unit * images_[i].source_stride,
                 unit * images_[i].target_stride);
          }
        }
      }
      if (streams_) moves_.fence();
    });
    return {};
  }

 private:
  // Gives the size of the window. A unit is an image, or else an equal share of every copy, so that
  // copies which alternate in the output write each cache line while it is still at hand.
  Index cut(std::vector<StridedCopy> copies, const Config& config) {
    const bool by_batch = config.word("split") == "batch";
    Index boxes = 0;
    Index largest = 0;
    for (StridedCopy& copy : copies) {
      if (by_batch) images_.push_back(std::exchange(copy.dimensions[0], {}));
      boxes += parts_.emplace_back(copy, config, size_).count();
      largest = std::max(largest, parts_.back().count());
    }
    return by_batch ? images_[0].size : share_count(boxes, std::ssize(copies), largest);
  }

  void move(const Boxes& part, Index first, Index last, const Arguments& arguments,
            Index source_offset, Index target_offset) const {
    std::byte* const output = address_of(arguments.outputs[0]) + target_offset * size_;
    const std::byte* const input = part.source(arguments) + source_offset * size_;
    part.for_each(first, last, [&](const Box& box, Index source, Index target) {
      if (streams_ && box.columns.target_stride == 1) {
        stream(box, input + source * size_, output + target * size_);
      } else {
        moves_.copy(size_, box, input + source * size_, output + target * size_);
      }
    });
  }

  // Streams the longest runs that the box makes in the output, putting them together first unless
  // they are runs of the input too.
  void stream(const Box& box, const std::byte* from, std::byte* to) const {
    if (moves_.stream_regrouped(size_, box, from, to)) return;
    alignas(kCacheLine) std::array<std::byte, kMostStreamedBlock> dense;
    auto [run, rows, layers] = box;
    if (run.source_stride != 1 || run.size * size_ < 4 * kCacheLine) {
      const Box packed{run,
                       {rows.size, rows.source_stride, run.size},
                       {layers.size, layers.source_stride, run.size * rows.size}};
      moves_.copy(size_, packed, from, dense.data());
      from = dense.data();
      rows.source_stride = packed.rows.target_stride;
      layers.source_stride = packed.layers.target_stride;
      for (Dimension* outer : {&rows, &layers}) {
        if (outer->target_stride == run.size && outer->source_stride == run.size) {
          run.size *= std::exchange(outer->size, 1);
        }
      }
    }
    for (Index layer = 0; layer < layers.size; ++layer) {
      for (Index row = 0; row < rows.size; ++row) {
        moves_.stream(from + (layer * layers.source_stride + row * rows.source_stride) * size_,
                      to + (layer * layers.target_stride + row * rows.target_stride) * size_,
                      run.size * size_);
      }
    }
  }

  Index size_;
  bool streams_;
  Moves moves_;
  std::vector<Boxes> parts_;
  std::vector<Dimension> images_;  // Each part's batch, when the split is by batch.
  Index units_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const std::vector<StridedCopy> copies = problem.op().copies(problem);
  const Index bytes = problem.output().bytes();
  const Index batch = shared_batch(copies);
  const StridedCopy& largest = *std::ranges::max_element(copies, {}, &StridedCopy::elements);
  const Index largest_bytes = largest.elements() * element_bytes(problem.dtype());
  const std::vector<Dimension> loops = box_first(largest);
  Space space;
  // Tiles of whole cache lines are best taken far along the source, if its runs lie further apart.
  const bool along_source = is_transpose(loops) && device.isa() == Isa::avx512 &&
                            loops[0].source_stride > loops[1].target_stride &&
                            loops[1].target_stride % 16 == 0;
  // Each thread should get several boxes.
  const Index threads = default_threads(problem, device);
  const Index most = streams_by_default(bytes) || along_source ? kMostStreamedBlock : 65536;
  space.axis("block", up_to(bytes, {4096, kMostStreamedBlock, 65536, 262144}),
             std::min(most, bytes / (threads > 1 ? 4 * threads : 1)));
  if (is_transpose(loops)) {
    space.axis("tile", up_to(loops[1].size, {16, 32, 64, 128, 256, 1024}),
               along_source ? 1024 : 64);
  }
  if (!std::ranges::is_sorted(loops.begin(), std::ranges::find(loops, 1, &Dimension::size), {},
                              &Dimension::source_stride) &&
      bytes > 4096) {
    space.axis("order", {"output", "input"},
               deals_rows(loops) || along_source ? "input" : "output");
  }
  space.works_within();
  add_stream_axis(space, device.isa(), bytes);
  space.require("a streamed block must fit the first-level cache", [](const Config& c) {
    return c.number("stream") == 0 || c.number("block") <= kMostStreamedBlock;
  });
  space.launch_axis("split",
                    batch > 1 ? std::vector<Value>{"rows", "batch"} : std::vector<Value>{"rows"});
  // Copies that alternate in the output pass over it once each.
  const bool alternates = copies.size() > 1 && (loops[1].size > 1 || loops[0].target_stride > 1);
  const Isa isa = loops[0].target_stride > 1 ? Isa::scalar : device.isa();
  const Work work{is_transpose(loops) ? transposing(isa, bytes / 4.0) : copying(isa, bytes / 4.0),
                  alternates ? bytes / 2.0 : 0};
  add_estimate(space, problem, device, [work](const Config&) { return work; });
  add_threading(space, problem, device, [=, parts = std::ssize(copies)](const Config& c) {
    if (c.word("split") == "batch") return batch;
    const Index size = c.number("block");
    return share_count(divide_up(bytes, size), parts, divide_up(largest_bytes, size));
  });
  return space;
}

}  // namespace

Algorithm boxes_algorithm() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Copy>(problem, config, device);
      });
}

}  // namespace hone::internal::cpu
