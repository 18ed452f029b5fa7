// replay_benchmark PLOT.svg SWEEPS.db...
//
// Runs the strategies against the times that `hone tune --strategy exhaustive` recorded, so it
// needs no device. The guided search may start from the file's other layers, but never from the
// layer itself in either layout.
#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <unordered_map>

#include "kernels/core/syntax.hpp"
#include "results/store.hpp"
#include "tuner/benchmarks/harness.hpp"
#include "tuner/runtime/lookup.hpp"
#include "tuner/search/described_device.hpp"
#include "tuner/search/strategy.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kLeastConfigs = 500;
constexpr int kSeeds = 20;
constexpr std::size_t kGuidedTrials = 60;
constexpr std::size_t kRandomTrials = 3 * kGuidedTrials;

struct Sweep {
  std::unordered_map<std::string, double> seconds;
  std::vector<Config> configs;  // As they were tried, so each variant's default comes first.
  double best = std::numeric_limits<double>::infinity();

  // A failure counts as very slow, so that it has a logarithm.
  double speed_of(const Config& config) const {
    return std::max(best / seconds.at(config.text()), 0.01);
  }
};

Result<Sweep> sweep_of(const std::vector<Trial>& trials) {
  std::map<std::string, std::string> newest_source;
  const auto variant_of = [](const Trial& trial) {
    return trial.config.substr(0, trial.config.find(' '));
  };
  for (const Trial& trial : trials) newest_source[variant_of(trial)] = trial.source_hash;
  Sweep sweep;
  for (const Trial& trial : trials) {
    if (trial.source_hash != newest_source[variant_of(trial)]) continue;
    const auto [known, is_new] = sweep.seconds.emplace(trial.config, trial.seconds());
    known->second = std::min(known->second, trial.seconds());
    sweep.best = std::min(sweep.best, trial.seconds());
    if (!is_new) continue;
    HONE_ASSIGN(sweep.configs.emplace_back(), Config::parse(trial.config));
  }
  return sweep;
}

// Variants whose spaces are exactly the recorded configs. The sweep must outlive them.
Catalog catalog_of(const Sweep& sweep, const Problem& problem, Backend backend) {
  Catalog catalog;
  for (const Config& first : sweep.configs) {
    if (std::ranges::count(catalog, first.variant, &Variant::name) > 0) continue;
    Space space;
    for (const auto& [name, preferred] : first.parameters) {
      std::vector<Value> values;
      for (const Config& config : sweep.configs) {
        const Value* value = config.variant == first.variant ? config.find(name) : nullptr;
        if (value != nullptr && std::ranges::count(values, *value) == 0) values.push_back(*value);
      }
      std::ranges::stable_sort(values, {}, &Value::number);
      space.axis(name, values, preferred);
    }
    space.require("was not recorded",
                  [&sweep](const Config& config) { return sweep.seconds.contains(config.text()); });
    catalog.push_back({std::string(problem.op().name),
                       backend,
                       first.variant,
                       "",
                       {.space = [space](const Problem&, const Device&) { return space; }}});
  }
  return catalog;
}

// The geometric mean, over runs, of the best speed found after each number of trials.
class Curve {
 public:
  void add(const std::vector<double>& speeds) {
    sums_.resize(speeds.size());
    for (std::size_t i = 0; i < speeds.size(); ++i) sums_[i] += std::log(speeds[i]);
    ++runs_;
  }
  double after(std::size_t trials) const { return std::exp(sums_[trials - 1] / runs_); }
  std::size_t size() const { return sums_.size(); }

 private:
  std::vector<double> sums_;
  int runs_ = 0;
};

// As in a real search, the first trial is the default.
std::vector<double> replay(Strategy& strategy, const Candidates& candidates, const Sweep& sweep,
                           std::size_t trials) {
  std::vector<double> speeds;
  for (std::optional config = candidates.default_config(); speeds.size() < trials;) {
    strategy.observe(*config, sweep.seconds.at(config->text()));
    speeds.push_back(std::max(sweep.speed_of(*config), speeds.empty() ? 0 : speeds.back()));
    config = strategy.propose();
  }
  return speeds;
}

struct Curves {
  std::string title;
  int layers = 0;
  Curve guided;
  Curve cold;  // Guided, from an empty database.
  Curve random;

  void print(std::string_view name) const {
    fmt::print("{:7.3f} | {:9.3f} {:9.3f} {:7.3f} | {:9.3f} {:10.3f} | {}\n", random.after(1),
               guided.after(20), guided.after(60), cold.after(60), random.after(60),
               random.after(180), name);
  }
};

