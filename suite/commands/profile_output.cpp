#include <algorithm>
#include <map>
#include <numeric>

#include "kernels/core/text.hpp"
#include "suite/commands/profile.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kListedSteps = 20;

double sum_of_steps(const Profile& profile) {
  double total = 0;
  for (const Profile::Entry& step : profile.steps) total += step.seconds;
  return total;
}

std::vector<std::size_t> slowest_first(const Profile& profile) {
  std::vector<std::size_t> places(profile.steps.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater{},
                           [&](std::size_t place) { return profile.steps[place].seconds; });
  return places;
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string with_end_cut(const std::string& text, std::size_t width) {
  return text.size() <= width ? text : text.substr(0, width - 2) + "..";
}

// Exporters name a node by a path, in which a part often repeats the one before:
// "/features/features.2/conv/conv.0/Conv" says no more than "features.2/conv.0/Conv".
std::string brief_nodes(const std::vector<std::string>& nodes, std::size_t width) {
  if (nodes.empty()) return "-";
  const std::string others = nodes.size() > 1 ? fmt::format(" +{}", nodes.size() - 1) : "";
  width -= others.size();
  if (nodes[0].size() <= width) return nodes[0] + others;
  std::vector<std::string> parts;
  for (const std::string_view part : split(nodes[0], '/')) {
    if (!parts.empty() && part.starts_with(parts.back())) parts.pop_back();
    parts.emplace_back(part);
  }
  // What tells the layers apart is mostly their numbers.
  const auto numbered = std::ranges::find_if(
      parts, [](const std::string& part) { return part.find_first_of("0123456789") != part.npos; });
  if (numbered != parts.end()) parts.erase(parts.begin(), numbered);
  return with_end_cut(join(parts, "/"), width) + others;
}

std::string_view operator_of(const Profile::Entry& step) { return step.problem.op().name; }
std::string_view math_of(const Profile::Entry& step) {
  return step.work.math.empty() ? "none" : step.work.math;
}

std::string shares_by(const Profile& profile, std::string_view (*kind)(const Profile::Entry&)) {
  std::map<std::string_view, double> totals;
  for (const Profile::Entry& step : profile.steps) totals[kind(step)] += step.seconds;
  std::vector<std::pair<std::string_view, double>> ranked(totals.begin(), totals.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& each) { return each.second; });
  const double sum = sum_of_steps(profile);
  std::vector<std::string> words;
  words.reserve(ranked.size());
  for (const auto& [name, seconds] : ranked) {
    words.push_back(fmt::format("{} {}", name, percent(seconds / sum)));
  }
  return join(words, ", ");
}

std::string limits_text(const DeviceLimits& limits) {
  const auto at = [](const DeviceLimits::Bandwidth& each) {
    return fmt::format("{:.0f} GB/s over {}", each.rate / 1e9, format_bytes(each.bytes));
  };
  std::string text =
      fmt::format("{:.0f} GFLOP/s; {}", limits.flops / 1e9, at(limits.bandwidths[0]));
  if (limits.bandwidths.size() > 1) text += ", down to " + at(limits.bandwidths.back());
  if (limits.launch > 0) text += fmt::format("; {} a launch", format_seconds(limits.launch));
  return text;
}

Json step_json(const Profile& profile, std::size_t place, double sum) {
  const auto& [problem, nodes, config, work, seconds] = profile.steps[place];
  const DeviceLimits::Limit limit = profile.limits.of(work);
  return Json::object({{"step", place},
                       {"nodes", Json::row({nodes.begin(), nodes.end()})},
                       {"problem", problem.key()},
                       {"config", config.text()},
                       {"math", math_of(profile.steps[place])},
                       {"seconds", seconds},
                       {"share", seconds / sum},
                       {"flops", work.flops},
                       {"bytes", work.bytes},
                       {"limit", limit.name},
                       {"limit_seconds", limit.seconds},
                       {"of_limit", limit.seconds / seconds}});
}

}  // namespace

