#include "kernels/graph/executor.hpp"

#include <algorithm>
#include <unordered_map>

#include "kernels/core/float_mode.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

// What steps of one problem share.
struct Chosen {
  Candidates candidates;
  Config config;
  Footprint footprint;

  static Result<Chosen> of(const Problem& problem, const Catalog& catalog, Device& device,
                           const Chooser& choose) {
    HONE_ASSIGN(Candidates candidates, Candidates::of(catalog, problem, device));
    HONE_ASSIGN(Config config,
                candidates.check(choose ? choose(candidates) : candidates.default_config()));
    const Footprint footprint = candidates.find(config.variant)->space.footprint_of(config);
    return Chosen{std::move(candidates), std::move(config), footprint};
  }
};

Status check_fits(const DeviceInfo& device, Index arena, Index others) {
  if (arena > device.max_buffer) {
    return bad_input("the network's arena takes {} bytes, past the limit of {} for a buffer on {}",
                     arena, device.max_buffer, device.name);
  }
  if (arena + others <= device.memory) return {};
  return bad_input("the network takes {} bytes, past the limit of {} that {} has in memory",
                   arena + others, device.memory, device.name);
}

}  // namespace

Status PreparedNetwork::upload(const Graph& graph, TensorId tensor) {
  std::unique_ptr<Buffer>& buffer = constants_[tensor];
  HONE_ASSIGN(const SharedBytes loaded, graph.tensors[tensor].load());
  HONE_ASSIGN(buffer, device_->allocate(std::ssize(loaded.bytes)));
  return device_->write({buffer.get()}, loaded.bytes);
}

Status PreparedNetwork::prepare(const Graph& graph, const Step& step, const Candidates& candidates,
                                const Config& config, const Placement& placement) {
  std::vector<SharedBytes> loaded(step.constants.size());
  Constants constants;
  for (const TensorId id : step.constants) {
    if (id != kNoTensor) {
      HONE_ASSIGN(loaded[constants.size()], graph.tensors[id].load());
    }
    constants.push_back(loaded[constants.size()].bytes);
  }
  HONE_ASSIGN(Prepared prepared, candidates.prepare(config, constants));
  const std::size_t first = locations_.size();
  for (const auto* ids : {&step.inputs, &step.outputs}) {
    for (const TensorId id : *ids) {
      const Location& location = locations_.emplace_back(placement.tensors[id]);
      if (location.kind != Location::Kind::constant || constants_.contains(location.index))
        continue;
      HONE_TRY(upload(graph, location.index));
    }
  }
  locations_.push_back(placement.workspaces[calls_.size()]);
  calls_.push_back({std::move(prepared), first, step.inputs.size(), step.outputs.size()});
  return {};
}

Result<std::shared_ptr<const PreparedNetwork>> PreparedNetwork::make(const Graph& graph,
                                                                     const Catalog& catalog,
                                                                     Device& device,
                                                                     const Chooser& choose) {
  const DeviceInfo& info = device.info();
  const auto network = std::make_shared<PreparedNetwork>();
  network->device_ = &device;
  const std::vector<const Step*> steps = steps_that_run(graph, info);
  std::unordered_map<std::string_view, Chosen> chosen;
  std::vector<Index> workspaces;
  std::vector<bool> is_uploaded(graph.tensors.size());
  for (const Step* step : steps) {
    const Problem& problem = step->problem;
    if (!chosen.contains(problem.key())) {
      HONE_ASSIGN(Chosen own, Chosen::of(problem, catalog, device, choose));
      chosen.emplace(problem.key(), std::move(own));
    }
    const Footprint& footprint = chosen.at(problem.key()).footprint;
    workspaces.push_back(footprint.workspace);
    network->flops_ += problem.flops();
    network->constant_bytes_ += footprint.packed_weights;
    for (const TensorId id : step->inputs) {
      if (!graph.tensors[id].is_constant() || is_uploaded[id]) continue;
      is_uploaded[id] = true;
      network->constant_bytes_ += graph.tensors[id].bytes();
    }
  }

  Index port_bytes = 0;
  network->inputs_ = graph.inputs.size();
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      const Tensor& tensor = graph.tensors[port.tensor];
      network->ports_.push_back({(ports == &graph.inputs ? "input " : "output ") + quote(port.name),
                                 tensor.bytes(),
                                 std::max(info.alignment, element_bytes(tensor.dtype))});
      port_bytes += tensor.bytes();
    }
  }

  const Placement placement = Placement::of(graph, info, workspaces);
  network->arena_bytes_ = placement.arena_bytes;
  network->most_live_bytes_ = placement.most_live_bytes;
  HONE_TRY(check_fits(info, placement.arena_bytes, network->constant_bytes_ + port_bytes));
  for (const Step* step : steps) {
    const Chosen& own = chosen.at(step->problem.key());
    const Status status = network->prepare(graph, *step, own.candidates, own.config, placement);
    if (!status.ok()) return status.at(step->place());
  }
  return std::shared_ptr<const PreparedNetwork>(network);
}

Result<Session> Session::make(std::shared_ptr<const PreparedNetwork> network) {
  Session session;
  if (network->arena_bytes() > 0) {
    HONE_ASSIGN(session.arena_, network->device_->allocate(network->arena_bytes()));
  }
  for (const auto& [kind, index, offset] : network->locations_) {
    if (kind == Location::Kind::port) session.in_ports_.push_back(session.views_.size());
    const bool is_constant = kind == Location::Kind::constant;
    session.views_.push_back(
        {is_constant ? network->constants_.at(index).get() : session.arena_.get(), offset});
  }
  for (const std::size_t place : session.in_ports_) session.views_[place] = {};
  std::vector<KernelCall> calls;
  calls.reserve(network->calls_.size());
  for (const auto& [prepared, first, read, written] : network->calls_) {
    const std::span<const BufferView> views = std::span(session.views_).subspan(first);
    calls.push_back(
        {&prepared, {views.first(read), views.subspan(read, written), views[read + written]}});
  }
  HONE_ASSIGN(session.sequence_, network->device_->make_sequence(calls));
  session.network_ = std::move(network);
  return session;
}

Status Session::run(std::span<const BufferView> inputs, std::span<const BufferView> outputs) {
  const FloatMode mode;  // Once, so that no step has to switch.
  const PreparedNetwork& network = *network_;
  const std::span ports(network.ports_);
  if (inputs.size() != network.inputs_ || inputs.size() + outputs.size() != ports.size()) {
    return bad_input("the network has {} inputs and {} outputs, but got {} and {}", network.inputs_,
                     ports.size() - network.inputs_, inputs.size(), outputs.size());
  }
  const auto view_of = [&](std::size_t port) {
    return port < inputs.size() ? inputs[port] : outputs[port - inputs.size()];
  };
  for (std::size_t i = 0; i < ports.size(); ++i) {
    HONE_TRY(check_view(ports[i].place, view_of(i), ports[i].bytes, ports[i].alignment));
    for (std::size_t other = 0; i >= inputs.size() && other < i; ++other) {
      if (!overlap(view_of(i), ports[i].bytes, view_of(other), ports[other].bytes)) continue;
      return bad_input("{} overlaps {}", ports[i].place, ports[other].place);
    }
  }
  for (const std::size_t place : in_ports_) {
    const Location& location = network.locations_[place];
    views_[place] = view_of(location.index);
    views_[place].offset += location.offset;
  }
  return sequence_->run();
}

}  // namespace hone::internal
