// A whole network on a device, with buffers for its ports, to run, check and time.
#pragma once

#include <memory>
#include <vector>

#include "kernels/verify/network_operands.hpp"
#include "tuner/runtime/network_lookup.hpp"

namespace hone::internal {

class NetworkFixture {
 public:
  // `graph` is from optimise(), and `inputs` are the bytes of each of its inputs.
  static Result<NetworkFixture> make(const Graph& graph, const Catalog& catalog, Device& device,
                                     std::span<const Choices> layers,
                                     const std::vector<Bytes>& inputs);

  const ChosenPlan& chosen() const { return chosen_; }
  const PreparedNetwork& network() const { return session_.network(); }
  Session& session() { return session_; }
  const PortBuffers& ports() const { return ports_; }

  Status run() { return session_.run(ports_.inputs(), ports_.outputs()); }
  Result<std::vector<Bytes>> run_and_read() { return ports_.run_and_read(session_); }

 private:
  NetworkFixture(ChosenPlan chosen, Session session, PortBuffers ports)
      : chosen_(std::move(chosen)), session_(std::move(session)), ports_(std::move(ports)) {}

  ChosenPlan chosen_;
  Session session_;
  PortBuffers ports_;
};

// Of the steps, by their counts.
struct StepTally {
  explicit StepTally(std::span<const ChosenStep> chosen);

  Index steps = 0;
  Index exact = 0;
  Index timed = 0;
  double seconds = 0;                         // The stored times of those that have one.
  ChoiceSource source = ChoiceSource::exact;  // The farthest from exact.

  std::string text() const;  // "52 of 53 steps exact"
};

}  // namespace hone::internal
