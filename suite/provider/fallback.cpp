#include "suite/provider/fallback.hpp"

namespace hone::internal::provider {

// A process has one environment, so this only shares the app's.
Fallback::Fallback(const Claim& claim, int threads)
    : environment_(ask<OrtEnv*>(ort->CreateEnv, ORT_LOGGING_LEVEL_WARNING, "hone"),
                   ort->ReleaseEnv),
      session_(nullptr, ort->ReleaseSession) {
  for (const std::string& name : claim.inputs) inputs_.push_back(name.c_str());
  for (const std::string& name : claim.outputs) outputs_.push_back(name.c_str());
  const Owned<OrtSessionOptions> options(ask<OrtSessionOptions*>(ort->CreateSessionOptions),
                                         ort->ReleaseSessionOptions);
  check(ort->SetIntraOpNumThreads(options.get(), threads));
  check(ort->SetSessionLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_FATAL));  // Errors return.
  // Its threads would otherwise spin on the cores that the next call needs.
  check(ort->AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
  session_.reset(ask<OrtSession*>(ort->CreateSessionFromArray, environment_.get(),
                                  claim.model.bytes.data(), claim.model.bytes.size(),
                                  options.get()));
}

std::vector<Owned<OrtValue>> Fallback::run(std::span<const OrtValue* const> inputs) const {
  std::vector<OrtValue*> made(outputs_.size());
  std::vector<Owned<OrtValue>> outputs;
  outputs.reserve(made.size());
  OrtStatus* status = ort->Run(session_.get(), nullptr, inputs_.data(), inputs.data(),
                               inputs.size(), outputs_.data(), made.size(), made.data());
  for (OrtValue* each : made) outputs.emplace_back(each, ort->ReleaseValue);
  check(status);
  return outputs;
}

}  // namespace hone::internal::provider
