// A network made ready on a device. What sessions can share, the packed weights and the programs,
// is in PreparedNetwork. What they can't, the arena, is in Session.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "kernels/core/sequence.hpp"
#include "kernels/graph/candidate_cache.hpp"
#include "kernels/graph/placement.hpp"

namespace hone::internal {

// Picks the config of a problem. It is asked once for each distinct one, on the caller's thread.
using Chooser = std::function<Config(const Candidates&)>;

// Lets networks of one graph under several plans share the steps that they have in common. Each is
// known by its problem, its config and its constants, and lasts while a network has it.
using SharedSteps =
    std::map<std::tuple<std::string, std::string, std::vector<std::shared_ptr<const Loader>>>,
             std::weak_ptr<Prepared>>;

class PreparedNetwork {
 public:
  // `graph` is from apply_plan(), and isn't needed afterwards. The device must outlive the result.
  // Without `choose`, steps run on their defaults.
  static Result<std::shared_ptr<const PreparedNetwork>> make(const Graph& graph,
                                                             const Catalog& catalog, Device& device,
                                                             const Chooser& choose = {});
  static Result<std::shared_ptr<const PreparedNetwork>> make(const Graph& graph,
                                                             CandidateCache& candidates,
                                                             const Chooser& choose,
                                                             SharedSteps* shared = nullptr);

  // For each session: its tensors and its steps' workspaces.
  Index arena_bytes() const { return arena_bytes_; }
  // The least that any arena could have.
  Index most_live_bytes() const { return most_live_bytes_; }
  // Shared among sessions.
  Index constant_bytes() const { return constant_bytes_; }
  double flops() const { return flops_; }
  std::size_t step_count() const { return calls_.size(); }  // Of those that run.

 private:
  friend class Session;

  struct Call {
    std::shared_ptr<Prepared> prepared;  // Its runs change nothing in it.
    std::size_t first;  // In `locations_`: its inputs, its outputs, then its workspace.
    std::size_t inputs;
    std::size_t outputs;
  };

  struct Boundary {
    std::string place;
    Index bytes;
    Index alignment;
  };

  Status add_call(const Graph& graph, const Step& step, std::shared_ptr<Prepared> prepared,
                  const Placement& placement);
  Status upload(const Graph& graph, TensorId tensor);

  Device* device_ = nullptr;
  std::vector<Call> calls_;
  std::vector<Location> locations_;
  std::map<TensorId, std::unique_ptr<Buffer>> constants_;  // Those that are inputs of steps.
  std::vector<Boundary> ports_;                            // The inputs, then the outputs.
  std::size_t inputs_ = 0;
  Index arena_bytes_ = 0;
  Index most_live_bytes_ = 0;
  Index constant_bytes_ = 0;
  double flops_ = 0;
};

// One thread runs a session at a time.
class Session {
 public:
  static Result<Session> make(std::shared_ptr<const PreparedNetwork> network);

  const PreparedNetwork& network() const { return *network_; }

  // One view for each of Graph::inputs and Graph::outputs. No output overlaps another view. It
  // allocates nothing, and on a GPU only enqueues.
  Status run(std::span<const BufferView> inputs, std::span<const BufferView> outputs);

  // The same, with each of steps_that_run() handed to the device alone, and then `after_each`.
  Status run_stepwise(std::span<const BufferView> inputs, std::span<const BufferView> outputs,
                      const std::function<Status()>& after_each);

 private:
  Status bind(std::span<const BufferView> inputs, std::span<const BufferView> outputs);
  KernelCall kernel_call(const PreparedNetwork::Call& call) const;

  std::shared_ptr<const PreparedNetwork> network_;
  std::unique_ptr<Buffer> arena_;
  std::vector<BufferView> views_;      // One for each of the network's locations.
  std::vector<std::size_t> in_ports_;  // The places of those that each run binds anew.
  std::unique_ptr<Sequence> sequence_;
};

}  // namespace hone::internal
