#include "app.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>

namespace example {
namespace {

template <typename Value>
Value one_of(const std::map<std::string, Value>& values, const std::string& name) {
  if (values.contains(name)) return values.at(name);
  std::string message = "'" + name + "' is not one of";
  for (const auto& each : values) message += " " + each.first;
  check({hone::Code::bad_input, message});
  return {};
}

double seconds_of(const Work& work, int runs) {
  const double start = seconds_now();
  work(runs);
  return (seconds_now() - start) / runs;
}

}  // namespace

Arguments parse_arguments(int argc, char** argv) {
  using enum hone::Backend;
  using enum hone::Layout;
  Arguments arguments;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const bool has_value = i + 1 < argc;
    if (word == "--backend" && has_value) {
      arguments.backend =
          one_of<hone::Backend>({{"cpu", cpu}, {"opencl", opencl}, {"gles", gles}}, argv[++i]);
    } else if (word == "--layout" && has_value) {
      arguments.layout = one_of<hone::Layout>({{"nchw", nchw}, {"nhwc", nhwc}}, argv[++i]);
    } else if (word == "--db" && has_value) {
      arguments.database = arguments.database.layered_with(hone::Database::open(argv[++i]));
    } else if (word == "--cache" && has_value) {
      arguments.program_cache = argv[++i];
    } else if (word.starts_with('-')) {
      check({hone::Code::bad_input,
             "options: --backend cpu|opencl|gles, --layout nchw|nhwc, --db FILE, --cache FOLDER"});
    } else {
      arguments.rest.push_back(word);
    }
  }
  for (const std::string& warning : arguments.database.warnings()) {
    std::fprintf(stderr, "warning: %s\n", warning.c_str());
  }
  return arguments;
}

void check(const hone::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  std::exit(static_cast<int>(status.code()));
}

std::vector<float> generate(const hone::Shape& shape, unsigned seed, float scale) {
  std::size_t count = shape.empty() ? 0 : 1;
  for (const std::int64_t size : shape) count *= size;
  std::vector<float> values(count);
  std::mt19937 random(seed);
  for (float& value : values) value = scale * (static_cast<float>(random() >> 8) / (1 << 23) - 1);
  return values;
}

void check_agreement(const std::vector<float>& got, const std::vector<float>& expected) {
  float scale = 0;
  for (const float value : expected) scale = std::max(scale, std::abs(value));
  const auto is_close = [&](float a, float b) { return std::abs(a - b) <= 1e-3F * scale; };
  if (!std::ranges::equal(got, expected, is_close)) {
    check({hone::Code::wrong_output, "the outputs differ"});
  }
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::vector<double> time_in_turn(const std::vector<Work>& works) {
  const double once = seconds_of(works[0], 1);
  const int runs = static_cast<int>(std::clamp(5e-3 / once, 1.0, 1000.0));
  const int rounds = once > 0.1 ? 1 : 9;
  std::vector<std::vector<double>> samples(works.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < works.size(); ++i) samples[i].push_back(seconds_of(works[i], runs));
  }
  std::vector<double> medians;
  for (std::vector<double>& each : samples) {
    std::ranges::sort(each);
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

}  // namespace example
