#include "suite/bench/network_fixture.hpp"

#include <algorithm>

#include "reports/output.hpp"

namespace hone::internal {

Result<NetworkFixture> NetworkFixture::make(const Graph& graph, const Catalog& catalog,
                                            Device& device, std::span<const Choices> layers,
                                            const std::vector<Bytes>& inputs) {
  HONE_ASSIGN(ChosenNetwork network, prepare_network(graph, catalog, device, layers));
  HONE_ASSIGN(Session session, Session::make(network.prepared));
  HONE_ASSIGN(PortBuffers ports, PortBuffers::make(graph, device, inputs));
  return NetworkFixture(std::move(network.chosen), std::move(session), std::move(ports));
}

StepTally::StepTally(std::span<const ChosenStep> chosen) {
  for (const auto& [layer, selection] : chosen) {
    steps += layer.count;
    exact += selection.source == ChoiceSource::exact ? layer.count : 0;
    timed += selection.seconds() > 0 ? layer.count : 0;
    seconds += selection.seconds() * static_cast<double>(layer.count);
    source = std::max(source, selection.source);
  }
}

std::string StepTally::text() const {
  return fmt::format("{} of {} exact", exact, counted(steps, "step"));
}

}  // namespace hone::internal
