#include "suite/bench/prepared_case.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"
#include "kernels/verify/expectation.hpp"
#include "suite/cli/options.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// A tenth of what `hone verify` checks, so that checking takes less time than timing.
constexpr double kReferenceProducts = 2.5e7;

// More than any cache that one device has to itself.
constexpr Index kColdBytes = Index{128} << 20;
constexpr Index kMostCopies = 1024;

class LapTimer {
 public:
  double operator()() {
    const double before = std::exchange(last_, monotonic_seconds());
    return last_ - before;
  }

 private:
  double last_ = monotonic_seconds();
};

}  // namespace

void CallPattern::declare(std::vector<Option>& options) {
  options.push_back(
      {"--pace", "TIME", "Idle this long before each call, such as 16ms", duration_setter(pace)});
  options.push_back({"--cold", "",
                     "Rotate through copies of the tensors and weights, so that no cache has them",
                     &is_cold});
}

std::string CallPattern::text() const {
  std::vector<std::string> words;
  if (is_cold) words.emplace_back("--cold");
  if (pace > 0) words.push_back(fmt::format("--pace {:g}ms", pace * 1e3));
  return join(words, " ");
}

bool needs_more_copies(const Device& device, Index copies, Index bytes) {
  return bytes < std::min(kColdBytes, device.info().memory / 16) && copies < kMostCopies;
}

Status PreparedCase::add_copy(const Candidates& candidates, Device& device, const Config& config,
                              const Operands& operands) {
  HONE_ASSIGN(Fixture fixture, Fixture::create(candidates.problem(), device, operands));
  LapTimer lap;
  HONE_ASSIGN(Prepared prepared, candidates.prepare(config, fixture.constants()));
  HONE_TRY(device.finish());
  costs_.try_emplace("pack_seconds", lap());
  Copy& copy =
      *copies_.emplace_back(std::make_unique<Copy>(Copy{std::move(fixture), std::move(prepared)}));
  HONE_ASSIGN(copy.arguments, copy.fixture.arguments(copy.prepared));
  return copy.prepared.run(copy.arguments);  // It faults the pages in.
}

Status PreparedCase::time_transfers(const Problem& problem, Device& device) {
  const Arguments& arguments = copies_[0]->arguments;
  for (std::size_t i = 0; i < arguments.inputs.size(); ++i) {
    Bytes input(problem.input(i).bytes());
    HONE_TRY(device.read(arguments.inputs[i], input));
    LapTimer lap;
    HONE_TRY(device.write(arguments.inputs[i], input));
    costs_["upload_seconds"] += lap();
  }
  Bytes output(problem.output().bytes());
  LapTimer lap;
  HONE_TRY(device.read(arguments.outputs[0], output));
  costs_["download_seconds"] = lap();
  return {};
}

Result<PreparedCase> PreparedCase::make(const Candidates& candidates, Device& device,
                                        const Config& config, bool is_cold, bool check) {
  const Problem& problem = candidates.problem();
  HONE_TRY(Fixture::check_host_memory(problem));
  // A user's kernel may depend on the values in its files.
  std::optional<Expectation> expected;
  if (check || problem.user() != nullptr) {
    HONE_ASSIGN(expected,
                Expectation::of(candidates, device, Inputs::centered, kReferenceProducts));
  }
  const Operands operands = expected ? std::move(expected->operands) : random_operands(problem, 1);
  LapTimer lap;
  HONE_TRY(candidates.compile(config));
  const double compiling = lap();
  PreparedCase prepared;
  HONE_TRY(prepared.add_copy(candidates, device, config, operands));
  Copy& first = *prepared.copies_[0];
  if (check && expected) {
    HONE_TRY(first.fixture.check(first.prepared, expected->reference).status());
    HONE_ASSIGN(first.arguments, first.fixture.arguments(first.prepared));
  }
  if (device.info().backend != Backend::cpu) {
    prepared.costs_["compile_seconds"] = compiling;
    HONE_TRY(prepared.time_transfers(problem, device));
  }
  prepared.copy_bytes_ = problem.bytes() + first.prepared.footprint().workspace;
  while (is_cold && needs_more_copies(device, std::ssize(prepared.copies_), prepared.bytes())) {
    HONE_TRY(prepared.add_copy(candidates, device, config, operands));
  }
  return prepared;
}

Status PreparedCase::run() {
  Copy& copy = *copies_[next_];
  next_ = next_ + 1 < copies_.size() ? next_ + 1 : 0;
  return copy.prepared.run(copy.arguments);
}

}  // namespace hone::internal
