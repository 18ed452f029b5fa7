#include "kernels/engines/product/cpu/few_columns.hpp"

#include <algorithm>

#include "kernels/engines/product/cpu/simd/dots.hpp"
#include "kernels/engines/product/cpu/staging.hpp"

namespace hone::internal::cpu {
namespace {

constexpr Index kMostColumns = 28;
constexpr Index kLongestSum = 32768;  // Past this, a sum in one register would drift.
constexpr Index kUnitRows = 8;
constexpr Index kBlockRows = 192;  // Whole tiles of every height, whose outputs stay in cache.

Index rows_of(const Convolution& conv) { return conv.batch * conv.output.area(); }

Index step_of(const Convolution& conv, Isa isa) {
  return dot_depth(isa, conv.out_channels, conv.channels);
}

// Of the panels that hold the first `columns`.
Index packed_floats(const Convolution& conv, Index columns, Isa isa) {
  const Index lanes = lanes_of(isa);
  return (divide_up(columns, lanes) +
          divide_up(conv.channels, step_of(conv, isa)) * dot_vectors(isa, columns)) *
         lanes;
}

class FewColumns final : public NhwcKernel {
 public:
  FewColumns(const Convolution& conv, const Config& config, CpuDevice& device,
             std::unique_ptr<HostBuffer> weights)
      : rows_(rows_of(conv)),
        depth_(conv.channels),
        columns_(conv.out_channels),
        weights_(std::move(weights)),
        multiply_(multiply_dots_for(device.isa())),
        schedule_(device, config, divide_up(rows_, kUnitRows)) {}

  void run(const float* input, float* output, float* /*workspace*/,
           const Epilogue& activation) const override {
    schedule_.run([&](Piece piece) {
      const Index end = std::min(piece.end * kUnitRows, rows_);
      for (Index row = piece.begin * kUnitRows; row < end; row += kBlockRows) {
        multiply_({input + row * depth_, depth_, output + row * columns_,
                   std::min(kBlockRows, end - row), columns_, weights_->floats()},
                  activation);
      }
    });
  }

 private:
  Index rows_;
  Index depth_;
  Index columns_;
  std::unique_ptr<HostBuffer> weights_;
  MultiplyDots multiply_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  const Isa isa = device.isa();
  if (!conv.is_pointwise() || conv.groups > 1 || conv.out_channels > kMostColumns) {
    return Space::none(
        "needs a 1x1 kernel with no stride, padding or groups, and up to 28 outputs");
  }
  if (conv.channels < 4 || conv.channels > kLongestSum) {
    return Space::none("needs a depth of 4 to 32768");
  }
  Space space;
  space
      .footprint([=](const Config&) {
        return Footprint{staging_bytes(conv), 4 * packed_floats(conv, conv.out_channels, isa)};
      })
      .reads_residual();
  // A step loads once for each row, and adding up the partial sums takes shuffles.
  const double vectors = dot_vectors(isa, conv.out_channels);
  const double row = divide_up(conv.channels, step_of(conv, isa)) * (vectors + 0.3) + 3 * vectors +
                     8.0 * divide_up(conv.out_channels, lanes_of(isa));
  const Index rows = round_up(rows_of(conv), rows_of(conv) > 2 ? kUnitRows : 2);
  const Work work = staging_work(conv, isa) + Work{rows * row};
  add_estimate(space, problem, device, [work](const Config&) { return work; });
  add_threading(space, problem, device,
                [=](const Config&) { return divide_up(rows_of(conv), kUnitRows); });
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  const Isa isa = device.isa();
  const Index lanes = lanes_of(isa);
  HONE_ASSIGN(auto packed, HostBuffer::allocate(4 * packed_floats(conv, conv.out_channels, isa)));
  std::fill_n(packed->floats(), packed->bytes() / 4, 0.0F);
  const std::vector<float> values = weights_as_floats(problem, constants);
  const std::vector<float> bias = bias_as_floats(problem, constants);
  const Index step = step_of(conv, isa);
  const Index rest = conv.channels % step;
  for (Index out = 0; out < conv.out_channels; ++out) {
    const Index column = out % lanes;
    const Index vectors = dot_vectors(isa, std::min(lanes, conv.out_channels - (out - column)));
    float* panel = packed->floats() + packed_floats(conv, out - column, isa);
    panel[column] = bias[out];
    float* first = panel + (1 + column % vectors) * lanes + column / vectors * step;
    for (Index k = 0; k < conv.channels; ++k) {
      const Index place = k % step + (k < conv.channels - rest ? 0 : step - rest);
      first[k / step * vectors * lanes + place] = values[conv.weight_index(0, out, k, 0)];
    }
  }
  return with_staging(conv, config, device,
                      std::make_unique<FewColumns>(conv, config, device, std::move(packed)));
}

}  // namespace

Algorithm few_columns_algorithm() { return algorithm(space, prepare); }

}  // namespace hone::internal::cpu
