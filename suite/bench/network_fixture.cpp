#include "suite/bench/network_fixture.hpp"

#include <algorithm>

#include "reports/output.hpp"

namespace hone::internal {

Result<BufferView> NetworkFixture::add_buffer(std::span<const std::byte> contents) {
  HONE_ASSIGN(buffers_.emplace_back(), device_->allocate(std::max<Index>(std::ssize(contents), 1)));
  const BufferView view{buffers_.back().get()};
  HONE_TRY(device_->write(view, contents));
  return view;
}

Result<NetworkFixture> NetworkFixture::make(const Graph& graph, const Catalog& catalog,
                                            Device& device, std::span<const Choices> layers,
                                            const std::vector<Bytes>& inputs) {
  HONE_ASSIGN(ChosenNetwork chosen, prepare_network(graph, catalog, device, layers));
  HONE_ASSIGN(Session session, Session::make(chosen.prepared));
  NetworkFixture fixture(device, std::move(chosen.steps), std::move(session));
  for (const Bytes& input : inputs) {
    HONE_ASSIGN(fixture.inputs_.emplace_back(), fixture.add_buffer(input));
  }
  for (const Port& port : graph.outputs) {
    // As floats these are NaNs, so what is never written shows.
    const Bytes poison(graph.tensors[port.tensor].bytes(), std::byte{0xff});
    HONE_ASSIGN(fixture.outputs_.emplace_back(), fixture.add_buffer(poison));
    fixture.output_bytes_.push_back(std::ssize(poison));
  }
  return fixture;
}

Index NetworkFixture::port_bytes() const {
  Index total = 0;
  for (const auto& buffer : buffers_) total += buffer->bytes();
  return total;
}

Result<std::vector<Bytes>> NetworkFixture::run_and_read() {
  HONE_TRY(run());
  std::vector<Bytes> outputs;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    HONE_TRY(device_->read(outputs_[i], outputs.emplace_back(output_bytes_[i])));
  }
  return outputs;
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
