#include "suite/bench/benchmark_flags.hpp"

#include <benchmark/benchmark.h>
#include <regex.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <stdexcept>

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

constexpr Index kMostIterations = 1'000'000'000;  // The library's own limit.

BenchmarkFlags configured;

// Removes a flag from `words`. As in the library, the environment has its default.
std::string take_flag(std::vector<std::string>& words, const std::string& name,
                      const char* fallback) {
  std::string variable = "benchmark_" + name;
  const std::string prefix = "--" + variable + "=";
  for (char& c : variable) c = static_cast<char>(std::toupper(c));
  const char* const inherited = std::getenv(variable.c_str());
  std::string value = inherited != nullptr ? inherited : fallback;
  std::erase_if(words, [&](const std::string& word) {
    if (word.starts_with(prefix)) value = word.substr(prefix.size());
    return word.starts_with(prefix);
  });
  return value;
}

// The library crashes, or never ends, on times that it parses but can't use.
Status give_seconds(std::vector<std::string>& words, std::string_view name, const std::string& text,
                    std::string_view or_else = "") {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  const std::string_view unit = end;
  if (end != text.c_str() && (unit.empty() || unit == "s") && seconds >= 0 && seconds <= 1e6) {
    words.push_back(fmt::format("--benchmark_{}={}", name, seconds));
    return {};
  }
  return bad_input("--benchmark_{} takes seconds, as in 0.5s{}, not {}", name, or_else,
                   quote(text));
}

Status respell_lengths(std::vector<std::string>& words) {
  std::string time = take_flag(words, "min_time", "0.5s");
  std::string warmup = take_flag(words, "min_warmup_time", "0s");
  std::string repetitions = take_flag(words, "repetitions", "1");
  std::ranges::replace(words, std::string("--benchmark_dry_run"), "--benchmark_dry_run=true");
  const std::string dry_run = lower_case(take_flag(words, "dry_run", "false"));
  if (dry_run != "false" && dry_run != "no" && dry_run != "off" && dry_run != "0") {
    time = "1x";
    warmup = "0s";
    repetitions = "1";
  }

  configured.repetitions = parse_integer(repetitions).value_or(0);
  if (configured.repetitions < 1) {
    return bad_input("--benchmark_repetitions takes a whole number from 1, not {}",
                     quote(repetitions));
  }
  words.push_back("--benchmark_repetitions=" + repetitions);
  HONE_TRY(give_seconds(words, "min_warmup_time", warmup));
  const Index runs =
      time.ends_with('x') ? parse_integer(time.substr(0, time.size() - 1)).value_or(0) : 0;
  if (runs < 1 || runs > kMostIterations) {
    return give_seconds(words, "min_time", time, ", or a number of runs, as in 100x");
  }
  configured.iterations = runs;
  return {};
}

// As in the library: an extended regular expression, which a leading '-' negates.
Status read_filter(std::vector<std::string>& words) {
  std::string pattern = take_flag(words, "filter", "");
  words.push_back("--benchmark_filter=" + pattern);
  if (pattern.empty() || pattern == "all") pattern = ".";
  const bool negates = pattern.starts_with('-');
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str() + (negates ? 1 : 0), REG_EXTENDED | REG_NOSUB) != 0) {
    return bad_input("--benchmark_filter: {} is not a regular expression", quote(pattern));
  }
  const std::shared_ptr<regex_t> expression(new regex_t(compiled), [](regex_t* each) {
    regfree(each);
    delete each;
  });
  configured.selects = [=](const std::string& name) {
    return (regexec(expression.get(), name.c_str(), 0, nullptr, 0) == 0) != negates;
  };
  return {};
}

// The library would not notice a file that it couldn't finish, so it is given none.
Status take_outputs(std::vector<std::string>& words) {
  configured.format = take_flag(words, "format", "console");
  configured.out_format = take_flag(words, "out_format", "json");
  configured.out = take_flag(words, "out", "");
  words.insert(
      words.end(),
      {"--benchmark_format=" + configured.format, "--benchmark_out_format=" + configured.out_format,
       configured.out.empty() ? "--benchmark_out=" : "--benchmark_out=/dev/null"});
  if (configured.out.empty() || access(configured.out.c_str(), W_OK) == 0) return {};
  if (errno == ENOENT &&
      access(std::filesystem::absolute(configured.out).parent_path().c_str(), W_OK) == 0) {
    return {};
  }
  return bad_input("{}: can't be written: {}", configured.out, std::strerror(errno));
}

}  // namespace

Status configure_benchmarks(const std::vector<std::string>& flags) {
  std::vector<std::string> words = flags;
  configured = {};
  HONE_TRY(respell_lengths(words));
  HONE_TRY(read_filter(words));
  HONE_TRY(take_outputs(words));
  if (!take_flag(words, "perf_counters", "").empty()) {
    return bad_input("--benchmark_perf_counters is not supported; run hone under `perf stat`");
  }

  static std::string program = "hone";  // The library keeps this pointer.
  std::vector<char*> arguments{program.data()};
  for (std::string& word : words) arguments.push_back(word.data());
  int count = static_cast<int>(arguments.size());
  try {
    // Left to itself, it answers a wrong value with its usage and exit status 0.
    benchmark::Initialize(&count, arguments.data(), [] { throw std::invalid_argument(""); });
  } catch (const std::invalid_argument&) {
    return bad_input("Google Benchmark refuses a value in {}", quote(join(flags, " ")));
  }
  if (count > 1) return bad_input("Google Benchmark doesn't take {}", quote(arguments[1]));
  return {};
}

const BenchmarkFlags& benchmark_flags() { return configured; }

}  // namespace hone::internal
