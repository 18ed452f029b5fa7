#include "suite/peers/network_ratios.hpp"

#include <algorithm>
#include <cmath>

namespace hone::internal::peers {
namespace {

using Networks = std::span<const NetworkComparison>;

// In order of first appearance.
std::vector<EngineFigures> peers_in(Networks networks) {
  std::vector<EngineFigures> all;
  for (const NetworkComparison& network : networks) {
    for (const EngineFigures& peer : network.peers) {
      if (std::ranges::count(all, peer.name, &EngineFigures::name) == 0) all.push_back(peer);
    }
  }
  return all;
}

// The one of that name, or for none the fastest. Null if it was not timed.
const EngineFigures* peer_of(const NetworkComparison& network, std::string_view name = {}) {
  const std::vector<EngineFigures>& all = network.peers;
  const auto found = name.empty() ? std::ranges::min_element(all, {}, &EngineFigures::seconds)
                                  : std::ranges::find(all, name, &EngineFigures::name);
  return found != all.end() ? &*found : nullptr;
}

void print_engines(Networks networks, const std::vector<EngineFigures>& peers, bool of_runs) {
  const auto cell = [&](const EngineFigures* engine) -> std::string {
    if (engine == nullptr) return "-";
    if (of_runs) return format_seconds(engine->seconds);
    return format_seconds(engine->ready_seconds) + ", " + format_bytes(engine->peak_bytes);
  };
  const bool has_ratios = of_runs && !peers.empty();
  std::vector<std::string> headings{of_runs ? "run" : "ready, peak memory"};
  for (const EngineFigures& peer : peers) headings.push_back(">" + peer.name);
  for (const EngineFigures& own : networks[0].own) {
    headings.push_back(">" + own.name);
    if (has_ratios) headings.emplace_back(">ratio");
  }
  Table table(headings);
  for (const NetworkComparison& network : networks) {
    std::vector<std::string> cells{network.key};
    for (const EngineFigures& peer : peers) cells.push_back(cell(peer_of(network, peer.name)));
    const EngineFigures* fastest = peer_of(network);
    for (const EngineFigures& own : network.own) {
      cells.push_back(cell(&own));
      if (!has_ratios) continue;
      cells.push_back(fastest != nullptr ? fmt::format("{:.2f}x", fastest->seconds / own.seconds)
                                         : "-");
    }
    table.add(std::move(cells));
  }
  table.print();
}

void print_mean(Networks networks, const EngineFigures& peer, std::size_t own) {
  std::vector<double> logs;
  double sum = 0;
  for (const NetworkComparison& network : networks) {
    const EngineFigures* theirs = peer_of(network, peer.name);
    if (theirs == nullptr) continue;
    sum += logs.emplace_back(std::log(theirs->seconds / network.own[own].seconds));
  }
  print_line(fmt::format(
      "{} against {}, on {}: geometric mean {:.2f}x, lowest {:.2f}x", networks[0].own[own].name,
      peer.name.empty() ? "the fastest peer" : peer.name + " " + peer.version,
      counted(std::ssize(logs), "network"), std::exp(sum / static_cast<double>(logs.size())),
      std::exp(std::ranges::min(logs))));
}

}  // namespace

void print_network_ratios(Networks networks) {
  if (networks.empty()) return;
  std::vector<EngineFigures> peers = peers_in(networks);
  print_engines(networks, peers, false);
  print_line("");
  print_engines(networks, peers, true);
  if (peers.size() > 1) peers.emplace_back();
  for (const EngineFigures& peer : peers) {
    for (std::size_t own = 0; own < networks[0].own.size(); ++own) print_mean(networks, peer, own);
  }
}

Json to_json(const NetworkComparison& network, const DeviceInfo& device) {
  std::vector<Json> layouts;
  layouts.reserve(network.own.size());
  for (const EngineFigures& own : network.own) {
    layouts.push_back(Json::object({{"layout", Json()},
                                    {"config", own.name},
                                    {"seconds", own.seconds},
                                    {"memory_ratio", Json()},
                                    {"ready_seconds", own.ready_seconds},
                                    {"peak_bytes", own.peak_bytes}}));
  }
  std::vector<Json> peers;
  peers.reserve(network.peers.size());
  for (const EngineFigures& peer : network.peers) {
    peers.push_back(Json::object({{"name", peer.name},
                                  {"detail", peer.version},
                                  {"seconds", peer.seconds},
                                  {"ready_seconds", peer.ready_seconds},
                                  {"peak_bytes", peer.peak_bytes}}));
  }
  return Json::object({{"problem", network.key},
                       {"backend", to_string(device.backend)},
                       {"device", device.name},
                       {"layouts", Json::list(layouts)},
                       {"peers", Json::list(peers)}});
}

}  // namespace hone::internal::peers
