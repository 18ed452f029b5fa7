#include "suite/files/kernel_tuner.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kernels/core/files.hpp"
#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

using Document = nlohmann::json;

constexpr Index kMaxCacheBytes = Index{2} << 30;
constexpr double kMillisecond = 1e-3;

std::string spelling_of(const Document& value) {
  if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Document document_of(const std::string& spelling) {
  const Document number = Document::parse(spelling, nullptr, false);
  return number.is_number() ? number : Document(spelling);
}

// Nothing for a config that was never tried.
std::optional<Trial> trial_of(const Document& entry) {
  const Document time = entry.value("time", Document());
  const Document error = entry.value("__error__", time.is_string() ? time : Document());
  if (error == "InvalidConfig") return std::nullopt;
  if (!error.is_null()) {
    return Trial{.outcome = Outcome::failed, .message = "in Kernel Tuner: " + spelling_of(error)};
  }
  if (!time.is_number() || time <= 0) return std::nullopt;
  return Trial{.samples = {time.get<double>() * kMillisecond},
               .prepare_seconds = entry.value("compile_time", 0.0) * kMillisecond};
}

TunerCache cache_of(const Document& file) {
  TunerCache cache{file.at("device_name"), file.at("kernel_name")};
  const Document sizes = file.value("problem_size", Document());
  for (const Document& size : sizes) {
    if (size.is_number_integer()) cache.sizes.push_back(size);
  }
  for (const std::string name : file.at("tune_params_keys")) {
    UserKernel::Parameter& parameter =
        cache.parameters.emplace_back(UserKernel::Parameter{name, {}, {lower_case(name), {}, 0}});
    for (const Document& value : file.at("tune_params").at(name)) {
      parameter.spellings.push_back(spelling_of(value));
      parameter.axis.values.push_back(Value::of(parameter.spellings.back()));
    }
  }
  for (const Document& entry : file.at("cache")) {
    std::optional<Trial> trial = trial_of(entry);
    if (!trial) continue;
    Config config;
    for (const UserKernel::Parameter& parameter : cache.parameters) {
      config.parameters.push_back(
          {parameter.axis.name, Value::of(spelling_of(entry.at(parameter.name)))});
    }
    cache.results.emplace_back(std::move(config), *std::move(trial));
  }
  return cache;
}

}  // namespace

Result<TunerCache> TunerCache::read(const std::string& path) {
  HONE_ASSIGN(std::string text, read_file(path, kMaxCacheBytes, "a cache file"));
  try {
    if (!Document::accept(text)) text = text.substr(0, text.find_last_not_of(", \r\n") + 1) + "}}";
    return cache_of(Document::parse(text));
  } catch (const Document::exception& error) {
    return bad_input("{}: is not a cache file of Kernel Tuner ({})", path, error.what());
  }
}

TunerCache TunerCache::of(const UserKernel& kernel, const Problem& problem, std::string device,
                          std::span<const Trial> trials) {
  TunerCache cache{std::move(device), kernel.launches[0].function,
                   kernel.sizes_of(problem).value_or(Shape{}), kernel.parameters};
  std::map<std::string, std::size_t> places;
  for (const Trial& trial : trials) {
    Result<Config> config = Config::parse(trial.config);
    if (!config || trial.source_hash != kernel.source_hash || !kernel.offers(*config)) continue;
    // Of a C function's trials that differ only in their threads, the fastest stands.
    config->parameters.resize(kernel.parameters.size(), {"", 0});
    const auto [known, is_new] = places.emplace(config->text(), cache.results.size());
    if (is_new) cache.results.emplace_back(*config, trial);
    Trial& own = cache.results[known->second].second;
    if (own.outcome == Outcome::ok &&
        (trial.outcome != Outcome::ok || trial.seconds() < own.seconds())) {
      own = trial;
    }
  }
  return cache;
}

// Kernel Tuner takes a file for whole by its last three characters, and appends before those.
std::string TunerCache::text() const {
  Document head{{"device_name", device},
                {"kernel_name", function},
                {"problem_size", sizes},
                {"objective", "time"},
                {"tune_params_keys", Document::array()}};
  for (const UserKernel::Parameter& parameter : parameters) {
    head["tune_params_keys"].push_back(parameter.name);
    for (const std::string& each : parameter.spellings) {
      head["tune_params"][parameter.name].push_back(document_of(each));
    }
  }
  std::vector<std::string> lines;
  for (const auto& [config, trial] : results) {
    Document entry{{"compile_time", trial.prepare_seconds / kMillisecond},
                   {"verification_time", 0},
                   {"benchmark_time", 0}};
    std::vector<std::string> key;
    for (const UserKernel::Parameter& parameter : parameters) {
      entry[parameter.name] = document_of(key.emplace_back(parameter.spelling_in(config)));
    }
    if (trial.outcome == Outcome::ok) {
      entry["time"] = trial.seconds() / kMillisecond;
    } else {
      const bool has_run = trial.outcome != Outcome::failed;
      entry["time"] = entry["__error__"] =
          has_run ? "RuntimeFailedConfig" : "CompilationFailedConfig";
    }
    lines.push_back(fmt::format("{}: {}", Document(join(key, ",")).dump(), entry.dump()));
  }
  std::string text = head.dump(-1, ' ', false, Document::error_handler_t::replace);
  text.pop_back();
  return fmt::format("{},\n\"cache\": {{\n{}}}\n}}", text, join(lines, ",\n"));
}

}  // namespace hone::internal
