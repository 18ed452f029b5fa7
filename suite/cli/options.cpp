#include "suite/cli/options.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "kernels/backends/devices.hpp"
#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/workloads/kernel_file.hpp"

namespace hone::internal {
namespace {

constexpr Index kMaxCore = 4095;

using TimeUnit = std::pair<std::string_view, double>;
constexpr std::array<TimeUnit, 10> kTimeUnits{{{"us", 1e-6},
                                               {"µs", 1e-6},
                                               {"μs", 1e-6},
                                               {"ms", 1e-3},
                                               {"s", 1},
                                               {"m", 60},
                                               {"min", 60},
                                               {"h", 3600},
                                               {"d", 86400},
                                               {"w", 7 * 86400}}};

// Adds each item of a list such as "cpu,opencl" once.
template <typename Item, typename Parse>
Status parse_list(const std::string& text, Parse parse, std::vector<Item>& items) {
  const std::string lowered = lower_case(text);
  for (const std::string_view word : split(lowered, ',')) {
    HONE_ASSIGN(const Item item, parse(word));
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
  return {};
}

// As taskset writes them: "0,2,4-7".
Status parse_cores(const std::string& text, std::vector<int>& cores) {
  for (const std::string_view range : split(text, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const Result<Index> first = parse_in_range(ends.front(), 0, kMaxCore);
    const Result<Index> last = parse_in_range(ends.back(), 0, kMaxCore);
    if (ends.size() > 2 || !first || !last || *last < *first) {
      return bad_input("{} is not a list of cores, such as 0,2,4-7", quote(text));
    }
    for (Index core = *first; core <= *last; ++core) {
      if (std::ranges::count(cores, core) == 0) cores.push_back(core);
    }
  }
  return {};
}

Result<Index> parse_bytes(const std::string& text) {
  const std::string lowered = lower_case(text);
  const std::size_t digits = std::min(lowered.find_first_not_of("0123456789"), lowered.size());
  const std::optional<Index> number = parse_integer(std::string_view(lowered).substr(0, digits));
  const std::string unit = lowered.substr(digits + (lowered[digits] == ' ' ? 1 : 0));
  for (int shift = 0; const std::string prefix : {"", "k", "m", "g"}) {
    const bool matches = unit == prefix || unit == prefix + (shift == 0 ? "b" : "ib");
    if (matches && number && *number < (Index{1} << (62 - shift))) return *number << shift;
    shift += 10;
  }
  return bad_input("{} is not a size in bytes, KiB, MiB or GiB, such as 64MiB", quote(text));
}

void warn_about(const DeviceInfo& device) {
  if (!device.warning.empty()) note("warning: " + device.warning);
}

}  // namespace

Option json_option(bool& json) { return {"--json", "", "Print JSON", &json}; }

Result<Index> parse_in_range(std::string_view text, Index lowest, Index highest) {
  const std::optional<Index> number = parse_integer(text);
  if (number && *number >= lowest && *number <= highest) return *number;
  return bad_input("{} is not a whole number from {} to {}", quote(text), lowest, highest);
}

Setter name_setter(std::string& name) {
  return [&name](const std::string& text) -> Status {
    name = text;
    if (printable(text) == text) return {};
    return bad_input("{} is not one line of UTF-8 text", quote(text));
  };
}

Setter duration_setter(double& seconds) {
  return [&seconds](const std::string& typed) -> Status {
    std::string text = lower_case(typed);
    std::erase(text, ' ');
    seconds = 0;
    for (const char *at = text.data(), *end = at + text.size(); at < end;) {
      const char* stop =
          std::find_if(at, end, [](char c) { return c != '.' && (c < '0' || c > '9'); });
      const std::string digits(at, stop);
      char* rest = nullptr;
      const double number = std::strtod(digits.c_str(), &rest);
      const char* next =
          std::find_if(stop, end, [](char c) { return c == '.' || (c >= '0' && c <= '9'); });
      const std::string_view unit(stop, next);
      const bool is_bare = unit.empty() && at == text.data() && stop == end;
      const auto* known = std::ranges::find(kTimeUnits, is_bare ? "s" : unit, &TimeUnit::first);
      const double scale = known != kTimeUnits.end() ? known->second : 0;
      const bool is_sound = stop > at && *rest == 0 && scale > 0;
      seconds = is_sound ? seconds + number * scale : 0;
      at = is_sound ? next : end;
    }
    if (seconds > 0 && std::isfinite(seconds)) return {};
    return bad_input("{} is not a length of time, such as 90s, 5m or 1h30m", quote(typed));
  };
}

void DeviceArguments::declare(std::vector<Option>& options) {
  const Setter set_backends = [this](const std::string& text) {
    return parse_list(text, parse_backend, backends);
  };
  const Setter set_cores = [this](const std::string& text) {
    return parse_cores(text, device.cores);
  };
  const Setter set_isa = [this](const std::string& text) -> Status {
    device.isa = lower_case(text);
    for (const char* known : {"avx512", "avx2", "neon", "scalar"}) {
      if (device.isa == known) return {};
    }
    return bad_input("{} is not one of avx512, avx2, neon, scalar", quote(text));
  };
  const Setter set_workspace = [this](const std::string& text) -> Status {
    HONE_ASSIGN(device.max_workspace, parse_bytes(text));
    return {};
  };
  const Setter set_target = [this](const std::string& text) -> Status {
    HONE_ASSIGN(target, Target::parse(text));
    return {};
  };
  options.insert(options.end(),
                 {{"--backend", "LIST", "Any of cpu,opencl,gles", set_backends, false, true},
                  {"--device", "N", "A device of the backend, as 'hone devices' numbers them",
                   integer_setter(device.index, 0, 1023)},
                  {"--threads", "N", "The most CPU threads to use (one for each core)",
                   integer_setter(device.threads, 1, 256)},
                  {"--cores", "LIST", "The CPU cores allowed, such as 0,2,4-7 (all)", set_cores},
                  {"--isa", "NAME", "avx512, avx2, neon or scalar (the best)", set_isa},
                  {"--max-workspace", "SIZE", "The most workspace plus growth in weights (256MiB)",
                   set_workspace},
                  {"--strict-math", "", "Leave out variants that spread a NaN or an outlier",
                   &device.strict_math},
                  {.name = "--target",
                   .value_name = "URL",
                   .help = "Run on ssh://[USER@]HOST[:PORT] or adb://SERIAL",
                   .target = set_target,
                   .forwarding = Forwarding::stays},
                  {.name = "--bundle",
                   .value_name = "PATH",
                   .help = "The hone to run there (the one built for its architecture)",
                   .target = &bundle,
                   .forwarding = Forwarding::stays}});
}

bool is_device_option(const std::string& name) {
  std::vector<Option> options;
  DeviceArguments().declare(options);
  return name != "--backend" && std::ranges::count(options, name, &Option::name) > 0;
}

std::string device_options_in(const std::vector<GivenOption>& given) {
  std::vector<std::string> words;
  for (const GivenOption& each : given) {
    if (!is_device_option(each.name)) continue;
    words.push_back(each.value.empty() ? each.name : each.name + " " + shell_quote(each.value));
  }
  return join(words, " ");
}

DeviceOptions DeviceArguments::options_for(Backend backend) const {
  DeviceOptions options = device;
  if (backend == Backend::cpu && backends != std::vector{Backend::cpu}) options.index.reset();
  return options;
}

Result<std::vector<std::unique_ptr<Device>>> DeviceArguments::open_all(Status& missing) const {
  std::vector<std::unique_ptr<Device>> devices;
  std::vector<Backend> wanted = backends;
  if (wanted.empty()) wanted.assign(kAllBackends.begin(), kAllBackends.end());
  for (const Backend backend : wanted) {
    Result<std::unique_ptr<Device>> opened = open_device(backend, options_for(backend));
    if (opened) {
      warn_about((*opened)->info());
      devices.push_back(*std::move(opened));
      continue;
    }
    const Status status = opened.status().at(std::string(to_string(backend)));
    if (status.code() == Code::bad_input) return status;
    const bool was_asked_for = !backends.empty() || backend == Backend::cpu ||
                               (device.index && list_devices(backend).ok());
    note(was_asked_for ? "hone: " + status.message() : "leaving out " + status.message());
    if (was_asked_for) missing = {Code::unavailable, ""};
  }
  if (devices.empty()) return missing;
  return devices;
}

Status DeviceArguments::keep_to(const UserKernels& kernels) {
  const bool were_named = !backends.empty();
  bool has_work = kernels.empty();
  for (const auto& kernel : kernels) {
    if (!were_named && std::ranges::count(backends, kernel->backend) == 0)
      backends.push_back(kernel->backend);
    has_work = has_work || kernel->competes || std::ranges::count(backends, kernel->backend) > 0;
  }
  if (has_work) return {};
  return bad_input("--backend: {} is written for {}", kernels[0]->source_file,
                   to_string(kernels[0]->backend));
}

Result<std::unique_ptr<Device>> DeviceArguments::open_one() const {
  if (backends.size() > 1) return bad_input("--backend: this command takes one backend");
  Result<std::unique_ptr<Device>> opened =
      open_device(backends.empty() ? Backend::cpu : backends[0], device);
  if (opened) warn_about((*opened)->info());
  return opened;
}

WorkloadArguments::WorkloadArguments(Layouts layouts) {
  if (layouts == Layouts::both) loading.defaults.layouts = {Layout::nchw, Layout::nhwc};
}

void WorkloadArguments::declare(std::vector<Option>& options) {
  options.push_back({"WORKLOAD", "",
                     "An .onnx model, a package, a .toml kernel, a workload file, a built-in "
                     "workload or a quoted problem",
                     &sources, true, false, Forwarding::workload});
  const Setter add_name = [this](const std::string& text) {
    return name_setter(loading.names.emplace_back())(text);
  };
  options.push_back({"--name", "NAME", "Of each model or workload file, in order (its stem)",
                     add_name, false, true, Forwarding::stays});
  options.push_back({"--layers", "", "", &loading.layer_files});
  options.push_back({"--structure", "", "", &loading.structures});
  declare_defaults(options);
  declare_for_models(options);
}

void WorkloadArguments::declare_defaults(std::vector<Option>& options) {
  const Setter set_layouts = [this](const std::string& text) {
    loading.defaults.layouts.clear();
    return parse_list(text, parse_layout, loading.defaults.layouts);
  };
  const Setter set_dtype = [this](const std::string& text) -> Status {
    HONE_ASSIGN(loading.defaults.dtype, parse_dtype(lower_case(text)));
    return {};
  };
  options.push_back({"--layout", "LIST", "nchw or nhwc, for problems that name none", set_layouts});
  options.push_back(
      {"--dtype", "TYPE", "f32, f16, u8, i8 or i32, for problems that name none", set_dtype});
}

void WorkloadArguments::declare_for_models(std::vector<Option>& options) {
  const Setter set = [this](const std::string& text) -> Status {
    const std::size_t equals = text.rfind('=');
    if (equals == std::string::npos || equals == 0) {
      return bad_input("{} is not of the form NAME=N, such as batch=1", quote(text));
    }
    std::vector<Index> sizes;
    for (const std::string_view word : split(std::string_view(text).substr(equals + 1), ',')) {
      HONE_ASSIGN(const Index size, parse_in_range(word, 1, kMaxElements));
      if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
    if (loading.dimensions.emplace(text.substr(0, equals), sizes).second) return {};
    return bad_input("{} is given twice", quote(text.substr(0, equals)));
  };
  options.push_back({"--dim", "NAME=N",
                     "The size of a model's symbolic dimension, or several: seq=32,64", set, false,
                     true, Forwarding::stays});
  const Setter set_math = [this](const std::string& text) -> Status {
    const Result<DataType> math = parse_dtype(lower_case(text));
    if (!math || !is_float(*math)) return bad_input("{} is not f32 or f16", quote(text));
    loading.defaults.math = *math;
    return {};
  };
  options.push_back({"--math", "TYPE", "f16 lets products use half arithmetic (f32)", set_math});
  options.push_back(kernel_option());
  options.push_back(
      {"--allow-code", "", "Run the kernels that a package holds", &loading.allows_code});
}

Option WorkloadArguments::kernel_option() {
  return {
      "--kernel",        "FILE", "A .toml kernel that competes for an operator; may be repeated",
      &kernel_files,     false,  false,
      Forwarding::kernel};
}

Result<std::vector<Workload>> WorkloadArguments::load() const {
  HONE_ASSIGN(std::vector<Workload> workloads, load_workloads(sources, loading));
  for (const Workload& workload : workloads) note_about(workload.name, workload.notes);
  return workloads;
}

Result<std::vector<Workload>> WorkloadArguments::load(Catalog& catalog) const {
  HONE_ASSIGN(const UserKernels rivals, load_kernels(kernel_files));
  HONE_TRY(add_kernels(catalog, rivals));
  HONE_ASSIGN(std::vector<Workload> workloads, load());
  for (const Workload& workload : workloads) HONE_TRY(add_kernels(catalog, workload.kernels));
  return workloads;
}

void note_about(const std::string& path, const std::vector<std::string>& notes) {
  for (const std::string& line : notes) note(fmt::format("{}: {}", path, printable(line)));
}

Status graver(Status a, Status b) {
  constexpr std::array kRising{Code::ok,          Code::failure,    Code::bad_input,
                               Code::unavailable, Code::regression, Code::wrong_output};
  const bool second = std::ranges::find(kRising, b.code()) > std::ranges::find(kRising, a.code());
  return second ? std::move(b) : std::move(a);
}

}  // namespace hone::internal
