#include "suite/provider/part.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"
#include "kernels/graph/half_math.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/onnx/walk.hpp"
#include "tuner/runtime/network_state.hpp"

namespace hone::internal::provider {
namespace {

// ONNX Runtime lends its threads only through the context of a running node.
thread_local const OrtKernelContext* running = nullptr;

struct Running {
  explicit Running(const OrtKernelContext* context) { running = context; }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { running = nullptr; }
};

std::vector<std::size_t> places_of(const Names& names,
                                   const std::vector<const OrtValueInfo*>& ports) {
  std::map<std::string_view, std::size_t> known;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    known[ask<const char*>(ort->GetValueInfoName, ports[i])] = i;
  }
  std::vector<std::size_t> places;
  for (const std::string& name : names) {
    if (!known.contains(name)) refuse("ONNX Runtime's node for a part lacks {}", quote(name));
    places.push_back(known.at(name));
  }
  return places;
}

std::string shapes_text(std::span<const TensorView> inputs) {
  std::vector<std::string> shapes;
  for (const TensorView& input : inputs) shapes.push_back("[" + to_string(input.shape) + "]");
  return join(shapes, " ");
}

// How many steps have each reason for their config.
std::string choices_text(const hone::Session& session) {
  std::map<std::string, Index> counts;
  for (const auto& step : session.steps()) counts[name_of(step.selection.source)] += step.count;
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [source, count] : counts) parts.push_back(fmt::format("{} {}", count, source));
  if (parts.empty()) return "no steps";
  return fmt::format("steps: {}; the first: {}", join(parts, ", "),
                     session.steps()[0].selection.reason);
}

}  // namespace

void run_on_session_threads(int threads, void (*task)(void*, int), void* context) {
  if (running == nullptr || threads == 1) return task(context, 0);
  std::pair job(task, context);
  const auto call = [](void* given, std::size_t slot) {
    const auto& [function, argument] = *static_cast<decltype(job)*>(given);
    function(argument, static_cast<int>(slot));
  };
  if (OrtStatus* status = ort->KernelContext_ParallelFor(running, call, threads, 0, &job)) {
    ort->ReleaseStatus(status);
    task(context, 0);
  }
}

Part::Part(Claim claim, const OrtNode* fused, hone::Device& device, Settings settings, Log log)
    : claim_(std::move(claim)),
      model_(or_refuse(Model::from_memory(claim_.model))),
      input_places_(places_of(
          claim_.inputs,
          ask_all<const OrtValueInfo*>(ort->Node_GetNumInputs, ort->Node_GetInputs, fused))),
      output_places_(places_of(
          claim_.outputs,
          ask_all<const OrtValueInfo*>(ort->Node_GetNumOutputs, ort->Node_GetOutputs, fused))),
      device_(device),
      settings_(std::move(settings)),
      log_(log),
      sizes_(settings_.sizes) {
  if (!claim_.fixed_shapes) return;
  std::vector<TensorView> inputs;
  for (const Shape& shape : *claim_.fixed_shapes) inputs.push_back({.shape = shape});
  sized_for(inputs);
}

hone::Network Part::network_for(std::span<const TensorView> inputs) const {
  importer::Options options;
  std::vector<std::optional<Shape>> shapes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    shapes.emplace_back(inputs[i].shape);
    if (!is_port(i))
      options.known[claim_.inputs[i]] = decode_numbers(inputs[i].bytes, inputs[i].type);
  }
  Imported imported = or_refuse(walk(model_.file(), shapes, options));
  check(imported.whole());
  Package package;
  package.networks.push_back({{}, with_math(optimise(std::move(imported.graph)), settings_.math)});
  return NetworkState::first_of(std::move(package));
}

Part::Lane Part::lane_of(const hone::Network& network) {
  Lane lane{or_refuse(device_.prepare(network))};
  if (device_.backend() == Backend::cpu) return lane;
  for (const auto* ports : {&network.inputs(), &network.outputs()}) {
    for (const hone::Port& port : *ports)
      lane.buffers.push_back(or_refuse(device_.allocate(port.bytes)));
  }
  return lane;
}

