// The parts of a graph that hone takes.
#pragma once

#include <set>

#include "suite/provider/offer.hpp"
#include "suite/provider/settings.hpp"

namespace hone::internal::provider {

struct Claim {
  std::vector<const OrtNode*> nodes;
  bool is_whole_model = false;

  // The part as an ONNX model, and that model's ports.
  SharedBytes model;
  Names inputs;
  Names outputs;

  // Inputs that are computed from shapes. hone takes them for constants, so each set of their
  // values is a size of its own.
  std::set<std::string> computed_sizes;

  std::optional<std::vector<Shape>> fixed_shapes;  // Of the inputs, if none can change.
};

// No path leaves a part and comes back to it, even through another part.
std::vector<Claim> claims_of(const Offer& offer, const Settings& settings, const Log& log);

}  // namespace hone::internal::provider
