#include "kernels/engines/pointwise/cpu/byte_runs.hpp"

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/pointwise/cpu/simd/bytes.hpp"

namespace hone::internal::cpu {
namespace {

constexpr Index kUnitBytes = 256;

// A unit is a pixel where an operand lies within a wider tensor.
Index unit_bytes(const Problem& problem) {
  return problem.is_dense() ? kUnitBytes : problem.output().shape[1];
}

Index byte_units(const Problem& problem) {
  return divide_up(problem.output().elements(), unit_bytes(problem));
}

class MappedBytes final : public Kernel {
 public:
  MappedBytes(const Problem& problem, const Config& config, CpuDevice& device,
              const Constants& constants)
      : count_(problem.output().elements()),
        is_dense_(problem.is_dense()),
        runs_{.from_step = std::max(unit_bytes(problem), problem.input().within),
              .flip = flip_to_unsigned(problem.dtype()),
              .to_step = std::max(unit_bytes(problem), problem.output().within),
              .count = unit_bytes(problem)},
        epilogue_(problem, quantisation_of(problem, constants), device.info()),
        map_(map_bytes_for(device.isa())),
        schedule_(device, config, byte_units(problem)) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      ByteRuns runs = runs_;
      runs.from = bytes_of(arguments.inputs.front()) + piece.begin * runs.from_step;
      runs.residual = bytes_of(arguments.inputs.back()) + piece.begin * runs.from_step;
      runs.to = bytes_of(arguments.outputs[0]) + piece.begin * runs.to_step;
      if (is_dense_) {
        runs.count = std::min(piece.end * kUnitBytes, count_) - piece.begin * kUnitBytes;
      } else {
        runs.runs = piece.end - piece.begin;
      }
      map_(runs, epilogue_);
    });
    return {};
  }

 private:
  Index count_;
  bool is_dense_;
  ByteRuns runs_;
  ByteEpilogue epilogue_;
  MapBytes map_;
  Schedule schedule_;
};

Space byte_runs_space(const Problem& problem, const CpuDevice& device) {
  Space space;
  add_threading(space, problem, device,
                [units = byte_units(problem)](const Config&) { return units; });
  const Work work{8.0 * problem.output().elements() / lanes_of(device.isa())};
  add_estimate(space, problem, device, [work](const Config&) { return work; });
  return space.works_within();
}

}  // namespace

Algorithm byte_runs_algorithm() {
  return algorithm(
      byte_runs_space,
      make_kernel<MappedBytes, const Problem&, const Config&, CpuDevice&, const Constants&>);
}

}  // namespace hone::internal::cpu
