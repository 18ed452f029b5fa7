#include "kernels/engines/pointwise/cpu/blocks.hpp"

#include <algorithm>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/pointwise/cpu/simd/conversions.hpp"
#include "kernels/engines/pointwise/cpu/simd/interpreter.hpp"
#include "kernels/geometry/broadcast.hpp"

namespace hone::internal::cpu {
namespace {

// An operand, along the output's memory. It has at least columns and rows.
struct Walk {
  DataType dtype;
  Index element;   // In bytes.
  bool is_native;  // Its type is that of the arithmetic.
  std::vector<StridedCopy::Dimension> dimensions;

  const StridedCopy::Dimension& columns() const { return dimensions.back(); }
  const StridedCopy::Dimension& rows() const { return dimensions.end()[-2]; }

  // However long a run of it is asked for, it needs no copy.
  bool is_in_place() const { return is_native && dimensions.size() == 2 && rows().size == 1; }
};

std::vector<Walk> walks_of(const Problem& problem, const Broadcast& broadcast) {
  std::vector<Walk> walks;
  for (const Operand& operand : problem.operands()) {
    std::vector dimensions = broadcast.walks[walks.size()].merged().dimensions;
    if (dimensions.size() == 1) dimensions.insert(dimensions.begin(), StridedCopy::Dimension{});
    walks.push_back({operand.dtype, element_bytes(operand.dtype),
                     operand.dtype == (broadcast.is_real ? DataType::f32 : DataType::i32),
                     std::move(dimensions)});
  }
  return walks;
}

Index copied_operands(const std::vector<Walk>& walks) {
  return std::ranges::count(walks, false, &Walk::is_in_place);
}

// A block can start anywhere in a row that repeats, so there is room for two rows more.
Index buffer_floats(const Config& config) {
  return slot_floats(3 * config.number("block") + Conversions::kOverrun);
}

Index blocks_of(const Problem& problem, const Config& config) {
  return divide_up(problem.output().elements(), config.number("block"));
}

// Gives one thread the blocks of one input.
class BlockReader {
 public:
  BlockReader() = default;
  BlockReader(const Walk& walk, bool is_real, Conversions conversions, const std::byte* tensor,
              float* buffer, Index block)
      : walk_(&walk),
        is_real_(is_real),
        conversions_(conversions),
        tensor_(tensor),
        buffer_(buffer),
        block_(block) {}

  // The numbers under `count` outputs from `first`, or the one that they share.
  const float* fetch(Index first, Index count, bool& repeats) {
    const StridedCopy::Dimension columns = walk_->columns();
    const StridedCopy::Dimension rows = walk_->rows();
    const Place at = locate(first);
    const bool in_one_row = at.column + count <= columns.size;
    repeats = in_one_row && columns.source_stride == 0;
    if (walk_->is_native && (repeats || (in_one_row && columns.source_stride == 1))) {
      return reinterpret_cast<const float*>(tensor_) + at.offset;
    }
    const Index room = (rows.size - at.row) * columns.size - at.column;
    if (rows.source_stride == 0 && rows.size > 1 && columns.size <= block_ && count <= room) {
      return repeated_row(at.offset - at.column * columns.source_stride) + at.column;
    }
    held_row_ = -1;
    gather(first, repeats ? 1 : count);
    return buffer_;
  }

 private:
  struct Place {
    Index offset = 0;
    Index column = 0;
    Index row = 0;
  };

  Place locate(Index index) const {
    Place place;
    auto rest = static_cast<std::uint32_t>(index);  // Narrow divisions are several times faster.
    for (std::size_t i = walk_->dimensions.size(), turn = 0; i-- > 0 && rest > 0; ++turn) {
      const auto size = static_cast<std::uint32_t>(walk_->dimensions[i].size);
      const Index along = rest % size;
      rest /= size;
      place.offset += along * walk_->dimensions[i].source_stride;
      if (turn < 2) (turn == 0 ? place.column : place.row) = along;
    }
    return place;
  }

  void read(Index offset, Index columns, Index rows, float* to) const {
    conversions_.read(walk_->dtype, is_real_, tensor_ + offset * walk_->element,
                      {columns, walk_->columns().source_stride},
                      {rows, walk_->rows().source_stride}, to);
  }

