#include "results/records.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "kernels/core/device_names.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

std::vector<Index> cores_in_use(std::string_view cores, Index threads) {
  std::vector<Index> counts;
  for (const std::string_view count : split(cores, '+')) {
    threads -= counts.emplace_back(std::min(parse_integer(count).value_or(0), threads));
  }
  return counts;
}

}  // namespace

Id id_of(std::string_view content) {
  return static_cast<Id>(XXH3_64bits(content.data(), content.size()));
}

std::string digest_of(std::string_view content) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(id_of(content)));
}

Setup Setup::of(const DeviceInfo& device) {
  return {device.backend, device.name, device.traits, device.driver, device.threads, device.cores};
}

Setup Setup::from_row(Setup stored) {
  stored.name = full_name(std::move(stored.name), stored.traits, stored.driver);
  return stored;
}

bool Setup::has_limits_of(const DeviceInfo& device) const {
  return threads == device.threads &&
         (cores == device.cores ||
          cores_in_use(cores, threads) == cores_in_use(device.cores, threads));
}

}  // namespace hone::internal
