#include "suite/workloads/workload.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "kernels/core/files.hpp"
#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "kernels/onnx/import.hpp"
#include "reports/output.hpp"
#include "results/run.hpp"
#include "suite/workloads/kernel_file.hpp"
#include "tuner/runtime/network_lookup.hpp"

namespace hone::internal {
namespace {

constexpr Index kMaxFileBytes = Index{16} << 20;

// The longest concat, swept a few times, fits. It bounds what parsing one line can cost.
constexpr std::size_t kMaxLineBytes = 256 << 10;

// Each problem of a sweep repeats the rest of its line, so a short file can describe a huge
// workload. This bounds its size when written out, and with that its memory and time.
constexpr Index kMaxSweptBytes = Index{64} << 20;

class LayerSet {
 public:
  void add(Layer layer) {
    const auto [known, is_new] = positions_.emplace(layer.problem.key(), layers_.size());
    if (is_new) {
      layers_.push_back(std::move(layer));
    } else {
      layers_[known->second].count += layer.count;
    }
  }

  std::vector<Layer> take() { return std::move(layers_); }

 private:
  std::vector<Layer> layers_;
  std::unordered_map<std::string, std::size_t> positions_;
};

// At most how many bytes the line's problems take, written out one by one.
double swept_bytes(const Phrase& phrase) {
  double points = 1;
  double bytes = 0;
  for (const Phrase::Setting& setting : phrase.settings) {
    const double values = std::ranges::count(setting.value, ',') + 1;
    points *= values;
    bytes += setting.name.size() + setting.value.size() / values;
  }
  return points > kMaxProblems ? 0 : points * bytes;  // The parser names that limit.
}

class WorkloadReader {
 public:
  explicit WorkloadReader(const LoadOptions& options) : options_(options) {}

  Result<Workload> load(const std::string& source);
  const std::vector<std::string>& dimensions() const { return dimensions_; }
  std::size_t named() const { return network_names_.size(); }

 private:
  Status add_line(std::string_view line);
  Status add_text(std::string_view text, const std::string& name);
  Status add_layers(const std::string& path, Workload& workload);
  Status add_steps(const Package& package);
  Status add_kernel(const std::string& path, Workload& workload);
  void give_name(Workload& workload);
  void add_networks(LoadedModel model, Workload& workload);
  Status add_model(const std::string& path, Workload& workload);
  Status add_source(const std::string& source, Workload& workload);

  const LoadOptions& options_;
  LayerSet layers_;
  std::string text_;
  Index room_ = kMaxProblems;
  double bytes_ = 0;
  std::vector<std::string> dimensions_;
  std::size_t models_ = 0;
  std::size_t networks_ = 0;
  std::set<std::string> network_names_;
};

Status WorkloadReader::add_line(std::string_view line) {
  line = line.substr(0, line.find('#'));
  if (line.find_first_not_of(" \t\v\f\r\n") == std::string_view::npos) return {};
  if (line.size() > kMaxLineBytes) {
    return bad_input("the line is past the limit of {} bytes", kMaxLineBytes);
  }
  HONE_ASSIGN(const Phrase phrase, parse_phrase(line));
  bytes_ += swept_bytes(phrase);
  if (bytes_ > kMaxSweptBytes) {
    return bad_input("swept out, the workload is past the limit of {} MiB", kMaxSweptBytes >> 20);
  }
  HONE_ASSIGN(std::vector<Layer> layers, parse_sweep(line, options_.defaults, room_));
  room_ -= std::ssize(layers);
  text_.append(line).push_back('\n');
  for (Layer& layer : layers) layers_.add(std::move(layer));
  return {};
}

Status WorkloadReader::add_text(std::string_view text, const std::string& name) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return bad_input("{}: it is UTF-16; save it as UTF-8", name);
  }
  if (text.find('\0') != std::string_view::npos) {
    return bad_input("{}: it is not UTF-8 text; a model's name must end in .onnx", name);
  }
  for (Index number = 1; !text.empty(); ++number) {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);  // Also where files were joined.
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (const Status status = add_line(text.substr(0, end)); !status) {
      return status.at(fmt::format("{}:{}", name, number));
    }
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return {};
}

// Of a model that may have nodes that hone can't run.
Status WorkloadReader::add_layers(const std::string& path, Workload& workload) {
  HONE_ASSIGN(const ImportedModel model, import_layers(path, options_.dimensions));
  dimensions_.insert(dimensions_.end(), model.dimensions.begin(), model.dimensions.end());
  workload.notes = model.notes;
  for (const ImportedLayer& layer : model.layers) HONE_TRY(add_line(layer.line()).at(path));
  return {};
}

void WorkloadReader::give_name(Workload& workload) {
  if (!workload.network_name.empty()) return;
  const std::size_t number = network_names_.size();
  const std::string wanted =
      number < options_.names.size() ? options_.names[number] : stem_of(workload.name);
  std::string& name = workload.network_name = wanted;
  for (int twin = 2; !network_names_.insert(name).second; ++twin) {
    name = fmt::format("{}-{}", wanted, twin);
  }
}

void WorkloadReader::add_networks(LoadedModel model, Workload& workload) {
  const std::vector<SizedGraph>& sizes = model.package.networks;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::string size = sizes.size() > 1 ? "/" + printable(sizes[i].size_text()) : "";
    std::string structure = networks_ < options_.structures.size()
                                ? options_.structures[networks_]
                                : digest_of(structure_of(model.originals[i]));
    ++networks_;
    workload.networks.push_back({fmt::format("{}{}{}", kNetworkPrefix, workload.network_name, size),
                                 std::move(model.originals[i]), sizes[i].graph, sizes[i].dimensions,
                                 options_.defaults.math, std::move(structure)});
  }
  model.package.notes.clear();  // The workload has them.
  workload.package = std::move(model.package);
}

