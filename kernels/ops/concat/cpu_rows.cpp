// Along an inner axis, each row of the output is a run of each input, and is written whole before
// the next. Two inputs of single elements are interleaved in registers.
#include <algorithm>
#include <array>
#include <bit>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/joins.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/copy/cpu/streamed.hpp"

namespace hone::internal::concat {
namespace {

using namespace cpu;

constexpr std::size_t kMostInputs = 64;

Index rows_of(const Problem& problem) {
  const Shape& shape = problem.output().shape;
  const Index axis = problem.attributes().integer("axis");
  return problem.output().elements() / (shape[axis] * strides_of(shape, problem.layout())[axis]);
}

bool interleaves(const Problem& problem) {
  return problem.inputs().size() == 2 && problem.output().elements() == 2 * rows_of(problem);
}

class Rows final : public Kernel {
 public:
  Rows(const Problem& problem, const Config& config, CpuDevice& device, const Constants& /*none*/)
      : pitch_(problem.output().bytes() / rows_of(problem)),
        interleaves_(interleaves(problem)),
        streams_(config.number("stream") != 0),
        moves_(moves_for(device.isa())),
        join_(join_for(device.isa())),
        schedule_(device, config, rows_of(problem)) {
    for (const Operand& input : problem.inputs())
      bytes_.push_back(input.bytes() / rows_of(problem));
  }

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      std::array<JoinedRun, kMostInputs> runs;
      for (std::size_t i = 0; i < bytes_.size(); ++i) {
        runs[i] = {address_of(arguments.inputs[i]) + piece.begin * bytes_[i], bytes_[i], bytes_[i]};
      }
      std::byte* target = address_of(arguments.outputs[0]) + piece.begin * pitch_;
      const Index rows = piece.end - piece.begin;
      if (interleaves_) {
        const Index apart = std::bit_cast<std::intptr_t>(runs[1].source) -
                            std::bit_cast<std::intptr_t>(runs[0].source);
        return moves_.copy(bytes_[0], {{2, apart / bytes_[0], 1}, {rows, 1, 2}}, runs[0].source,
                           target);
      }
      join_({runs.data(), bytes_.size()}, rows, target, pitch_, streams_);
      if (streams_) moves_.fence();
    });
    return {};
  }

 private:
  Index pitch_;
  std::vector<Index> bytes_;  // Of each input's runs.
  bool interleaves_;
  bool streams_;
  Moves moves_;
  Join join_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Index rows = rows_of(problem);
  Index elements = 0;
  bool has_whole_lines = true;
  for (const Operand& input : problem.inputs()) {
    elements += input.elements();
    has_whole_lines = has_whole_lines && input.bytes() / rows % kCacheLine == 0;
  }
  if (rows == 1 || elements != problem.output().elements() ||
      problem.inputs().size() > kMostInputs) {
    return Space::none("needs an inner axis, no margins, and up to 64 inputs");
  }
  Space space;
  if (has_whole_lines) add_stream_axis(space, device.isa(), problem.output().bytes());
  const double runs = interleaves(problem) ? 0 : 1.0 * rows * std::ssize(problem.inputs());
  const double operations = copying(device.isa(), problem.output().bytes() / 4.0) + 6 * runs;
  // A thread that has a row fewer than the others waits for them.
  add_estimate(space, problem, device, [=, bytes = problem.bytes()](const Config& c) {
    return Work{operations, 1.0 * bytes * (round_up(rows, c.number("threads")) - rows) / rows};
  });
  add_threading(space, problem, device, [rows](const Config&) { return rows; });
  return space;
}

}  // namespace

Algorithm cpu_rows() {
  return algorithm(space,
                   make_kernel<Rows, const Problem&, const Config&, CpuDevice&, const Constants&>);
}

}  // namespace hone::internal::concat
