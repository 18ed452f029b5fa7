// A whole network on a device, with buffers for its ports, to run, check and time.
#pragma once

#include <memory>
#include <vector>

#include "tuner/runtime/network_lookup.hpp"

namespace hone::internal {

class NetworkFixture {
 public:
  // `graph` is from lay_out(), and `inputs` are the bytes of each of its inputs.
  static Result<NetworkFixture> make(const Graph& graph, const Catalog& catalog, Device& device,
                                     std::span<const Choices> layers,
                                     const std::vector<Bytes>& inputs);

  const std::vector<ChosenStep>& steps() const { return steps_; }
  const PreparedNetwork& network() const { return session_.network(); }
  Index port_bytes() const;

  Status run() { return session_.run(inputs_, outputs_); }
  Result<std::vector<Bytes>> run_and_read();

 private:
  NetworkFixture(Device& device, std::vector<ChosenStep> steps, Session session)
      : device_(&device), steps_(std::move(steps)), session_(std::move(session)) {}

  Result<BufferView> add_buffer(std::span<const std::byte> contents);

  Device* device_;
  std::vector<ChosenStep> steps_;
  Session session_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::vector<BufferView> inputs_;
  std::vector<BufferView> outputs_;
  std::vector<Index> output_bytes_;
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