Status WorkloadReader::add_steps(const Package& package) {
  LayerSet steps;
  for (const SizedGraph& network : package.networks) {
    for (const Step& step : network.graph.steps) steps.add({step.problem});
  }
  for (const Layer& layer : steps.take()) {
    HONE_TRY(add_line(ImportedLayer{layer.problem.key(), layer.count}.line()));
  }
  return {};
}

Status WorkloadReader::add_kernel(const std::string& path, Workload& workload) {
  HONE_ASSIGN(const std::shared_ptr<const UserKernel> kernel, load_kernel(path));
  HONE_ASSIGN(std::vector<Problem> problems, kernel->problems());
  for (Problem& problem : problems) layers_.add({std::move(problem), 1, true});
  give_name(workload);
  workload.kernels = {kernel};
  workload.is_kernel = true;
  return {};
}

Status WorkloadReader::add_model(const std::string& path, Workload& workload) {
  ++models_;
  give_name(workload);
  const bool is_packed = is_package_file(path);
  if (!is_packed) HONE_TRY(add_layers(path, workload));
  Result<LoadedModel> model = load_model(path, options_.dimensions, options_.defaults.math);
  if (!model) {
    if (is_packed) return model.status();
    const std::string& reason = model.status().message();
    workload.notes.push_back("there is no whole network: " +
                             reason.substr(reason.starts_with(path + ": ") ? path.size() + 2 : 0));
    return {};
  }
  if (is_packed) {
    HONE_ASSIGN(workload.kernels, usable_kernels(path, model->package, options_.allows_code));
    dimensions_.insert(dimensions_.end(), model->dimensions.begin(), model->dimensions.end());
    // It has no reference as a network, so each size is a problem.
    if (std::ranges::any_of(workload.kernels, [](const auto& each) { return !each->competes; })) {
      for (const SizedGraph& each : model->package.networks) {
        for (const Step& step : each.graph.steps) layers_.add({step.problem, 1, true});
      }
      workload.package = std::move(model->package);
      return {};
    }
    workload.notes = model->package.notes;
    HONE_TRY(models_ <= options_.layer_files.size()
                 ? add_source(options_.layer_files[models_ - 1], workload)
                 : add_steps(model->package).at(path));
  }
  if (options_.defaults.dtype == DataType::f32) {
    add_networks(*std::move(model), workload);
  } else {
    workload.notes.emplace_back("there is no whole network, as --dtype applies to layers alone");
  }
  return {};
}

Status WorkloadReader::add_source(const std::string& source, Workload& workload) {
  const std::string lowered = lower_case(source);
  if (is_kernel_file(source)) return add_kernel(source, workload);
  if (is_model_file(source)) return add_model(source, workload);
  std::vector<std::string> names;
  for (const BuiltinWorkload& builtin : builtin_workloads()) {
    if (builtin.name == lowered && !is_regular_file(source)) {
      give_name(workload);
      return add_text(builtin.text, source);
    }
    names.emplace_back(builtin.name);
  }
  if (access(source.c_str(), F_OK) == 0) {
    HONE_ASSIGN(const std::string text, read_file(source, kMaxFileBytes, "a workload file"));
    give_name(workload);
    return add_text(text, source);
  }
  // A path may have an '=' too, but a problem divides only after one.
  if (source.find('=') < source.find('/')) return add_line(source);
  return bad_input(
      "{} is not a file, a built-in workload ({}) or a problem in quotes, such as 'gemm m=1 n=8 "
      "k=8'",
      quote(source), join(names, ", "));
}

Result<Workload> WorkloadReader::load(const std::string& source) {
  Workload workload{.name = source};
  layers_ = {};
  HONE_TRY(add_source(source, workload));
  workload.layers = layers_.take();
  workload.text = std::exchange(text_, {});
  if (!workload.layers.empty() || workload.is_kernel) return workload;
  workload.notes.insert(workload.notes.begin(), "it holds no problems");
  return bad_input("{}: {}", source, join(workload.notes, "; "));
}

}  // namespace

Result<std::vector<Workload>> load_workloads(std::span<const std::string> sources,
                                             const LoadOptions& options) {
  WorkloadReader reader(options);
  std::vector<Workload> workloads;
  for (const std::string& source : sources) {
    HONE_ASSIGN(workloads.emplace_back(), reader.load(source));
  }
  if (!workloads.empty() && distinct_layers(workloads).empty()) {
    return bad_input("{}: it has no [sizes]; add some, or name a model beside it", sources[0]);
  }
  HONE_TRY(check_dimensions_used(options.dimensions, reader.dimensions()));
  if (options.names.size() > reader.named()) {
    return bad_input("--name: there are more names than models and workload files");
  }
  return workloads;
}

std::vector<Layer> distinct_layers(std::span<const Workload> workloads) {
  LayerSet layers;
  for (const Workload& workload : workloads) {
    for (const Layer& layer : workload.layers) layers.add(layer);
  }
  return layers.take();
}

std::vector<std::string> problem_keys(std::span<const Workload> workloads) {
  std::set<std::string> keys;
  for (const Workload& workload : workloads) {
    for (const Layer& layer : workload.layers) keys.insert(layer.problem.key());
    for (const WholeNetwork& network : workload.networks) {
      keys.merge(keys_that_may_run(network.graph));
      keys.insert(plan_key(network.graph));
    }
  }
  return {keys.begin(), keys.end()};
}

std::vector<Choices> with_packaged(std::span<const Workload> workloads,
                                   std::vector<Choices> layers) {
  for (const Workload& workload : workloads) {
    if (workload.package) layers = layered_under(workload.package->choices, layers);
  }
  return layers;
}

}  // namespace hone::internal
