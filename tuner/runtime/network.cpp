// Networks, and preparing them on a device.
#include <algorithm>

#include "tuner/runtime/network_state.hpp"

namespace hone {
namespace {

using internal::Access;
using internal::DeviceState;
using internal::NetworkState;
using internal::out_of_memory;
using internal::SharedNetwork;

Result<Network> first_network(Result<internal::Package> package) {
  if (!package) return package.status();
  return NetworkState::first_of(*std::move(package));
}

Network sibling_of(const NetworkState& state, std::size_t place) {
  return Access::make<Network>(std::make_shared<const NetworkState>(state.contents, place));
}

// What the device's sessions of this network share. It is empty if there are none yet.
std::shared_ptr<SharedNetwork> shared_part(DeviceState& device, const NetworkState& network) {
  const std::scoped_lock lock(device.networks_mutex);
  std::erase_if(device.networks, [](const auto& each) { return each.second.expired(); });
  std::weak_ptr<SharedNetwork>& known = device.networks[network.ports().get()];
  std::shared_ptr<SharedNetwork> shared = known.lock();
  if (shared == nullptr) known = shared = std::make_shared<SharedNetwork>(network.ports());
  return shared;
}

Status prepare_once(SharedNetwork& shared, DeviceState& device, const NetworkState& network) {
  const std::scoped_lock lock(shared.mutex);
  if (shared.prepared != nullptr) return {};
  const std::vector<internal::Choices> layers =
      layered_under(network.package().choices, device.layers());
  HONE_ASSIGN(
      const internal::UserKernels kernels,
      network.package().usable_kernels(device.allows_code, "set DeviceOptions::allow_code"));
  internal::Catalog catalog = device.catalog;
  HONE_TRY(add_kernels(catalog, kernels));
  HONE_ASSIGN(internal::ChosenNetwork made,
              prepare_network(network.sized().graph, catalog, *device.device, layers));
  for (const auto& [layer, selection] : made.chosen.steps) {
    shared.steps.push_back({layer.problem.key(), layer.count, internal::published(selection)});
    if (selection.source == internal::ChoiceSource::exact || layer.problem.user() != nullptr)
      continue;
    device.miss(layer.problem, layer.count);
  }
  shared.prepared = std::move(made.prepared);
  return {};
}

}  // namespace

Result<Network> Network::open(const std::string& path) try {
  return first_network(internal::Package::open(path));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Network> Network::from_memory(std::span<const std::byte> bytes) try {
  return first_network(
      internal::Package::from_memory(internal::SharedBytes::of({bytes.begin(), bytes.end()})));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Network> Network::from_memory(std::span<const std::byte> bytes,
                                     std::shared_ptr<const void> owner) try {
  return first_network(internal::Package::from_memory({bytes, std::move(owner)}));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

const std::vector<Port>& Network::inputs() const { return state_->ports()->inputs; }
const std::vector<Port>& Network::outputs() const { return state_->ports()->outputs; }
const Dimensions& Network::dimensions() const { return state_->sized().dimensions; }
const std::vector<std::string>& Network::notes() const { return state_->package().notes; }

bool Network::holds_code() const { return !state_->package().kernels.empty(); }

std::size_t Network::size_count() const { return state_->package().networks.size(); }

std::vector<Network> Network::sizes() const {
  std::vector<Network> networks;
  networks.reserve(size_count());
  for (std::size_t place = 0; place < size_count(); ++place) {
    networks.push_back(sibling_of(*state_, place));
  }
  return networks;
}

Result<Network> Network::with_sizes(const Dimensions& sizes) const try {
  HONE_ASSIGN(const std::vector<std::size_t> places, state_->package().places_of(sizes));
  return sibling_of(*state_, places[0]);
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Network> Network::for_inputs(const std::vector<Shape>& shapes) const try {
  HONE_ASSIGN(const std::size_t place, state_->package().place_of(shapes));
  return sibling_of(*state_, place);
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Session> Device::prepare(const Network& network) try {
  const NetworkState& inner = *Access::state(network);
  std::shared_ptr<SharedNetwork> shared = shared_part(*state_, inner);
  HONE_TRY(prepare_once(*shared, *state_, inner));
  HONE_ASSIGN(internal::Session session, internal::Session::make(shared->prepared));
  const std::size_t ports = network.inputs().size() + network.outputs().size();
  return Access::make<Session>(std::make_unique<internal::SessionState>(
      internal::SessionState{state_, std::move(shared), std::move(session),
                             std::vector<View>(ports), std::vector<internal::BufferView>(ports)}));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

}  // namespace hone
