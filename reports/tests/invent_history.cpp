// invent_history FILE RUNS LAYERS [NETWORKS UNITS]
//
// Fills a database with the invented nights of five units, or as many as given, each with two
// benchmarks for each layer and network. The last night has a regression of each cause and a dead
// unit. No figure in it was measured.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "kernels/core/syntax.hpp"
#include "reports/output.hpp"
#include "results/store.hpp"

namespace hone::internal {
namespace {

constexpr Timestamp kDay = Timestamp{86400} * 1'000'000;
constexpr Timestamp kLastNight = Timestamp{1'767'232'800} * 1'000'000;

struct Unit {
  std::string name;
  Setup setup;
  double flops;  // A second, like the bytes.
  double bytes;
};

std::vector<Unit> units() {
  return {{"board-1", {Backend::cpu, "Example CPU", "neon", "", 4, "4"}, 60e9, 8e9},
          {"board-2", {Backend::gles, "Example GPU B", "", "23.1"}, 110e9, 9e9},
          {"phone-1", {Backend::opencl, "Example GPU A", "", "r38"}, 420e9, 24e9},
          {"phone-2", {Backend::opencl, "Example GPU C", "", "512.6"}, 700e9, 32e9},
          {"server", {Backend::cpu, "Example server CPU", "avx2", "", 8, "8"}, 560e9, 40e9}};
}

Problem make_layer(int number) {
  const int shape = number / 2;
  const int side = 56 >> (shape % 4);
  const int channels = (32 << (shape % 4)) + 8 * (shape / 12);
  const char* kind =
      std::array{"kernel=3 pad=1", "kernel=1", "kernel=3 pad=2 dilation=2"}[shape / 4 % 3];
  return *parse_problem(fmt::format("conv input=1x{0}x{1}x{1} out={0} {2} layout={3}", channels,
                                    side, kind, number % 2 == 0 ? "nhwc" : "nchw"));
}

const Problem& layer(int number) {
  static std::map<int, Problem> known;
  if (!known.contains(number)) known.emplace(number, make_layer(number));
  return known.at(number);
}

double ideal_seconds(const Unit& unit, const Problem& problem) {
  return std::max(problem.flops() / unit.flops, static_cast<double>(problem.bytes()) / unit.bytes);
}

double tuned_seconds(const Unit& unit, int number) {
  return ideal_seconds(unit, layer(number)) * (1.2 + 0.1 * (number * 7 % 9) + 0.2 * (number % 2));
}

double gain_of(int number) { return 1.05 + 0.12 * (number * 5 % 7); }

std::string config_at(const Setup& setup, const char* variant, int x, int y) {
  return setup.backend == Backend::cpu
             ? fmt::format("{} block={} split={} threads={}", variant, 24 << (x / 3),
                           std::array{"both", "channels", "pixels"}[x % 3], y + 1)
             : fmt::format("{} group_x={} group_y={} tile_rows=4", variant, 2 << x, 2 << y);
}

Status tune(Store& store, const Unit& unit, int number) {
  const std::string key = layer(number).key();
  const double best = tuned_seconds(unit, number);
  std::vector<Trial> trials;
  for (const char* variant : {"tiled", "winograd", "im2col"}) {
    for (int cell = 0; cell < 24; ++cell) {
      const int x = cell % 6;
      const int y = cell / 6;
      const double loss = (1 + 0.2 * std::abs(x - 2)) * (1 + 0.3 * (3 - y)) *
                          (variant[0] == 't' ? 1 : (variant[0] == 'w' ? 1.15 : 1.6));
      trials.push_back(
          {config_at(unit.setup, variant, x, y), "1", "guided", Outcome::ok, "", {best * loss}});
    }
  }
  trials.back().outcome = Outcome::timeout;
  HONE_TRY(store.add(unit.setup, key, trials));
  return store.choose(
      unit.setup, {key, config_at(unit.setup, "tiled", 2, 3), "1", best, best * gain_of(number)});
}

// Its steps are up to 30 of the layers, which `measured` has. One model has just grown.
Measurement invent_network(const Unit& unit, int number, int age,
                           std::span<const Measurement* const> measured) {
  const bool has_grown = number == 1 && age < 2 && unit.name.starts_with("phone-2");
  const std::array names{"classifier", "detector", "segmenter"};
  Measurement whole{unit.setup,
                    fmt::format("network/{}{}", names[number % 3],
                                number < 3 ? "" : fmt::format("-{}", number / 3 + 1)),
                    measured[0]->purpose};
  std::vector<MeasuredStep> steps;
  NetworkRecord record;
  for (int place = 0; place < std::min<Index>(std::ssize(measured) - number % 3, 30); ++place) {
    const auto which = static_cast<int>((number * 7 + place) % measured.size());
    const Measurement& own = *measured[which];
    const Index count = 1 + (place + number) % 4 + (has_grown && place == 2 ? 29 : 0);
    steps.push_back({own.problem,
                     count,
                     own.subject.config,
                     own.subject.source_hash,
                     {fmt::format("/block{}/Conv", place)}});
    record.step_seconds.push_back(own.seconds);
    record.least_seconds.push_back(ideal_seconds(unit, layer(which)));
    whole.seconds += own.seconds * static_cast<double>(count);
  }
  whole.subject = subject_of(digest_of(whole.problem + (has_grown ? "+" : "")), steps);
  record.median_seconds = 1.03 * whole.seconds;
  record.p99_seconds = 1.2 * whole.seconds;
  record.first_seconds = 0.04 + whole.seconds;
  record.peak_bytes = Index{12 + number} << 20;
  record.error = 2e-6;
  record.steps = std::make_shared<std::vector<MeasuredStep>>(std::move(steps));
  whole.network = std::move(record);
  return whole;
}

// `age` is in nights before the last.
Status invent_night(Store& store, Unit unit, int age, int layers, int networks,
                    std::mt19937& random) {
  const Timestamp start = kLastNight - age * kDay;
  Run run{unit.name,
          start,
          format_date(start).substr(0, 10),
          RunState::finished,
          "",
          fmt::format("{:07x}", static_cast<std::uint64_t>(id_of(std::to_string(age))) >> 36),
          "GNU 12.2.0"};
  if (unit.name == "board-2" && age < 2) {
    run.state = RunState::dead;
    run.message = "ssh://board-2: No route to host";
    return store.record(run);
  }
  run.governor = "performance";
  run.celsius = 40 + random() % 20;
  const bool has_new_driver = unit.name == "phone-1" && age < 1;
  if (has_new_driver) unit.setup.driver = "r40";
  std::vector<Measurement> measurements;
  const auto add = [&](const Problem& problem, Purpose purpose, MeasuredConfig subject,
                       double seconds) {
    seconds *= std::lognormal_distribution(0.0, 0.012)(random);
    measurements.push_back({unit.setup, problem.key(), purpose, std::move(subject), {}, seconds});
  };
  for (const auto& [purpose, line] : {std::pair{Purpose::compute, "gemm m=512 n=512 k=512"},
                                      {Purpose::memory, "flatten input=1x16777216"}}) {
    add(*parse_problem(line), purpose, {}, ideal_seconds(unit, *parse_problem(line)));
  }
  for (int number = 0; number < layers; ++number) {
    MeasuredConfig tuned{config_at(unit.setup, "tiled", 2, 3), "1"};
    double seconds = tuned_seconds(unit, number);
    add(layer(number), Purpose::untuned, {config_at(unit.setup, "im2col", 1, 3), "1"},
        seconds * gain_of(number));
    if (number == 0 && age > 25) {
      tuned.config = config_at(unit.setup, "winograd", 2, 3);
      seconds *= 1.15;
    }
    if (unit.name == "board-1" && number == 0 && age < 3) {
      tuned.source_hash = "2";
      seconds *= 1.31;
    }
    if (has_new_driver && number == 4) seconds *= 1.18;
    if (unit.name == "server" && number == 3) seconds *= 1 + 0.003 * std::max(50 - age, 0);
    add(layer(number), Purpose::tuned, std::move(tuned), seconds);
  }
  measurements.reserve(measurements.size() + std::size_t{2} * networks);
  std::map<Purpose, std::vector<const Measurement*>> measured;
  for (const Measurement& each : measurements) measured[each.purpose].push_back(&each);
  for (int number = 0; number < 2 * networks; ++number) {
    measurements.push_back(invent_network(
        unit, number / 2, age, measured[number % 2 == 0 ? Purpose::tuned : Purpose::untuned]));
  }
  return store.record(run, measurements);
}

Status invent(const std::string& path, int runs, int layers, int networks, int unit_count) {
  HONE_ASSIGN(Store store, Store::open(path, Store::Access::create));
  std::mt19937 random(1);
  for (int place = 0; place < unit_count; ++place) {
    Unit unit = units()[place % 5];
    if (place >= 5) unit.name = fmt::format("rack-{}", place - 4);
    for (int number = 0; number < layers && place < 5; ++number)
      HONE_TRY(tune(store, unit, number));
    for (int age = runs - 1; age >= 0; --age)
      HONE_TRY(invent_night(store, unit, age, layers, networks, random));
  }
  return {};
}

}  // namespace
}  // namespace hone::internal

int main(int count, char** words) {
  const auto number = [&](int place, int absent) {
    return place < count ? std::atoi(words[place]) : absent;
  };
  const hone::Status status =
      count == 4 || count == 6
          ? hone::internal::invent(words[1], number(2, 0), number(3, 0), number(4, 0), number(5, 5))
          : hone::internal::bad_input("usage: invent_history FILE RUNS LAYERS [NETWORKS UNITS]");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return static_cast<int>(status.code());
}
