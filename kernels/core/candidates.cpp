#include "kernels/core/candidates.hpp"

#include <algorithm>
#include <iterator>
#include <limits>

#include "kernels/core/float_mode.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

Status check_memory(const Problem& problem, const DeviceInfo& device) {
  if (problem.bytes() > device.memory) {
    return bad_input("its tensors take {} bytes, past the limit of {} that {} has in memory",
                     problem.bytes(), device.memory, device.name);
  }
  for (const Operand& tensor : problem.operands()) {
    if (tensor.extent() > device.max_buffer) {
      return bad_input("the tensor {} takes {} bytes, past the limit of {} for a buffer on {}",
                       to_string(tensor.shape), tensor.extent(), device.max_buffer, device.name);
    }
  }
  return {};
}

Space declared_space(const Variant& variant, const Problem& problem, const Device& device) {
  const DeviceInfo& info = device.info();
  Space space = variant.space(problem, device);
  if (info.strict_math && space.is_spreading() && !space.refusal()) {
    return Space::none("can spread a NaN or an outlier to other outputs (--strict-math)");
  }
  if (space.has_estimate()) return space;
  const double roofline = info.rates.launch + std::max(problem.flops() / info.rates.flops,
                                                       problem.bytes() / info.rates.bytes);
  space.estimate([roofline](const Config&) { return roofline; });
  return space;
}

Space within_memory(Space space, const Problem& problem, const DeviceInfo& device) {
  const Index weights = Problem::bytes_of(problem.constants());
  const Index limit = std::min(device.max_workspace, device.memory - problem.bytes());
  space.require(fmt::format("needs more than the limit of {} bytes for workspace and growth in "
                            "weights (--max-workspace)",
                            limit),
                [declared = space, weights, limit](const Config& config) {
                  const Footprint bytes = declared.footprint_of(config);
                  return bytes.workspace + std::max<Index>(bytes.packed_weights - weights, 0) <=
                         limit;
                });
  return space;
}

Status check_constants(const Problem& problem, const Constants& given) {
  const std::span<const Operand> wanted = problem.constants();
  for (std::size_t i = 0; i < std::max(given.size(), wanted.size()); ++i) {
    const Index bytes = i < given.size() ? std::ssize(given[i]) : 0;
    if (i >= wanted.size() && bytes > 0) {
      return bad_input("{} takes {} constants, but got {} bytes for another", problem.op().name,
                       wanted.size(), bytes);
    }
    if (i >= wanted.size() || bytes == wanted[i].bytes()) continue;
    if (bytes > 0 || !wanted[i].is_optional) {
      return bad_input("{} bytes were given for the {}, but the problem takes {}", bytes,
                       wanted[i].name, wanted[i].bytes());
    }
  }
  return {};
}

// With the largest of its launch axes halved.
Config with_smaller_groups(Config config, const Space& space) {
  Value* largest = nullptr;
  for (std::size_t i = 0; i < space.axes().size(); ++i) {
    Value& value = config.parameters[i].value;
    if (!space.axes()[i].is_launch || value == space.axes()[i].values[0]) continue;
    if (largest == nullptr || value.number > largest->number) largest = &value;
  }
  if (largest != nullptr) largest->number /= 2;
  return config;
}

}  // namespace

