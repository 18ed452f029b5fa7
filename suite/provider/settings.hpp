// The provider's options. docs/python.md describes them.
#pragma once

#include <optional>
#include <string>

#include "suite/provider/ort.hpp"

namespace hone::internal::provider {

struct Settings {
  Backend backend = Backend::cpu;
  std::optional<int> device;
  std::string db;
  std::string program_cache;
  int threads = 0;
  DataType math = DataType::f32;
  int sizes = 8;
  bool takes_small_parts = false;

  // ONNX Runtime keeps a provider's options among the session's, as "ep.NAME.OPTION".
  static Settings of(const OrtSessionOptions* options, const std::string& provider_name);
};

}  // namespace hone::internal::provider
