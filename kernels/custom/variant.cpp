// A user's kernel as a variant.
#include <algorithm>

#include "kernels/core/text.hpp"
#include "kernels/custom/instance.hpp"

namespace hone::internal::custom {
namespace {

// Only tuning has checked a kernel, so it is nobody's default until it has won.
constexpr double kDistrust = 1e6;

bool sizes_a_group(const UserKernel& kernel, std::size_t parameter) {
  return std::ranges::any_of(kernel.launches, [&](const UserKernel::Launch& launch) {
    return std::ranges::any_of(launch.local, [&](const Formula& formula) {
      return formula.uses(kernel.size_names.size() + parameter);
    });
  });
}

}  // namespace

Space space_of(const std::shared_ptr<const UserKernel>& kernel, const Problem& problem,
               const DeviceInfo& device, const std::array<Index, 3>& limits) {
  const std::optional<Shape> sizes = kernel->sizes_of(problem);
  if (!sizes) return Space::none("needs " + quote(kernel->pattern));
  if (const Status status = check_arguments(*kernel, problem); !status) {
    return Space::none(status.message());
  }
  Space space;
  for (std::size_t i = 0; i < kernel->parameters.size(); ++i) {
    const Axis& axis = kernel->parameters[i].axis;
    sizes_a_group(*kernel, i) ? space.launch_axis(axis.name, axis.values, axis.preferred)
                              : space.axis(axis.name, axis.values, axis.preferred);
  }
  const auto values = [kernel, own = *sizes, limits](const Config& config) {
    std::vector<double> all = values_of(*kernel, own, config);
    all.insert(all.end(), limits.begin(), limits.end());
    return all;
  };
  for (const Formula& constraint : kernel->constraints) {
    space.require("needs " + constraint.text(), [values, &constraint](const Config& config) {
      return constraint.holds(values(config));
    });
  }
  // Any other mistake in a launch's sizes is reported when the config is tried.
  for (const UserKernel::Launch& launch : kernel->launches) {
    if (launch.local.empty()) continue;
    space.require(fmt::format("the work group is past the limit of {}", limits[0]),
                  [values, &launch, most = limits[0]](const Config& config) {
                    const std::vector<double> own = values(config);
                    double group = 1;
                    for (const Formula& side : launch.local) group *= side(own);
                    return !(group > static_cast<double>(most));
                  });
  }
  const Index constants = Problem::bytes_of(problem.constants());
  space.footprint([kernel, problem, constants](const Config& config) {
    if (kernel->workspaces.empty()) return Footprint{0, constants};
    const Result<Instance> instance = Instance::of(*kernel, problem, config);
    return Footprint{instance ? instance->offsets.back() : 0, constants};
  });
  if (!kernel->competes) return space;
  const double seconds = kDistrust * (device.rates.launch + problem.flops() / device.rates.flops +
                                      problem.bytes() / device.rates.bytes);
  return space.estimate([seconds](const Config&) { return seconds; }).reads_residual();
}

Variant variant_of(const std::shared_ptr<const UserKernel>& kernel) {
  Variant variant{.folder = kernel->title,
                  .backend = kernel->backend,
                  .name = kernel->title,
                  .source_hash = kernel->source_hash,
                  .user = kernel};
  if (kernel->backend == Backend::cpu) {
    variant.algorithm = cpu_algorithm(kernel);
  } else if constexpr (HONE_OPENCL || HONE_GLES) {
    variant.algorithm = gpu_algorithm(kernel);
  }
  if (!kernel->competes) return variant;
  const Phrase phrase = *parse_phrase(kernel->pattern);
  variant.folder = phrase.head;
  const auto dtype = std::ranges::find(phrase.settings, "dtype", &Phrase::Setting::name);
  variant.algorithm.is_quantised =
      std::ranges::find(operators(), phrase.head, &Operator::name)->takes_quantised &&
      dtype != phrase.settings.end() && (dtype->value == "u8" || dtype->value == "i8");
  return variant;
}

}  // namespace hone::internal::custom
