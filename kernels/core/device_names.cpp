#include "kernels/core/device_names.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

struct ArmCore {
  std::uint32_t part;  // The implementer and the part number of its MIDR.
  std::string_view name;
  bool is_in_order = false;
};

// A name is part of a device's identity, so a core that is added here must keep its choices. That
// holds because stored names go through full_name() as well.
constexpr std::array<ArmCore, 31> kArmCores{{
    {0x41d03, "Cortex-A53", true},
    {0x41d04, "Cortex-A35", true},
    {0x41d05, "Cortex-A55", true},
    {0x41d07, "Cortex-A57"},
    {0x41d08, "Cortex-A72"},
    {0x41d09, "Cortex-A73"},
    {0x41d0a, "Cortex-A75"},
    {0x41d0b, "Cortex-A76"},
    {0x41d0c, "Neoverse-N1"},
    {0x41d0d, "Cortex-A77"},
    {0x41d40, "Neoverse-V1"},
    {0x41d41, "Cortex-A78"},
    {0x41d44, "Cortex-X1"},
    {0x41d46, "Cortex-A510", true},
    {0x41d47, "Cortex-A710"},
    {0x41d48, "Cortex-X2"},
    {0x41d49, "Neoverse-N2"},
    {0x41d4d, "Cortex-A715"},
    {0x41d4e, "Cortex-X3"},
    {0x41d4f, "Neoverse-V2"},
    {0x41d80, "Cortex-A520", true},
    {0x41d81, "Cortex-A720"},
    {0x41d82, "Cortex-X4"},
    {0x41d85, "Cortex-X925"},
    {0x41d87, "Cortex-A725"},
    {0x51800, "Kryo-2xx-Gold"},
    {0x51801, "Kryo-2xx-Silver", true},
    {0x51802, "Kryo-3xx-Gold"},
    {0x51803, "Kryo-3xx-Silver", true},
    {0x51804, "Kryo-4xx-Gold"},
    {0x51805, "Kryo-4xx-Silver", true},
}};

constexpr std::string_view kMidrMark = "midr-";

// One that isn't listed has no name, and what isn't an Arm core has no part.
ArmCore core_of(std::string_view design) {
  std::uint32_t midr = 0;
  if (design.starts_with(kMidrMark)) {
    std::from_chars(design.data() + kMidrMark.size(), design.data() + design.size(), midr, 16);
  }
  const std::uint32_t part = (midr >> 24 << 12) | (midr >> 4 & 0xfff);
  const auto* known = std::ranges::find(kArmCores, part, &ArmCore::part);
  return known != kArmCores.end() ? *known : ArmCore{part};
}

}  // namespace

std::string full_name(std::string name, std::string_view traits, std::string_view driver) {
  std::set<std::string> cores;
  for (const std::string_view word : split(traits, ' ')) {
    const ArmCore core = core_of(word);
    if (core.part == 0) continue;
    cores.insert(core.name.empty() ? fmt::format("Arm-{:05x}", core.part) : std::string(core.name));
  }
  if (!cores.empty()) return join({cores.begin(), cores.end()}, " + ");

  constexpr std::string_view kAdreno = "Adreno(TM)";
  const std::size_t at = driver.rfind(kAdreno);
  if (!name.ends_with(kAdreno) || at == std::string_view::npos) return name;
  const std::string_view model = driver.substr(at + kAdreno.size());
  return name.append(model.substr(0, model.find(')')));
}

bool is_in_order(std::string_view design) { return core_of(design).is_in_order; }

}  // namespace hone::internal
