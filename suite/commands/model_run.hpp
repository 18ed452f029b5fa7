// `hone run` on a whole network.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/variant.hpp"
#include "suite/remote/remote_command.hpp"
#include "suite/workloads/model.hpp"

namespace hone::internal {

// A model at the sizes of its inputs, with the arrays that go in and the files that come out.
class ModelRun {
 public:
  // `inputs` and `outputs` are the values of --in and --out: each is FILE or NAME=FILE.
  static Result<ModelRun> load(const std::string& path, const DimensionLists& sizes, DataType math,
                               const std::vector<std::string>& inputs,
                               const std::vector<std::string>& outputs);

  // Refuses an output that would replace another, or one of these.
  Status check_outputs(std::vector<std::string> kept) const;

  Status run(const Catalog& catalog, Device& device, std::span<const Choices> layers,
             bool json) const;

  // Adds the model, --in and --out.
  Status forward(RemoteCommand& remote) const;

  const Package& package() const { return package_; }

 private:
  const Graph& graph() const { return package_.networks[0].graph; }

  std::string path_;
  Package package_;  // With one network.
  std::vector<std::string> input_paths_;
  std::vector<Bytes> inputs_;
  std::vector<std::string> output_paths_;  // Empty for one that isn't wanted.
};

}  // namespace hone::internal
