#include "kernels/graph/executor.hpp"

#include <algorithm>
#include <unordered_map>

#include "kernels/core/float_mode.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

// What steps of one problem share.
struct Chosen {
  const Candidates* candidates;
  Config config;
  Footprint footprint;

  static Result<Chosen> of(const Problem& problem, CandidateCache& cache, const Chooser& choose) {
    HONE_ASSIGN(const Candidates* own, cache.of(problem));
    HONE_ASSIGN(Config config, own->check(choose ? choose(*own) : own->default_config()));
    const Footprint footprint = own->find(config.variant)->space.footprint_of(config);
    return Chosen{own, std::move(config), footprint};
  }

  Result<std::shared_ptr<Prepared>> prepare(const Graph& graph, const Step& step) const {
    std::vector<SharedBytes> loaded(step.constants.size());
    Constants constants;
    for (const TensorId id : step.constants) {
      if (id != kNoTensor) {
        HONE_ASSIGN(loaded[constants.size()], graph.tensors[id].load());
      }
      constants.push_back(loaded[constants.size()].bytes);
    }
    HONE_ASSIGN(Prepared prepared, candidates->prepare(config, constants));
    return std::make_shared<Prepared>(std::move(prepared));
  }

  Result<std::shared_ptr<Prepared>> share(const Graph& graph, const Step& step,
                                          SharedSteps& shared) const {
    std::vector<std::shared_ptr<const Loader>> loaders;
    loaders.reserve(step.constants.size());
    for (const TensorId id : step.constants) {
      loaders.push_back(id != kNoTensor ? graph.tensors[id].loader : nullptr);
    }
    std::weak_ptr<Prepared>& known =
        shared[{step.problem.key(), config.text(), std::move(loaders)}];
    if (std::shared_ptr<Prepared> kept = known.lock()) return kept;
    Result<std::shared_ptr<Prepared>> made = prepare(graph, step);
    if (made) known = *made;
    return made;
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

Status PreparedNetwork::add_call(const Graph& graph, const Step& step,
                                 std::shared_ptr<Prepared> prepared, const Placement& placement) {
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
  CandidateCache candidates(catalog, device);
  return make(graph, candidates, choose);
}

Result<std::shared_ptr<const PreparedNetwork>> PreparedNetwork::make(const Graph& graph,
                                                                     CandidateCache& candidates,
                                                                     const Chooser& choose,
                                                                     SharedSteps* shared) {
  const DeviceInfo& info = candidates.device().info();
  const auto network = std::make_shared<PreparedNetwork>();
  network->device_ = &candidates.device();
  const std::vector<const Step*> steps = steps_that_run(graph, info);
  std::unordered_map<std::string_view, Chosen> chosen;
  std::vector<Index> workspaces;
  std::vector<bool> is_uploaded(graph.tensors.size());
  for (const Step* step : steps) {
    const Problem& problem = step->problem;
    if (!chosen.contains(problem.key())) {
      HONE_ASSIGN(Chosen own, Chosen::of(problem, candidates, choose));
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
    const Result<std::shared_ptr<Prepared>> prepared =
        shared != nullptr ? own.share(graph, *step, *shared) : own.prepare(graph, *step);
    const Status status =
        prepared ? network->add_call(graph, *step, *prepared, placement) : prepared.status();
    if (!status.ok()) return status.at(step->place());
  }
  return std::shared_ptr<const PreparedNetwork>(network);
}

KernelCall Session::kernel_call(const PreparedNetwork::Call& call) const {
  const auto& [prepared, first, read, written] = call;
  const std::span<const BufferView> views = std::span(views_).subspan(first);
  return {prepared.get(), {views.first(read), views.subspan(read, written), views[read + written]}};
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
  for (const auto& call : network->calls_) calls.push_back(session.kernel_call(call));
  HONE_ASSIGN(session.sequence_, network->device_->make_sequence(calls));
  session.network_ = std::move(network);
  return session;
}

Status Session::bind(std::span<const BufferView> inputs, std::span<const BufferView> outputs) {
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
  return {};
}

Status Session::run(std::span<const BufferView> inputs, std::span<const BufferView> outputs) {
  const FloatMode mode;  // Once, so that no step has to switch.
  HONE_TRY(bind(inputs, outputs));
  return sequence_->run();
}

Status Session::run_stepwise(std::span<const BufferView> inputs,
                             std::span<const BufferView> outputs,
                             const std::function<Status()>& after_each) {
  const FloatMode mode;
  HONE_TRY(bind(inputs, outputs));
  for (const PreparedNetwork::Call& call : network_->calls_) {
    const KernelCall own = kernel_call(call);
    HONE_TRY(own.prepared->run(own.arguments));
    HONE_TRY(after_each());
  }
  return {};
}

}  // namespace hone::internal