// Null if hone doesn't run these sizes.
std::shared_ptr<Part::Sized> Part::sized_for(std::span<const TensorView> inputs) {
  SizeCache<Sized>::Key key;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    key.push_back(std::ssize(inputs[i].shape));
    key.insert(key.end(), inputs[i].shape.begin(), inputs[i].shape.end());
    if (is_port(i)) continue;
    if (element_count(inputs[i].shape) > importer::kSmallConstant) return nullptr;
    for (const std::byte each : inputs[i].bytes) key.push_back(std::to_integer<Index>(each));
  }
  std::shared_ptr<Sized> sized = sizes_.use(key);
  if (sized == nullptr) return nullptr;
  const std::scoped_lock lock(sized->mutex);
  if (!std::exchange(sized->is_tried, true)) {
    const Result<std::string> choices = importer::guarded([&] {
      hone::Network network = network_for(inputs);
      sized->idle.push_back(lane_of(network));
      sized->network = std::move(network);
      return choices_text(sized->idle[0].session);
    });
    if (choices) {
      log_.info(fmt::format("prepared {}: {}", shapes_text(inputs), *choices));
    } else {
      sizes_.refuse(key);
      log_.info(
          fmt::format("ONNX Runtime runs {}: {}", shapes_text(inputs), choices.status().message()));
    }
  }
  return sized->network ? sized : nullptr;
}

void Part::run_lane(Lane& lane, std::span<const TensorView> inputs, OrtKernelContext* context) {
  // hone writes no input.
  std::vector<std::span<std::byte>> memory;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_port(i))
      memory.emplace_back(const_cast<std::byte*>(inputs[i].bytes.data()), inputs[i].bytes.size());
  }
  const std::size_t count = memory.size();
  for (std::size_t i = 0; const hone::Port& port : lane.session.outputs()) {
    memory.emplace_back(
        static_cast<std::byte*>(output_memory(context, output_places_[i++], port.shape)),
        port.bytes);
  }
  const bool is_in_place = device_.backend() == Backend::cpu;
  if (is_in_place) lane.buffers.clear();
  for (std::size_t i = 0; i < memory.size(); ++i) {
    if (is_in_place) {
      lane.buffers.push_back(or_refuse(device_.wrap_host(memory[i].data(), std::ssize(memory[i]))));
    } else if (i < count) {
      check(lane.buffers[i].write(memory[i]));
    }
  }
  const std::vector<hone::View> views(lane.buffers.begin(), lane.buffers.end());
  check(lane.session.run(std::span(views).first(count), std::span(views).subspan(count)));
  for (std::size_t i = count; !is_in_place && i < memory.size(); ++i) {
    check(lane.buffers[i].read(memory[i]));
  }
}

void Part::fall_back(std::span<const OrtValue* const> inputs, OrtKernelContext* context) {
  {
    const std::scoped_lock lock(fallback_mutex_);
    if (!fallback_) fallback_.emplace(claim_, settings_.threads);
  }
  for (std::size_t i = 0; const Owned<OrtValue>& value : fallback_->run(inputs)) {
    const TensorView output = TensorView::of(value.get());
    void* memory = output_memory(context, output_places_[i++], output.shape);
    std::ranges::copy(output.bytes, static_cast<std::byte*>(memory));
  }
}

void Part::run(OrtKernelContext* context) {
  const Running guard(context);
  std::vector<const OrtValue*> values;
  std::vector<TensorView> inputs;
  bool is_exact = true;
  for (const std::size_t place : input_places_) {
    values.push_back(ask<const OrtValue*>(ort->KernelContext_GetInput, context, place));
    inputs.push_back(TensorView::of(values.back()));
    is_exact &= !is_port(inputs.size() - 1) || !inputs.back().has_large_integers();
  }
  const std::shared_ptr<Sized> sized = is_exact ? sized_for(inputs) : nullptr;
  if (sized == nullptr) return fall_back(values, context);

  // A lane goes back even after an error, since the packed weights last only while one does.
  std::unique_lock lock(sized->mutex);
  if (sized->idle.empty()) sized->idle.push_back(lane_of(*sized->network));
  Lane lane = std::move(sized->idle.back());
  sized->idle.pop_back();
  lock.unlock();
  const Result<bool> ran = importer::guarded([&] { return run_lane(lane, inputs, context), true; });
  lock.lock();
  sized->idle.push_back(std::move(lane));
  check(ran.status());
}

}  // namespace hone::internal::provider
