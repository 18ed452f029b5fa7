#include "results/records.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace hone::internal {

Id id_of(std::string_view content) {
  return static_cast<Id>(XXH3_64bits(content.data(), content.size()));
}

std::string digest_of(std::string_view content) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(id_of(content)));
}

Setup Setup::of(const DeviceInfo& device) {
  return {device.backend, device.name, device.traits, device.driver, device.threads, device.cores};
}

}  // namespace hone::internal
