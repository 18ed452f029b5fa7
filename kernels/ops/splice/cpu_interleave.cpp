// Two views whose elements alternate, as after a channel shuffle. They are one box of the copy
// engine, whose columns are as far apart as the two inputs turn out to be.
#include <algorithm>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/geometry/splice.hpp"

namespace hone::internal::splice {
namespace {

using namespace cpu;

constexpr Index kUnitPairs = 512;

// `copy` is judged by the roofline, though it would store these one element at a time.
constexpr double kLead = 0.9;

Index units_of(const Problem& problem) {
  return divide_up(problem.output().elements() / 2, kUnitPairs);
}

class Interleave final : public Kernel {
 public:
  Interleave(const Problem& problem, const Config& config, CpuDevice& device)
      : copies_(Splice::of(problem)->copies()),
        pairs_(copies_[0].elements()),
        size_(element_bytes(problem.dtype())),
        moves_(moves_for(device.isa())),
        schedule_(device, config, units_of(problem)) {
    std::vector<StridedCopy::Dimension>& loops = copies_[0].dimensions;
    loops.pop_back();
    std::ranges::reverse(loops);
    if (loops.size() < 2) loops.resize(2);
  }

  Status run(const Arguments& arguments) override {
    const auto start_of = [&](int i) {
      return address_of(arguments.inputs[i]) + copies_[i].source_offset * size_;
    };
    const auto apart = static_cast<std::intptr_t>(reinterpret_cast<std::uintptr_t>(start_of(1)) -
                                                  reinterpret_cast<std::uintptr_t>(start_of(0)));
    schedule_.run([&](Piece piece) {
      const std::vector<StridedCopy::Dimension>& loops = copies_[0].dimensions;
      const Index run = loops[0].size;
      const Index end = std::min(piece.end * kUnitPairs, pairs_);
      for (Index pair = piece.begin * kUnitPairs; pair < end;) {
        Box box{{2, apart / size_, 1}, loops[0], loops[1]};
        box.rows.size = std::min(run - pair % run, end - pair);
        const Index left = loops[1].size - pair / run % loops[1].size;
        box.layers.size = box.rows.size < run ? 1 : std::min((end - pair) / run, left);
        Index offset = 0;
        for (Index rest = pair; const StridedCopy::Dimension& loop : loops) {
          offset += rest % loop.size * loop.source_stride;
          rest /= loop.size;
        }
        moves_.copy(size_, box, start_of(0) + offset * size_,
                    address_of(arguments.outputs[0]) + 2 * pair * size_);
        pair += box.rows.size * box.layers.size;
      }
    });
    return {};
  }

 private:
  std::vector<StridedCopy> copies_;  // The first has the loops over pairs, from the inside out.
  Index pairs_;
  Index size_;
  Moves moves_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Splice splice = *Splice::of(problem);
  if (splice.views.size() != 2 || splice.rank() < 2 || splice.axis != splice.rank() - 1 ||
      splice.sizes().back() != 2 || splice.views[0].strides != splice.views[1].strides ||
      splice.views[0].strides[splice.axis - 1] != 1) {
    return Space::none("needs two like views of runs, whose elements alternate");
  }
  Space configs;
  add_threading(configs, problem, device,
                [units = units_of(problem)](const Config&) { return units; });
  const Rates& rates = device.info().rates;
  const double roofline = rates.launch + problem.bytes() / rates.bytes;
  return configs.estimate([roofline](const Config&) { return kLead * roofline; });
}

}  // namespace

Algorithm cpu_interleave() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Interleave>(problem, config, device);
      });
}

}  // namespace hone::internal::splice
