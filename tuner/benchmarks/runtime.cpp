// runtime_benchmark BACKEND PROBLEM...
//
// What libhone adds to a kernel: each problem's time through the public API over its time as
// `hone bench` runs it, on the same buffers, in turn.
#include <algorithm>

#include "hone/hone.hpp"
#include "kernels/verify/reference.hpp"
#include "tuner/benchmarks/harness.hpp"
#include "tuner/runtime/state.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr int kRounds = 301;

Status compare(hone::Device& app, const char* line) {
  HONE_ASSIGN(const hone::Problem problem, hone::Problem::parse(line));
  const Problem& inner = *Access::state(problem);
  const DeviceState& state = *Access::state(app);
  const Operands operands = random_operands(inner, 1);
  const std::size_t count = inner.inputs().size();
  const Constants weights{operands.size() > count ? operands[count] : std::span<const std::byte>{}};

  HONE_ASSIGN(hone::Operator op, app.prepare(problem, {weights[0]}, {.shared_workspace = true}));
  HONE_ASSIGN(const Candidates candidates, Candidates::of(state.catalog, inner, *state.device));
  HONE_ASSIGN(Prepared prepared, candidates.prepare(candidates.default_config(), weights));

  // The inputs, the output and the workspace.
  std::vector<hone::Buffer> buffers;
  std::vector<View> views;
  std::vector<BufferView> bare;
  for (std::size_t i = 0; i < count + 2; ++i) {
    const Index bytes = i > count ? op.workspace_bytes() + 4
                                  : (i < count ? inner.input(i) : inner.output()).bytes();
    HONE_ASSIGN(hone::Buffer buffer, app.allocate(bytes));
    if (i < count) HONE_TRY(buffer.write(operands[i]));
    views.emplace_back(buffer);
    bare.push_back({Access::state(buffer)->buffer.get()});
    buffers.push_back(std::move(buffer));
  }
  const auto run = [&] {
    return op.run(std::span(views).first(count), views[count], views.back());
  };
  const Arguments arguments{std::span(bare).first(count), {&bare[count], 1}, bare.back()};
  HONE_ASSIGN(Stopwatch in_app, Stopwatch::warm(*state.device, run));
  HONE_ASSIGN(Stopwatch in_bench, Stopwatch::warm(*state.device, prepared, arguments));
  std::vector<double> ratios;
  for (int round = 0; round < kRounds; ++round) {
    HONE_ASSIGN(const double first, in_app.sample_after_other_work());
    HONE_ASSIGN(const double second, in_bench.sample_after_other_work());
    ratios.push_back(first / second);
  }
  std::ranges::sort(ratios);
  fmt::print("{:.3f}  {}\n", ratios[kRounds / 2], inner.key());
  return {};
}

}  // namespace

Status run_benchmark(std::span<char*> arguments) {
  if (arguments.size() < 2) return bad_input("usage: runtime_benchmark BACKEND PROBLEM...");
  HONE_ASSIGN(const Backend backend, parse_backend(arguments[0]));
  HONE_ASSIGN(hone::Device app, hone::Device::open(backend));
  for (const char* line : arguments.subspan(1)) HONE_TRY(compare(app, line));
  return {};
}

}  // namespace hone::internal
