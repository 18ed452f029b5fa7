#include "kernels/core/sequence.hpp"

namespace hone::internal {

Status Sequence::run() {
  for (const KernelCall& call : calls_) HONE_TRY(call.prepared->run(call.arguments));
  return {};
}

Result<std::unique_ptr<Sequence>> Device::make_sequence(std::span<const KernelCall> calls) {
  return std::make_unique<Sequence>(std::vector(calls.begin(), calls.end()));
}

}  // namespace hone::internal
