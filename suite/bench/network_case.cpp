#include "suite/bench/network_case.hpp"

#include "suite/bench/network_fixture.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

Result<Runnable> runnable_network(const NetworkSubject& subject, bool is_cold, bool check) {
  const auto copies = std::make_shared<std::vector<NetworkFixture>>();
  const std::vector<Bytes>& inputs = subject.reference->inputs();
  Runnable runnable;
  while (copies->empty() ||
         (is_cold && needs_more_copies(*subject.device, std::ssize(*copies), runnable.bytes))) {
    const double start = monotonic_seconds();
    HONE_ASSIGN(NetworkFixture made, NetworkFixture::make(*subject.graph, *subject.catalog,
                                                          *subject.device, subject.layers, inputs));
    runnable.costs.try_emplace("prepare_seconds", monotonic_seconds() - start);
    HONE_ASSIGN(const std::vector<Bytes> outputs, made.run_and_read());
    const double first_seconds = monotonic_seconds() - start;
    std::optional<double> error;
    if (check && subject.is_checked && copies->empty()) {
      HONE_ASSIGN(error, subject.reference->compare(outputs));
    }
    const PreparedNetwork& network = made.network();
    runnable.costs["arena_bytes"] = static_cast<double>(network.arena_bytes());
    runnable.flops = network.flops();
    runnable.moved_bytes = network.constant_bytes() + made.ports().bytes();
    runnable.bytes += runnable.moved_bytes + network.arena_bytes();
    if (check && subject.samples != nullptr && copies->empty()) {
      subject.samples->first_seconds = first_seconds;
      subject.samples->peak_bytes = runnable.bytes;
      subject.samples->error = error;
    }
    copies->push_back(std::move(made));
  }
  const auto next = [copies, turn = std::make_shared<std::size_t>()]() -> NetworkFixture& {
    return (*copies)[(*turn)++ % copies->size()];
  };
  runnable.run = [next] { return next().run(); };
  if (subject.samples != nullptr) {
    runnable.observe = [next, samples = subject.samples] { return samples->observe(next()); };
  }
  return runnable;
}

}  // namespace

BenchmarkCase network_case(std::string name, const NetworkSubject& subject,
                           std::span<const ChosenStep> steps) {
  const StepTally tally(steps);
  Index bytes = 0;
  for (const Tensor& tensor : subject.graph->tensors) {
    bytes += tensor.is_constant() ? tensor.bytes() : 0;
  }
  return {.name = std::move(name),
          .device = subject.device,
          .label = fmt::format("{}: {}", to_string(tally.source), tally.text()),
          .prepare = std::bind_front(runnable_network, subject),
          .bytes = bytes};
}

}  // namespace hone::internal