void Profile::print_table(bool all) const {
  const double sum = sum_of_steps(*this);
  print_line(fmt::format("{} on {} ({}): {} a run, in {}; {}", network, to_string(device.backend),
                         device.name, format_seconds(seconds), counted(std::ssize(steps), "step"),
                         plan));
  print_line(fmt::format("limits: {}\n", limits_text(limits)));
  Table table(
      {">step", ">time", ">share", ">of limit", "limit", "math", "nodes", "problem", "config"});
  double least = 0;
  double rest = 0;
  for (std::size_t rank = 0; const std::size_t place : slowest_first(*this)) {
    const Entry& step = steps[place];
    const DeviceLimits::Limit limit = limits.of(step.work);
    least += limit.seconds;
    if (!all && rank++ >= kListedSteps) {
      rest += step.seconds;
      continue;
    }
    table.add({std::to_string(place), format_seconds(step.seconds), percent(step.seconds / sum),
               fmt::format("{:.0f}%", 100 * limit.seconds / step.seconds), std::string(limit.name),
               std::string(math_of(step)),
               printable(all ? join(step.nodes, " ") : brief_nodes(step.nodes, 24)),
               all ? step.problem.key() : with_end_cut(layer_of(step.problem.key()), 42),
               all ? step.config.text() : with_end_cut(step.config.text(), 20)});
  }
  if (!all && steps.size() > kListedSteps) {
    table.add({"", format_seconds(rest), percent(rest / sum), "", "", "",
               fmt::format("{} more; see --all", steps.size() - kListedSteps)});
  }
  table.add({"all", format_seconds(sum), percent(1), fmt::format("{:.0f}%", 100 * least / sum)});
  table.print();
  print_line("\nby operator: " + shares_by(*this, operator_of));
  print_line("by math: " + shares_by(*this, math_of));
}

Json Profile::json() const {
  const double sum = sum_of_steps(*this);
  std::vector<Json> rows;
  for (const std::size_t place : slowest_first(*this)) rows.push_back(step_json(*this, place, sum));
  std::vector<Json> bandwidths;
  bandwidths.reserve(limits.bandwidths.size());
  for (const auto& [bytes, rate] : limits.bandwidths) {
    bandwidths.push_back(Json::object({{"bytes", bytes}, {"bytes_per_second", rate}}));
  }
  return Json::object({{"network", network},
                       {"backend", to_string(device.backend)},
                       {"device", device.name},
                       {"source", to_string(source)},
                       {"runs", runs},
                       {"seconds", seconds},
                       {"flops_per_second", limits.flops},
                       {"launch_seconds", limits.launch > 0 ? Json(limits.launch) : Json()},
                       {"bandwidths", Json::row(bandwidths)},
                       {"steps", Json::list(rows)}});
}

Json trace_of(std::span<const Profile> profiles) {
  std::vector<Json> events;
  for (Index track = 1; const Profile& profile : profiles) {
    const std::string title =
        fmt::format("{}/{}", to_string(profile.device.backend), profile.network);
    events.push_back(Json::object({{"name", "thread_name"},
                                   {"ph", "M"},
                                   {"pid", 1},
                                   {"tid", track},
                                   {"args", Json::object({{"name", title}})}}));
    const double sum = sum_of_steps(profile);
    Index start = 0;  // In whole nanoseconds, so that no two events overlap by rounding.
    for (std::size_t place = 0; const Profile::Entry& step : profile.steps) {
      const std::string_view op = step.problem.op().name;
      const auto length = static_cast<Index>(step.seconds * 1e9);
      events.push_back(Json::object({{"name", step.nodes.empty() ? Json(op) : Json(step.nodes[0])},
                                     {"cat", op},
                                     {"ph", "X"},
                                     {"pid", 1},
                                     {"tid", track},
                                     {"ts", static_cast<double>(start) / 1e3},
                                     {"dur", static_cast<double>(length) / 1e3},
                                     {"args", step_json(profile, place++, sum)}}));
      start += length + 2;
    }
    ++track;
  }
  return Json::object({{"displayTimeUnit", "ns"}, {"traceEvents", Json::list(events)}});
}

}  // namespace hone::internal
