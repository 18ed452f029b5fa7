#include "kernels/backends/cpu/topology.hpp"

#include <cpuinfo.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>
#include <map>

#include "kernels/backends/cpu/core_kinds.hpp"

namespace hone::internal::cpu {
namespace {

std::vector<Isa> usable_isas() {
#if defined(__aarch64__)
  return {Isa::neon};
#else
  std::vector<Isa> isas;
  if (cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_f16c() &&
      cpuinfo_has_x86_bmi2()) {
    if (cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512vl() && cpuinfo_has_x86_avx512dq() &&
        cpuinfo_has_x86_avx512bw()) {
      isas.push_back(Isa::avx512);
    }
    isas.push_back(Isa::avx2);
  }
  isas.push_back(Isa::scalar);
  return isas;
#endif
}

#if defined(__x86_64__)
// Linux lends the tile registers only to a process that asks.
bool may_use_tiles() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#endif

std::vector<Topology::Extension> usable_extensions() {
  std::vector<Topology::Extension> found;
#if defined(__aarch64__)
  // The kernel lists what every core has.
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) found.push_back({Isa::neon, "dotprod"});
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0) found.push_back({Isa::neon, "fp16"});
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) found.push_back({Isa::neon, "i8mm"});
#elif defined(__x86_64__)
  // Debian 12's cpuinfo knows neither of these.
  std::array<std::array<unsigned, 4>, 2> leaves{};
  for (unsigned i = 0; auto& [eax, ebx, ecx, edx] : leaves) {
    __get_cpuid_count(7, i++, &eax, &ebx, &ecx, &edx);
  }
  const bool has_amx = (leaves[0][3] & 1U << 25) != 0;
  const bool has_avx_vnni = (leaves[1][0] & 1U << 4) != 0;
  if (cpuinfo_has_x86_avx512vnni()) found.push_back({Isa::avx512, "vnni"});
  if (cpuinfo_has_x86_avx512vbmi()) found.push_back({Isa::avx512, "vbmi"});
  if (cpuinfo_has_x86_avx512bf16()) found.push_back({Isa::avx512, "bf16"});
  if (has_amx && may_use_tiles()) found.push_back({Isa::avx512, "amx"});
  if (has_avx_vnni) found.push_back({Isa::avx2, "vnni"});
#endif
  return found;
}

// For each core, the number of its design as it reports that itself. On Arm, cpuinfo takes the
// cores of one DynamIQ cluster for alike, so there Linux is asked, and only where it has no files
// to tell are all taken to be like the caller's.
std::map<int, std::string> own_designs([[maybe_unused]] bool has_cpuinfo,
                                       [[maybe_unused]] const std::vector<int>& cores) {
  std::map<int, std::string> designs;
#if defined(__x86_64__)
  for (std::uint32_t i = 0; has_cpuinfo && i < cpuinfo_get_processors_count(); ++i) {
    const cpuinfo_processor& processor = *cpuinfo_get_processor(i);
    designs[processor.linux_id] = fmt::format("cpuid-{:08x}", processor.core->cpuid);
  }
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_CPUID) == 0) return designs;
  std::uint64_t midr = 0;
  asm volatile("mrs %0, midr_el1" : "=r"(midr));
  for (const int core : cores) designs[core] = fmt::format("midr-{:08x}", midr & 0xffffffff);
#endif
  return designs;
}

}  // namespace

std::string_view to_string(Isa isa) {
  return std::array<std::string_view, 4>{"scalar", "neon", "avx2", "avx512"}[static_cast<int>(isa)];
}

Result<Topology> Topology::detect() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
    return unavailable("could not read which cores this process may use");
  }
  // cpuinfo needs /proc/cpuinfo to be the architecture's own, which under an emulator it is not.
  const bool known = cpuinfo_initialize();
  Topology topology{.name = known ? cpuinfo_get_package(0)->name : "",
                    .isas = usable_isas(),
                    .largest_cache = known ? cpuinfo_get_max_cache_size() : 0,
                    .extensions = usable_extensions()};
  if (topology.name.empty()) topology.name = "CPU";

  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  topology.kinds = kinds_of_cores("", cores, own_designs(known, cores));
  if (const std::vector<int>& fastest = topology.kinds[0].cores; !fastest.empty()) {
    if (const double clock = top_clock("", fastest[0]); clock > 0) topology.clock = clock;
  }
  return topology;
}

}  // namespace hone::internal::cpu
