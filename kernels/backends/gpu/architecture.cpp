#include "kernels/backends/gpu/architecture.hpp"

#include <algorithm>
#include <cctype>

namespace hone::internal::gpu {
namespace {

constexpr double kMaliRegisters = 64;
constexpr double kBifrostRegisters = 60;  // It has 64 too, but spills sooner.
constexpr double kMaliLoad = 64;
constexpr double kMaliTexel = 16;

constexpr double kAdrenoRegisters = 120;  // Of 192. Addresses take the rest.
constexpr double kAdrenoLoad = 14;
constexpr double kAdrenoTexel = 6;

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
  return has("Adreno") || is_freedreno ? Architecture::adreno : Architecture::other;
}

// A Mali's units work side by side, so the busiest counts, and the others a little.
double cost_on(Architecture architecture, const InvocationWork& work) {
  const auto [arithmetic, loads, texels, stores] = work;
  if (architecture == Architecture::adreno) {
    return arithmetic + kAdrenoLoad * (loads + stores) + kAdrenoTexel * texels;
  }
  const double memory = kMaliLoad * (loads + 2 * stores);
  return std::max({arithmetic, memory, kMaliTexel * texels}) + 0.25 * (arithmetic + memory);
}

double pressure_on(Architecture architecture, double registers) {
  const bool is_mali = architecture != Architecture::adreno;
  const double malis = architecture == Architecture::bifrost ? kBifrostRegisters : kMaliRegisters;
  const double share = registers / (is_mali ? malis : kAdrenoRegisters);
  if (share > 1) return kSpilling * share * share;
  return is_mali ? 1 : 1 + 0.25 * share;  // Fewer waves hide less of a load's wait.
}

}  // namespace hone::internal::gpu
