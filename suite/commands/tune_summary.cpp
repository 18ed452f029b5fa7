#include "suite/commands/tune_summary.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "kernels/core/text.hpp"
#include "kernels/graph/plan.hpp"
#include "reports/output.hpp"
#include "suite/commands/totals.hpp"

namespace hone::internal {
namespace {

using State = JobReport::State;

constexpr std::array<std::string_view, 4> kStates{"tuned", "kept", "left", "failed"};

// Layouts are timed minutes apart, so a smaller difference may be the machine's.
constexpr double kLayoutMargin = 1.03;

std::vector<Total> totals_on(const TuneSummary& summary, std::size_t device,
                             const Workload& workload) {
  std::unordered_map<std::string_view, const Choice*> choices;
  for (const JobReport& report : summary.reports[device]) {
    if (report.choice) choices[report.choice->problem] = &*report.choice;
  }
  return totals_of(workload, [&](const Problem& problem) { return choices[problem.key()]; });
}

// Of the steps that it runs, as if they were a workload.
Total network_total(const TuneSummary& summary, const TuneSummary::Network& network) {
  return totals_on(summary, network.device, {.layers = network.steps})[0];
}

void print_networks(const TuneSummary& summary) {
  if (summary.networks.empty()) return;
  Table table({"network", "backend", ">steps tuned alone", ">default", ">tuned", ">gain", "plan"});
  for (const TuneSummary::Network& network : summary.networks) {
    const Total total = network_total(summary, network);
    std::vector<std::string> row{network.key,
                                 std::string(to_string(summary.devices[network.device].backend)),
                                 fmt::format("{} of {}", total.covered, total.layers)};
    if (const std::optional<Choice>& plan = network.plan.choice) {
      row.insert(row.end(), {format_seconds(plan->default_seconds), format_seconds(plan->seconds),
                             format_gain(plan->gain), NetworkPlan::parse(plan->config).summary()});
    } else {
      row.insert(row.end(),
                 {"-", "-", "-", network.plan.state == State::failed ? "failed" : "left untuned"});
    }
    table.add(std::move(row));
  }
  print_line("");
  table.print();
}

void print_accuracy(const TuneSummary::Network& network, const Accuracy& a, Backend backend) {
  print_line(fmt::format("\n{} on {}: the error is {:.1e} on {}, within {}, with {} of {} in f32",
                         network.key, to_string(backend), a.error, counted(a.samples, "sample"),
                         a.tolerance, a.in_f32.size(), counted(a.products, "product")));
  print_line(fmt::format("it takes {}, against {} with all in f32: {:.2f}x",
                         format_seconds(a.seconds), format_seconds(a.f32_seconds),
                         a.f32_seconds / a.seconds));
  if (!a.in_f32.empty()) print_line("in f32: " + printable(join(a.in_f32, ", ")));
}

Json accuracy_json(const std::optional<Accuracy>& a) {
  if (!a) return {};
  return Json::object({{"error", a->error},
                       {"tolerance", a->tolerance},
                       {"samples", a->samples},
                       {"products", a->products},
                       {"in_f32", Json::row({a->in_f32.begin(), a->in_f32.end()})},
                       {"seconds", a->seconds},
                       {"f32_seconds", a->f32_seconds}});
}

// `identity`, and then what a problem and a plan have in common.
Json report_json(std::vector<Json::Field> identity, const JobReport& report) {
  const Choice choice = report.choice.value_or(Choice{});
  const auto if_chosen = [&](const Json& value) { return report.choice ? value : Json(); };
  const auto if_compared = [&](double value) {
    return choice.default_seconds > 0 ? Json(value) : Json();
  };
  identity.insert(identity.end(),
                  {{"state", kStates[static_cast<std::size_t>(report.state)]},
                   {"config", if_chosen(choice.config)},
                   {"seconds", if_chosen(choice.seconds)},
                   {"default_seconds", if_compared(choice.default_seconds)},
                   {"gain", if_compared(choice.gain.ratio)},
                   {"gain_low", if_compared(choice.gain.low)},
                   {"gain_high", if_compared(choice.gain.high)},
                   {"trials", report.trials},
                   {"failed_trials", report.failures},
                   {"disturbances", report.disturbances},
                   {"cut_short", report.was_cut_short},
                   {"error", report.error.ok() ? Json() : Json(report.error.message())}});
  return Json::object(identity);
}

std::string layout_verdict(const std::vector<Total>& totals) {
  if (!totals[0].is_complete() || !totals[1].is_complete()) {
    return "the faster layout is not known until every layer is tuned";
  }
  const auto [faster, slower] = std::ranges::minmax(totals, {}, &Total::seconds);
  const double ratio = slower.seconds / faster.seconds;
  if (ratio < kLayoutMargin) return "neither layout is clearly faster";
  return fmt::format("{} is the faster layout, by {:.2f}x", faster.layout, ratio);
}

void print_problems(const TuneSummary& summary, std::size_t device) {
  Table table({"problem", ">count", ">default", ">tuned", ">gain", ">rate", "config"});
  std::array<Index, kStates.size()> counts{};
  Index cut_short = 0;
  for (std::size_t i = 0; i < summary.jobs.size(); ++i) {
    if (!summary.jobs[i].is_for(summary.devices[device].backend)) continue;
    const Problem& problem = summary.jobs[i].problem;
    const Index count = summary.jobs[i].count;
    const JobReport& report = summary.reports[device][i];
    ++counts[static_cast<std::size_t>(report.state)];
    cut_short += report.was_cut_short ? 1 : 0;
    if (!report.choice) {
      table.add({problem.key(), std::to_string(count), "-", "-", "-", "-",
                 report.state == State::failed ? "failed" : "left untuned"});
      continue;
    }
    const Choice& choice = *report.choice;
    const bool has_default = choice.default_seconds > 0;
    table.add({problem.key(), std::to_string(count),
               has_default ? format_seconds(choice.default_seconds) : "fails",
               format_seconds(choice.seconds), has_default ? format_gain(choice.gain) : "-",
               format_rate(problem, choice.seconds), choice.config});
  }
  const DeviceInfo& info = summary.devices[device];
  print_line(fmt::format("{}: {}", to_string(info.backend), info.name));
  table.print();
  const auto [tuned, kept, left, failed] = counts;
  std::string line = counted(tuned, "problem") + " tuned";
  if (kept > 0) line += fmt::format(", {} already tuned", kept);
  if (failed > 0) line += fmt::format(", {} failed", failed);
  if (left > 0)
    line += fmt::format(", {} left untuned (the same command goes on with those)", left);
  if (cut_short > 0) {
    line +=
        fmt::format("; the budget ended {} of the searches (a larger one resumes them)", cut_short);
  }
  print_line(line + "\n");
}

}  // namespace

std::string format_gain(const Gain& gain) {
  return gain.low > 1 ? fmt::format("{:.2f}x", gain.ratio) : "no gain";
}

void TuneSummary::print_tables() const {
  for (std::size_t device = 0; device < devices.size(); ++device) print_problems(*this, device);
  Table table({"workload", "backend", "layout", ">layers tuned", ">before", ">after", ">gain"});
  std::vector<std::string> verdicts;
  for (const Workload& workload : workloads) {
    for (std::size_t device = 0; device < devices.size(); ++device) {
      const std::string backend(to_string(devices[device].backend));
      const std::vector<Total> totals = totals_on(*this, device, workload);
      for (const Total& total : totals) {
        std::vector<std::string> row{workload.name, backend, std::string(total.layout),
                                     fmt::format("{} of {}", total.covered, total.layers)};
        const double gain = total.default_seconds / total.seconds;
        if (total.covered > 0) {
          row.insert(row.end(),
                     {format_seconds(total.default_seconds), format_seconds(total.seconds),
                      total.has_gain && gain >= 1.005 ? fmt::format("{:.2f}x", gain) : "no gain"});
        }
        table.add(std::move(row));
      }
      if (totals.size() < 2) continue;
      verdicts.push_back(
          fmt::format("{} on {}: {}", workload.name, backend, layout_verdict(totals)));
    }
  }
  table.print();
  for (const std::string& verdict : verdicts) print_line(verdict);
  print_networks(*this);
  for (const Network& each : networks) {
    if (each.accuracy) print_accuracy(each, *each.accuracy, devices[each.device].backend);
  }
}

void TuneSummary::print_json() const {
  std::vector<Json> problems;
  std::vector<Json> totals;
  std::vector<Json> plans;
  for (std::size_t device = 0; device < devices.size(); ++device) {
    const std::string_view backend = to_string(devices[device].backend);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (!jobs[i].is_for(devices[device].backend)) continue;
      problems.push_back(report_json({{"problem", jobs[i].problem.key()},
                                      {"backend", backend},
                                      {"device", devices[device].name},
                                      {"count", jobs[i].count}},
                                     reports[device][i]));
    }
    for (const Workload& workload : workloads) {
      for (const Total& total : totals_on(*this, device, workload)) {
        totals.push_back(Json::object({{"workload", workload.name},
                                       {"backend", backend},
                                       {"layout", total.layout},
                                       {"layers", total.layers},
                                       {"tuned_layers", total.covered},
                                       {"seconds", total.seconds},
                                       {"default_seconds", total.default_seconds}}));
      }
    }
  }
  for (const Network& network : networks) {
    const Total total = network_total(*this, network);
    plans.push_back(report_json({{"network", network.key},
                                 {"backend", to_string(devices[network.device].backend)},
                                 {"device", devices[network.device].name},
                                 {"steps", total.layers},
                                 {"tuned_steps", total.covered},
                                 {"accuracy", accuracy_json(network.accuracy)}},
                                network.plan));
  }
  Json::object({{"problems", Json::list(problems)},
                {"totals", Json::list(totals)},
                {"networks", Json::list(plans)}})
      .print();
}

}  // namespace hone::internal
