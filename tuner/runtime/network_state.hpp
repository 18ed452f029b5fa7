// What the public handles of networks hold.
#pragma once

#include "results/package.hpp"
#include "tuner/runtime/network_lookup.hpp"
#include "tuner/runtime/state.hpp"

namespace hone::internal {

// Apart from the package, so that a session can keep these and let the weights' source go.
struct Ports {
  std::vector<hone::Port> inputs;
  std::vector<hone::Port> outputs;

  explicit Ports(const Graph& graph)
      : inputs(published(graph, graph.inputs)), outputs(published(graph, graph.outputs)) {}

 private:
  static std::vector<hone::Port> published(const Graph& graph, const std::vector<Port>& ports) {
    std::vector<hone::Port> all;
    all.reserve(ports.size());
    for (const auto& [name, shape, id] : ports) {
      all.push_back({name, shape, graph.tensors[id].dtype, graph.tensors[id].bytes()});
    }
    return all;
  }
};

struct NetworkState {
  struct Contents {
    Package package;
    std::vector<std::shared_ptr<const Ports>> ports;  // For each network.
  };

  std::shared_ptr<const Contents> contents;
  std::size_t place = 0;

  NetworkState(std::shared_ptr<const Contents> all, std::size_t own)
      : contents(std::move(all)), place(own) {}

  const Package& package() const { return contents->package; }
  const SizedGraph& sized() const { return package().networks[place]; }
  const std::shared_ptr<const Ports>& ports() const { return contents->ports[place]; }

  // It is inline, as hone::onnx makes networks too.
  static hone::Network first_of(Package package) {
    auto all = std::make_shared<Contents>(Contents{std::move(package)});
    for (const SizedGraph& each : all->package.networks) {
      all->ports.push_back(std::make_shared<const Ports>(each.graph));
    }
    return Access::make<hone::Network>(std::make_shared<const NetworkState>(std::move(all), 0));
  }
};

// Among the sessions of one network on one device.
struct SharedNetwork {
  explicit SharedNetwork(std::shared_ptr<const Ports> own) : ports(std::move(own)) {}

  std::shared_ptr<const Ports> ports;
  std::mutex mutex;  // Held while the rest is made.
  std::shared_ptr<const PreparedNetwork> prepared;
  std::vector<hone::Session::Step> steps;
};

struct SessionState {
  std::shared_ptr<DeviceState> owner;
  std::shared_ptr<const SharedNetwork> shared;
  Session session;

  // The inputs and then the outputs. They are here so that a run allocates nothing.
  std::vector<View> named;
  std::vector<BufferView> views;
};

}  // namespace hone::internal
