#include <algorithm>
#include <filesystem>

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "reports/formats.hpp"
#include "results/store.hpp"
#include "suite/bench/build_comparison.hpp"
#include "suite/bench/prepared_case.hpp"
#include "suite/cli/options.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/compare_options.hpp"
#include "suite/files/process.hpp"

namespace hone::internal {
namespace {

using reports::Comparison;
using reports::Finding;

class CompareCommand final : public Command {
 public:
  std::vector<Option> options() override {
    const Setter set_format = [this](const std::string& text) -> Status {
      format_ = lower_case(text);
      for (const char* known : {"table", "markdown", "json", "junit"}) {
        if (format_ == known) return {};
      }
      return bad_input("{} is not one of table, markdown, json, junit", quote(text));
    };
    std::vector<Option> options{
        {"WHAT", "", "OLD_LABEL NEW_LABEL, or with --against, workloads", &words_},
        {"--db", "FILE", "The database of runs, or with --against, of choices", &database_},
        {"--format", "NAME", "table, markdown, json or junit (table)", set_format},
        json_option(json_),
        {"--all", "", "List every benchmark, and not just what changed", &all_},
        {"--only", "TEXT", "Only benchmarks whose name holds this; may be repeated", &filters_},
        {"--accept", "", "Take the regressions shown as the new normal", &accept_}};
    comparing_.declare(options);
    const std::size_t shared = options.size();
    options.push_back({"--against", "OLD_BINARY",
                       "Run that hone and this one in turn; the options below go with it",
                       &against_});
    options.push_back(
        {"--pairs", "N", "The most pairs of processes (60)", integer_setter(pairs_, 5, 10000)});
    call_pattern_.declare(options);
    workloads_.declare_defaults(options);
    workloads_.declare_for_models(options);
    devices_.declare(options);
    for (const Option& option : std::span(options).subspan(shared))
      against_options_.push_back(option.name);
    return options;
  }

  Status run() override {
    if (json_ && !format_.empty() && format_ != "json")
      return bad_input("--json and --format {} disagree", format_);
    for (const GivenOption& each : given) {
      if (against_.empty() && each.name != "--backend" &&
          std::ranges::count(against_options_, each.name) > 0) {
        return bad_input("{} goes with --against", each.name);
      }
      if (!against_.empty() &&
          (each.name == "--accept" || each.name == "--baseline" || each.name == "--unit" ||
           each.name == "--only" || each.name == "--limit")) {
        return bad_input("{} is for stored runs, so it doesn't go with --against", each.name);
      }
    }
    return against_.empty() ? compare_runs() : compare_builds();
  }

 private:
  Status compare_runs() {
    if (database_.empty()) return bad_input("--db is required; see 'hone compare --help'");
    if (!words_.empty() && (words_.size() != 2 || !comparing_.options.old_label.empty())) {
      return bad_input("give two labels, OLD and NEW, or --baseline OLD, or neither");
    }
    if (!words_.empty())
      std::tie(comparing_.options.old_label, comparing_.options.new_label) =
          std::tie(words_[0], words_[1]);
    HONE_ASSIGN(Store store,
                Store::open(database_, accept_ ? Store::Access::write : Store::Access::read));
    HONE_ASSIGN(Judgement judgement, comparing_.judge(store));
    auto& [history, comparison] = judgement;
    if (history.runs.empty())
      return bad_input("{}: it holds no runs; `hone nightly` makes one", database_);
    const std::size_t left_out = std::erase_if(comparison.findings, [&](const Finding& finding) {
      const auto is_in_name = [&](const std::string& text) {
        return finding.name().find(text) != std::string::npos;
      };
      return (!devices_.backends.empty() &&
              std::ranges::count(devices_.backends, finding.setup.backend) == 0) ||
             (!filters_.empty() && std::ranges::none_of(filters_, is_in_name));
    });
    if (left_out > 0 && comparison.findings.empty())
      return bad_input("--only and --backend match no benchmark");
    if (accept_) {
      std::vector<SeriesPoint> points;
      for (Finding& finding : comparison.findings) {
        if (!finding.is_regression()) continue;
        points.emplace_back(finding.series, finding.point);
        finding.is_accepted = true;
      }
      HONE_TRY(store.accept(points));
      note("accepted " + counted(std::ssize(points), "regression"));
    }
    return show(comparison);
  }

  Status compare_builds() {
    if (words_.empty()) return bad_input("--against needs a workload to run");
    workloads_.sources = words_;
    HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
    BuildComparison builds{.backends = devices_.backends,
                           .min_effect = comparing_.options.min_effect,
                           .most_pairs = pairs_};
    for (const Layer& layer : distinct_layers(workloads))
      builds.problems.push_back(layer.problem.key());
    builds.options = device_options_in(given);
    builds.options +=
        (builds.options.empty() || call_pattern_.text().empty() ? "" : " ") + call_pattern_.text();

    builds.new_command = own_command();
    builds.new_command.emplace_back("bench");
    for (const GivenOption& each : given) {
      const bool is_shared = is_device_option(each.name) || each.name == "--db" ||
                             each.name == "--pace" || each.name == "--cold";
      if (is_shared && each.name != "--bundle") builds.new_command.push_back(each.word());
    }
    builds.old_command = builds.new_command;
    if (devices_.target) {
      builds.old_command.push_back("--bundle=" + against_);
      if (!devices_.bundle.empty()) builds.new_command.push_back("--bundle=" + devices_.bundle);
    } else {
      builds.old_command.erase(builds.old_command.begin() + 1,
                               builds.old_command.begin() + std::ssize(own_command()));
      builds.old_command[0] =
          std::filesystem::is_directory(against_) ? against_ + "/hone" : against_;
    }
    Status missing;
    HONE_ASSIGN(const Comparison comparison, builds.run(missing));
    return graver(show(comparison), missing);
  }

  Status show(const Comparison& comparison) const {
    print_line(json_ || format_ == "json" ? reports::as_json(comparison).text()
               : format_ == "markdown"    ? reports::as_markdown(comparison)
               : format_ == "junit"       ? reports::as_junit(comparison)
                                          : reports::as_table(comparison, all_));
    return {comparison.code(), ""};
  }

  std::vector<std::string> words_;
  std::string database_;
  std::string format_;
  bool json_ = false;
  std::vector<std::string> filters_;
  bool all_ = false;
  bool accept_ = false;
  CompareArguments comparing_;

  std::vector<std::string> against_options_;
  std::string against_;
  Index pairs_ = 60;
  CallPattern call_pattern_;
  WorkloadArguments workloads_{WorkloadArguments::Layouts::both};
  DeviceArguments devices_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace hone::internal
