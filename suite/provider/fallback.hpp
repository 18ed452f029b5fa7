// A part that was taken can't be given back. For the inputs that hone doesn't run, it has a session
// of ONNX Runtime's own.
#pragma once

#include "suite/provider/claims.hpp"

namespace hone::internal::provider {

class Fallback {
 public:
  Fallback(const Claim& claim, int threads);

  // In the order of the claim's ports. Threads may call it at once.
  std::vector<Owned<OrtValue>> run(std::span<const OrtValue* const> inputs) const;

 private:
  std::vector<const char*> inputs_;  // Within the claim.
  std::vector<const char*> outputs_;
  Owned<OrtEnv> environment_;
  Owned<OrtSession> session_;
};

}  // namespace hone::internal::provider