Status replay_layer(const Sweep& sweep, const std::string& key, const Setup& setup, Choices others,
                    Curves& all) {
  HONE_ASSIGN(const Problem problem, parse_problem(key));
  const Catalog catalog = catalog_of(sweep, problem, setup.backend);
  DescribedDevice device(setup);
  HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, device));
  leave_out(others, key);
  const std::vector<Config> similar =
      similar_configs({&others, 1}, device.info(), candidates, kSimilarConfigs);

  Curves own;
  const auto add = [&](Curve Curves::* curve, const std::vector<double>& speeds) {
    (own.*curve).add(speeds);
    (all.*curve).add(speeds);
  };
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const auto run = [&](std::string_view name, const std::vector<Config>& start,
                         std::size_t trials) {
      return replay(*make_strategy(name, candidates, start, seed), candidates, sweep, trials);
    };
    add(&Curves::guided, run("guided", similar, kGuidedTrials));
    add(&Curves::cold, run("guided", {}, kGuidedTrials));
    add(&Curves::random, run("random", {}, kRandomTrials));
  }
  ++all.layers;
  own.print(fmt::format("{} ({} configs)", key, sweep.configs.size()));
  return {};
}

Status replay_file(const std::string& path, std::vector<Curves>& panels) {
  HONE_ASSIGN(Store store, Store::open(path, Store::Access::read));
  HONE_ASSIGN(const Choices choices, store.choices());
  for (const Setup& setup : choices.setups()) {
    Curves all{fmt::format("{}: {}", to_string(setup.backend), setup.name)};
    fmt::print("{}\ndefault | guided@20 guided@60 cold@60 | random@60 random@180 |\n", all.title);
    for (const Choices::Row& row : choices.rows()) {
      if (row.choice.is_plan()) continue;
      if (choices.setup_of(row) != setup) continue;
      HONE_ASSIGN(const std::vector<Trial> trials, store.trials(setup, row.choice.problem));
      HONE_ASSIGN(const Sweep sweep, sweep_of(trials));
      if (sweep.configs.size() < kLeastConfigs) continue;
      HONE_TRY(replay_layer(sweep, row.choice.problem, setup, choices, all));
    }
    if (all.layers == 0) continue;
    all.print(fmt::format("geometric mean of {} layers", all.layers));
    panels.push_back(std::move(all));
  }
  return {};
}

// Trials run along x, and the share of the best speed, from 60% to 100%, up y.
std::string panel_svg(const Curves& curves) {
  const auto x = [](double trials) { return 50 + trials * 380 / kRandomTrials; };
  const auto y = [](double speed) { return 280 - (std::max(speed, 0.6) - 0.6) * 600; };
  std::string svg;
  const auto label = [&](double left, double top, std::string text, std::string_view style) {
    std::ranges::replace_if(text, [](char c) { return c == '<' || c == '&'; }, ' ');
    svg += fmt::format("<text x='{:.0f}' y='{:.0f}' {}>{}</text>\n", left, top, style, text);
  };
  label(50, 22, fmt::format("{}, {} layers", curves.title, curves.layers), "font-weight='bold'");
  label(x(90), 315, "trials", "text-anchor='middle'");
  for (std::size_t trials = 0; trials <= kRandomTrials; trials += 30) {
    label(x(trials), 297, std::to_string(trials), "text-anchor='middle'");
  }
  for (const int percent : {60, 70, 80, 90, 97, 100}) {
    label(44, y(percent / 100.0) + 4, fmt::format("{}%", percent), "text-anchor='end'");
    svg += fmt::format("<path d='M50 {:.0f}h380' stroke='#ccc'/>\n", y(percent / 100.0));
  }
  double legend = 225;
  for (const auto& [curve, name, colour] : {std::tuple{&curves.guided, "guided", "#0b62a4"},
                                            {&curves.cold, "guided, empty database", "#3a9d5d"},
                                            {&curves.random, "random", "#c8501e"}}) {
    svg += fmt::format("<polyline fill='none' stroke-width='2' stroke='{}' points='", colour);
    for (std::size_t trials = 1; trials <= curve->size(); ++trials) {
      svg += fmt::format("{:.0f},{:.1f} ", x(trials), y(curve->after(trials)));
    }
    svg += "'/>\n";
    label(280, legend += 15, name, fmt::format("fill='{}'", colour));
  }
  return svg;
}

}  // namespace

Status run_benchmark(std::span<char*> arguments) {
  if (arguments.size() < 2 || !std::string_view(arguments[0]).ends_with(".svg")) {
    return bad_input("usage: replay_benchmark PLOT.svg SWEEPS.db...");
  }
  std::vector<Curves> panels;
  for (const char* path : arguments.subspan(1)) HONE_TRY(replay_file(path, panels));
  if (panels.empty()) return bad_input("no layer has trials of {} configs", kLeastConfigs);
  std::ofstream plot(arguments[0]);
  plot << fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='325' font-family='sans-serif' "
      "font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n",
      450 * panels.size());
  for (std::size_t i = 0; i < panels.size(); ++i) {
    plot << fmt::format("<g transform='translate({})'>\n{}</g>\n", 450 * i, panel_svg(panels[i]));
  }
  plot << "</svg>\n" << std::flush;
  return plot ? Status{} : failure("can't write {}", arguments[0]);
}

}  // namespace hone::internal