Result<Candidates> Candidates::of(const Catalog& catalog, const Problem& problem, Device& device) {
  const FloatMode mode;
  const DeviceInfo& info = device.info();
  HONE_TRY(check_memory(problem, info).at(problem.key()));
  Candidates candidates(catalog, problem, device);
  struct Ranked {
    Entry entry;
    double seconds;
  };
  std::vector<Ranked> ranking;
  for (const Variant& variant : catalog) {
    if (!variant.runs_on(info) || !variant.serves(problem)) continue;
    Space space = declared_space(variant, problem, device);
    const Config bare{.variant = variant.name};
    const std::optional<Config> untuned = space.closest(bare);
    const double seconds =
        untuned ? space.estimate_of(*untuned) : std::numeric_limits<double>::infinity();
    ranking.push_back({{&variant, within_memory(std::move(space), problem, info)}, seconds});
  }
  if (ranking.empty()) {
    return bad_input("{}: {} has no variant on {}", problem.key(), problem.op().name,
                     to_string(info.backend));
  }
  std::ranges::stable_sort(ranking, {}, &Ranked::seconds);
  for (Ranked& each : ranking) candidates.entries_.push_back(std::move(each.entry));
  std::vector<std::string> reasons;
  for (const Entry& entry : candidates.entries_) {
    const Config bare{.variant = entry.variant->name};
    if (std::optional<Config> config = entry.space.closest(bare)) {
      candidates.default_ = *std::move(config);
      return candidates;
    }
    reasons.push_back(candidates.check(bare).status().message());
  }
  return bad_input("{}: no config is legal on {} ({})", problem.key(), info.name,
                   join(reasons, "; "));
}

const Candidates::Entry* Candidates::find(std::string_view variant) const {
  for (const Entry& entry : entries_) {
    if (entry.variant->name == variant) return &entry;
  }
  return nullptr;
}

std::vector<Config> Candidates::all() const {
  std::vector<Config> configs;
  for (const Entry& entry : entries_) {
    std::ranges::move(entry.space.configs(entry.variant->name), std::back_inserter(configs));
  }
  return configs;
}

Result<Config> Candidates::check(const Config& config) const {
  const Entry* entry = find(config.variant);
  if (entry == nullptr) {
    std::vector<std::string> names(entries_.size());
    std::ranges::transform(entries_, names.begin(), [](const Entry& e) { return e.variant->name; });
    return bad_input("unknown variant {}; {} on {} has {}", quote(config.variant),
                     problem_.op().name, to_string(device_->info().backend), join(names, ", "));
  }
  Result<Config> complete = entry->space.check(config);
  if (complete) return complete;
  // Where only memory rules a variant out, what else its preferred values break is beside the
  // point.
  if (config.parameters.empty() && !entry->space.closest(config)) {
    const Space declared = declared_space(*entry->variant, problem_, *device_);
    if (const std::optional<Config> legal = declared.closest(config))
      complete = entry->space.check(*legal);
  }
  return complete.status().at(config.variant);
}

std::optional<Config> Candidates::closest(const Config& config) const {
  const Entry* entry = find(config.variant);
  return entry != nullptr ? entry->space.closest(config) : std::nullopt;
}

Result<Prepared> Candidates::prepare(const Config& config, const Constants& constants) const {
  const FloatMode mode;
  HONE_ASSIGN(Config complete, check(config));
  HONE_TRY(check_constants(problem_, constants));
  const Entry& entry = *find(config.variant);
  HONE_ASSIGN(std::unique_ptr<Kernel> kernel,
              entry.variant->algorithm.prepare(problem_, complete, *device_, constants));
  const Footprint footprint = entry.space.footprint_of(complete);
  return Prepared(std::move(kernel), problem_, std::move(complete), footprint, device_->info());
}

std::vector<Config> Candidates::successors(const Config& config) const {
  std::vector<Config> starts{config};
  for (const Entry& entry : entries_) starts.push_back({.variant = entry.variant->name});
  std::vector<Config> configs;
  for (const Config& start : starts) {
    for (std::optional<Config> next = closest(start);
         next && std::ranges::count(configs, *next) == 0;) {
      configs.push_back(*next);
      next = closest(with_smaller_groups(*next, find(start.variant)->space));
    }
  }
  std::erase(configs, config);
  return configs;
}

Status Candidates::try_launch(const Config& config) const {
  HONE_ASSIGN(const Config complete, check(config));
  const Algorithm& algorithm = find(config.variant)->variant->algorithm;
  return algorithm.try_launch ? algorithm.try_launch(problem_, complete, *device_) : Status{};
}

Status Candidates::compile(const Config& config) const {
  HONE_ASSIGN(const Config complete, check(config));
  const Algorithm& algorithm = find(config.variant)->variant->algorithm;
  return algorithm.compile ? algorithm.compile(problem_, complete, *device_) : Status{};
}

}  // namespace hone::internal
