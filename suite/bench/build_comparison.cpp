#include "suite/bench/build_comparison.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "kernels/core/files.hpp"
#include "kernels/core/temporary_folder.hpp"
#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/files/process.hpp"
#include "tuner/confirm/statistics.hpp"

namespace hone::internal {
namespace {

using reports::Cause;
using reports::Finding;
using Kind = reports::Verdict;

// Of a false verdict, shared among all the benchmarks and every look at their intervals.
constexpr double kRisk = 0.02;
constexpr Index kFirstLook = 10;

using Key = std::pair<Backend, std::string>;

// What one build has made of one benchmark.
struct Side {
  std::vector<double> seconds;  // The fastest repetition of each process.
  std::string config;
  Status status;
};

using Sides = std::array<Side, 2>;  // The old and the new.

std::set<Index> looks_within(Index most_pairs) {
  std::set<Index> looks{most_pairs};
  for (Index pairs = kFirstLook; pairs < most_pairs; pairs += pairs / 2) looks.insert(pairs);
  return looks;
}

// Runs one process, and adds its times to the benchmarks that are `open`, or to all if none is.
Status run_side(std::vector<std::string> command, std::size_t side, const std::set<Key>& open,
                std::map<Key, Sides>& benchmarks, Status& missing) {
  Process process{std::move(command)};
  // A layer that neither build can run is in no finding.
  process.on_error_line = [&](const std::string& line) {
    if (open.empty() && side == 1 && line.starts_with("hone: ")) note(line);
  };
  HONE_ASSIGN(const int status, process.run());
  const auto output = nlohmann::json::parse(process.output, nullptr, false);
  if (!output.contains("benchmarks")) {
    return {status == 2 || status == 5 ? static_cast<Code>(status) : Code::failure,
            fmt::format("the {} hone gave no benchmarks, but status {}: {}",
                        side == 0 ? "old" : "new", status, process.last_words)};
  }
  if (status == static_cast<int>(Code::unavailable))
    missing = unavailable("a backend is unavailable; see `hone devices`");
  std::set<Key> seen;
  for (const auto& entry : output["benchmarks"]) {
    // It is BACKEND/KEY and what Google Benchmark appends. A key may have slashes of its own.
    std::string name = entry.value("run_name", "");
    name = name.substr(0, std::min(name.rfind("/iterations:"), name.rfind("/manual_time")));
    const std::size_t slash = name.find('/');
    if (entry.value("run_type", "") != "iteration" || slash == std::string::npos) continue;
    HONE_ASSIGN(const Backend backend, parse_backend(name.substr(0, slash)));
    const Key key{backend, name.substr(slash + 1)};
    if (!open.empty() && !open.contains(key)) continue;
    Side& result = benchmarks[key][side];
    if (entry.value("error_occurred", false)) {
      result.status = {status == 4 ? Code::wrong_output : Code::failure,
                       entry.value("error_message", "")};
      continue;
    }
    if (seen.insert(key).second) result.seconds.push_back(INFINITY);
    result.seconds.back() = std::min(result.seconds.back(), entry.value("real_time", 0.0) * 1e-6);
    const std::string label = entry.value("label", "");
    result.config = label.substr(label.find(' ') + 1);
  }
  return {};
}

// Gives whether more pairs could change nothing.
bool judge(const Sides& sides, Index pairs, double confidence, double min_effect,
           Finding& finding) {
  const auto& [was, is] = sides;
  if (!is.status) {
    finding.verdict = is.status.code() == Code::wrong_output ? Kind::wrong : Kind::failed;
    finding.detail = is.status.message();
    return true;
  }
  const bool has_old = std::ssize(was.seconds) == pairs;
  const bool has_new = std::ssize(is.seconds) == pairs;
  finding.old_seconds = has_old ? typical_seconds(was.seconds) : 0;
  finding.new_seconds = has_new ? typical_seconds(is.seconds) : 0;
  if (!has_old || !has_new) {
    finding.verdict = has_new ? Kind::added : Kind::vanished;
    return true;
  }
  if (confidence == 0) return false;
  finding.ratio = paired_gain(is.seconds, was.seconds, confidence);
  finding.detectable = reports::detectable_in(finding.ratio, min_effect);
  finding.verdict = reports::verdict_on(finding.ratio, min_effect);
  finding.detail = counted(pairs, "pair") + " of processes";
  if (finding.verdict != Kind::slower && finding.verdict != Kind::faster) {
    return finding.ratio.high < 1 + min_effect && finding.ratio.low > 1 / (1 + min_effect);
  }
  finding.cause = was.config == is.config ? Cause::source : Cause::choice;
  finding.detail += was.config == is.config
                        ? ", all with one config"
                        : fmt::format("; the config went from {} to {}", was.config, is.config);
  return true;
}

}  // namespace

Result<reports::Comparison> BuildComparison::run(Status& missing) const {
  TemporaryFolder temporary;
  HONE_ASSIGN(const std::string folder, temporary.path());
  const std::string workload = folder + "/problems.txt";
  const std::set<Index> looks = looks_within(most_pairs);
  std::map<Key, Sides> benchmarks;
  std::map<Key, Finding> findings;
  std::set<Key> open;
  std::set<std::string> lines(problems.begin(), problems.end());
  std::set<Backend> wanted(backends.begin(), backends.end());
  for (Index pairs = 1; pairs <= most_pairs && !lines.empty(); ++pairs) {
    HONE_TRY(write_output(workload, join({lines.begin(), lines.end()}, "\n")));
    for (const std::size_t side : {pairs % 2, 1 - pairs % 2}) {
      std::vector<std::string> command = side == 0 ? old_command : new_command;
      command.insert(command.end(),
                     {workload, "--layout=nchw", "--json", "--benchmark_repetitions=8",
                      "--benchmark_min_time=0.003", "--benchmark_report_aggregates_only=false",
                      "--benchmark_enable_random_interleaving=true"});
      for (const Backend backend : wanted)
        command.push_back(fmt::format("--backend={}", to_string(backend)));
      HONE_TRY(run_side(std::move(command), side, open, benchmarks, missing));
    }
    if (pairs == 1) {
      for (const auto& [key, sides] : benchmarks) open.insert(key);
    }
    const double confidence =
        looks.contains(pairs) ? 1 - kRisk / static_cast<double>(looks.size() * benchmarks.size())
                              : 0;
    std::erase_if(open, [&](const Key& key) {
      return judge(benchmarks[key], pairs, confidence, min_effect, findings[key]);
    });
    lines.clear();
    wanted.clear();
    for (const auto& [backend, problem] : open) {
      wanted.insert(backend);
      lines.insert(problem);
    }
    if (looks.contains(pairs))
      note(fmt::format("after {}, {} of {} decided", counted(pairs, "pair"),
                       benchmarks.size() - open.size(),
                       counted(std::ssize(benchmarks), "benchmark")));
  }
  reports::Comparison comparison;
  for (auto& [key, finding] : findings) {
    std::tie(finding.setup.backend, finding.problem) = key;
    finding.command =
        reports::bench_command_for(key.second, key.first, benchmarks[key][1].config, options);
    comparison.findings.push_back(std::move(finding));
  }
  comparison.sort();
  return comparison;
}

}  // namespace hone::internal
