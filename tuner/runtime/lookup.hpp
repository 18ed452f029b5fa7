// Which config an app gets for a problem, and why. It only reads, so threads may call it at once.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/candidates.hpp"
#include "results/choices.hpp"

namespace hone::internal {

// In the order in which they are sought.
enum class ChoiceSource {
  exact,     // Tuned for this problem, device, driver, limits and source.
  stale,     // Likewise, but under another driver or source.
  nearest,   // Tuned for something similar, and made legal.
  fallback,  // The default.
};

std::string_view to_string(ChoiceSource source);  // "exact", "stale", "nearest" or "default"

struct Selection {
  Config config;  // Legal and complete, so within the device's limit on threads.
  ChoiceSource source = ChoiceSource::fallback;
  std::string reason;
  const Choice* choice = nullptr;  // What it came from, within the layers. Null for the default.

  // The stored time. Zero unless it is from this problem's own choice: exact or stale.
  double seconds() const {
    return source <= ChoiceSource::stale && choice != nullptr ? choice->seconds : 0;
  }
};

// Among choices of one source, a later layer wins. `device` is the one that `candidates` is for.
Selection lookup(std::span<const Choices> layers, const DeviceInfo& device,
                 const Candidates& candidates);

// As lookup(), but only an exact or a stale choice. It takes no longer in a larger database.
std::optional<Selection> own_choice(std::span<const Choices> layers, const DeviceInfo& device,
                                    const Candidates& candidates);

// What own_choice() is made of. `judge` gives a stored choice's config, or nothing if that can't be
// used, and whether it is of today's source.
struct StoredConfig {
  Config config;
  bool is_current = true;
};
std::optional<Selection> own_choice(
    std::span<const Choices> layers, const DeviceInfo& device, std::string_view key,
    const std::function<std::optional<StoredConfig>(const Choice&)>& judge);

// If the device can't build or launch the selection's config, makes it the next that it can. Gives
// whether it did.
Result<bool> fall_back(Selection& selection, const Candidates& candidates);

// Falls back if it has to.
Result<Prepared> prepare_selected(Selection& selection, const Candidates& candidates,
                                  const Constants& constants);

// Up to `limit` distinct legal configs from the most similar choices, nearest first, however far
// those are. A search starts from them.
std::vector<Config> similar_configs(std::span<const Choices> layers, const DeviceInfo& device,
                                    const Candidates& candidates, std::size_t limit);

}  // namespace hone::internal
