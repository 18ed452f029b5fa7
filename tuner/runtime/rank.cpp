#include <algorithm>
#include <set>

#include "kernels/core/syntax.hpp"
#include "tuner/runtime/state.hpp"

namespace hone {
namespace {

void add_layers(const std::vector<internal::Layer>& layers, const internal::DeviceState& device,
                Estimate& estimate) {
  std::set<std::string_view> seen;
  for (const internal::Layer& layer : layers) {
    // A problem that the device can't run is one that it doesn't cover.
    const auto candidates = internal::Candidates::of(device.catalog, layer.problem, *device.device);
    const double seconds = candidates ? device.select(*candidates).seconds : 0;
    estimate.seconds += seconds * layer.count;
    if (!seen.insert(layer.problem.key()).second) continue;
    ++estimate.problems;
    if (seconds > 0) ++estimate.covered;
  }
}

}  // namespace

Result<std::vector<Estimate>> rank(const std::vector<const Device*>& devices,
                                   const std::vector<std::string>& lines, DataType dtype) try {
  HONE_TRY(internal::check_known(Layout::nchw, dtype));
  if (std::ranges::count(devices, nullptr) > 0) return internal::bad_input("a device is null");
  std::vector<Estimate> estimates;
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    std::vector<internal::Layer> layers;
    for (const std::string& line : lines) {
      HONE_ASSIGN(const auto swept, internal::parse_sweep(line, {{layout}, dtype},
                                                          internal::kMaxProblems - layers.size()));
      layers.insert(layers.end(), swept.begin(), swept.end());
    }
    for (std::size_t i = 0; i < devices.size(); ++i) {
      estimates.push_back({.device = i, .layout = layout});
      add_layers(layers, *internal::Access::state(*devices[i]), estimates.back());
    }
  }
  std::ranges::stable_sort(estimates, {}, [](const Estimate& each) {
    return std::pair(each.problems - each.covered, each.seconds);
  });
  return estimates;
} catch (const std::bad_alloc&) {
  return internal::out_of_memory();
}

}  // namespace hone