  // A value for each channel, in NHWC, is laid out once and serves block after block.
  const float* repeated_row(Index offset) {
    if (held_row_ == offset) return buffer_;
    const Index length = walk_->columns().size;
    read(offset, length, std::min(divide_up(block_, length) + 1, walk_->rows().size), buffer_);
    held_row_ = offset;
    return buffer_;
  }

  void gather(Index first, Index count) const {
    const Index length = walk_->columns().size;
    for (Index done = 0; done < count;) {
      const Place at = locate(first + done);
      const Index columns = std::min(length - at.column, count - done);
      const Index rows =
          columns < length ? 1 : std::min((count - done) / length, walk_->rows().size - at.row);
      read(at.offset, columns, rows, buffer_ + done);
      done += columns * rows;
    }
  }

  const Walk* walk_ = nullptr;
  bool is_real_ = true;
  Conversions conversions_{};
  const std::byte* tensor_ = nullptr;
  float* buffer_ = nullptr;
  Index block_ = 0;
  Index held_row_ = -1;  // The offset of the row that the buffer repeats.
};

class PointwiseKernel final : public Kernel {
 public:
  PointwiseKernel(const Problem& problem, const Config& config, CpuDevice& device)
      : broadcast_(Broadcast::of(problem)),
        walks_(walks_of(problem, broadcast_)),
        count_(problem.output().elements()),
        block_(config.number("block")),
        buffers_(copied_operands(walks_)),
        buffer_floats_(buffer_floats(config)),
        conversions_(conversions_for(device.isa())),
        interpreter_(interpreter_for(device.isa())),
        schedule_(device, config, blocks_of(problem, config)) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) { compute(arguments, piece); });
    return {};
  }

 private:
  void compute(const Arguments& arguments, Piece piece) const {
    const std::size_t inputs = walks_.size() - 1;
    float* buffer = floats_of(arguments.workspace) + piece.slot * buffers_ * buffer_floats_;
    std::array<BlockReader, Expression::kVariables> readers;
    for (std::size_t i = 0; i < inputs; ++i) {
      readers[i] = {walks_[i],    broadcast_.is_real,
                    conversions_, address_of(arguments.inputs[i]),
                    buffer,       block_};
      if (!walks_[i].is_in_place()) buffer += buffer_floats_;
    }
    const Walk& output = walks_.back();
    const Index end = std::min(piece.end * block_, count_);
    const Index step = buffers_ == 0 ? count_ : block_;
    for (Index at = piece.begin * block_; at < end; at += step) {
      const Index count = std::min(step, end - at);
      Variables variables;
      for (std::size_t i = 0; i < inputs; ++i) {
        variables.runs[i] = readers[i].fetch(at, count, variables.repeats[i]);
      }
      std::byte* const to = address_of(arguments.outputs[0]) + at * output.element;
      interpreter_.evaluate(broadcast_.expression.nodes(), broadcast_.is_real,
                            broadcast_.activation, variables,
                            output.is_native ? reinterpret_cast<float*>(to) : buffer, count);
      if (!output.is_native)
        conversions_.write(output.dtype, broadcast_.is_real, buffer, to, count);
    }
  }

  Broadcast broadcast_;
  std::vector<Walk> walks_;  // The inputs, then the output.
  Index count_;
  Index block_;
  Index buffers_;  // Of each thread.
  Index buffer_floats_;
  Conversions conversions_;
  Interpreter interpreter_;
  Schedule schedule_;
};

Space pointwise_space(const Problem& problem, const CpuDevice& device) {
  const Index buffers = copied_operands(walks_of(problem, Broadcast::of(problem)));
  Space space;
  space.axis("block",
             buffers > 0 ? up_to(problem.output().elements(), {256, 1024, 4096})
                         : std::vector<Value>{1024},
             1024);
  space.footprint([=](const Config& c) {
    return Footprint{4 * buffers * buffer_floats(c) * c.number("threads")};
  });
  add_threading(space, problem, device, [=](const Config& c) { return blocks_of(problem, c); });
  return space;
}

}  // namespace

Algorithm pointwise_algorithm() {
  return algorithm(pointwise_space, [](const Problem& problem, const Config& config,
                                       CpuDevice& device, const Constants&) {
    return make_kernel<PointwiseKernel>(problem, config, device);
  });
}

}  // namespace hone::internal::cpu
