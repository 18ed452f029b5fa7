#include "kernels/backends/gpu/architecture.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string>

namespace hone::internal::gpu {
namespace {

// What each part of an InvocationWork costs, and the floats that registers hold.
struct Costs {
  double arithmetic;
  double load;
  double texel;
  double shared;
  double registers;
};

// An Adreno has 192 registers, of which addresses take the rest.
Costs costs_of(Architecture architecture) {
  switch (architecture) {
    case Architecture::bifrost:
      return {3.5, 64, 32, 64, 60};
    case Architecture::valhall:
      return {1, 64, 16, 64, 64};
    case Architecture::early_adreno:
      return {1.1, 15, 3, 2, 110};
    default:
      return {1.1, 4, 3, 2, 124};
  }
}

constexpr double kSpilling = 4;

}  // namespace

Architecture architecture_of(std::string_view name) {
  const auto has = [&](std::string_view word) { return name.find(word) != std::string_view::npos; };
  for (const char* model : {"G31", "G51", "G52", "G71", "G72", "G76"}) {
    const std::size_t at = name.find(model);
    const bool is_whole = at != name.npos && (at + 3 == name.size() || name[at + 3] < '0');
    if (has("Mali") && is_whole) return Architecture::bifrost;
  }
  if (has("Mali") || has("Immortalis")) return Architecture::valhall;
  // Mesa calls an Adreno 660 "FD660".
  const bool is_freedreno = name.size() > 2 && name.starts_with("FD") && std::isdigit(name[2]) != 0;
  if (!has("Adreno") && !is_freedreno) return Architecture::other;
  const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  const int model = std::atoi(std::string(name.substr(digits)).c_str());
  return model >= 100 && model < 660 ? Architecture::early_adreno : Architecture::adreno;
}

// A Mali's units work side by side, so the busiest counts, and the others a little.
double cost_on(Architecture architecture, const InvocationWork& work) {
  const Costs costs = costs_of(architecture);
  const double arithmetic = costs.arithmetic * work.arithmetic;
  const double memory = costs.load * (work.loads + work.stores) + costs.shared * work.shared;
  const double texels = costs.texel * work.texels;
  const double all = arithmetic + memory + texels;
  return is_adreno(architecture) ? all : std::max({arithmetic, memory, texels}) + 0.05 * all;
}

double pressure_on(Architecture architecture, double registers) {
  const double share = registers / costs_of(architecture).registers;
  if (share > 1) return kSpilling * share * share;
  return is_adreno(architecture) ? 1 + 0.1 * share : 1;  // Fewer waves hide less of a load's wait.
}

}  // namespace hone::internal::gpu
