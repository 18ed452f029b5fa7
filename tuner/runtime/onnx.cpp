#include "hone/onnx.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"
#include "kernels/graph/half_math.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/onnx/model.hpp"
#include "tuner/runtime/network_state.hpp"

namespace hone {

struct internal::OnnxState {
  std::string path;
  Model model;
  DataType math;

  Result<hone::Network> network_of(Imported imported, const Dimensions& sizes) const {
    HONE_TRY(imported.whole().at(path));
    Package package{.notes = std::move(imported.notes)};
    package.networks.push_back({sizes, with_math(optimise(std::move(imported.graph)), math)});
    return NetworkState::first_of(std::move(package));
  }
};

Result<OnnxModel> OnnxModel::open(const std::string& path, DataType math) try {
  if (!internal::is_float(math)) return internal::bad_input("math must be f32 or f16");
  HONE_ASSIGN(internal::Model model, internal::Model::open(path));
  OnnxModel opened;
  opened.state_ =
      std::make_shared<internal::OnnxState>(internal::OnnxState{path, std::move(model), math});
  return opened;
} catch (const std::bad_alloc&) {
  return internal::out_of_memory();
}

std::vector<std::string> OnnxModel::input_names() const {
  std::vector<std::string> names(state_->model.inputs().size());
  std::ranges::transform(state_->model.inputs(), names.begin(), &internal::ModelInput::name);
  return names;
}

std::vector<std::string> OnnxModel::output_names() const { return state_->model.output_names(); }

bool OnnxModel::has_fixed_sizes() const {
  return state_->model.dimension_names().empty() &&
         std::ranges::all_of(state_->model.inputs(),
                             [](const auto& input) { return input.shape.has_value(); });
}

Result<Network> OnnxModel::with_sizes(const Dimensions& sizes) const try {
  const std::vector<std::string> names = state_->model.dimension_names();
  for (const auto& [name, size] : sizes) {
    if (std::ranges::count(names, name) > 0) continue;
    return internal::bad_input("{}: it has no dimension named {}", state_->path,
                               internal::quote(name));
  }
  HONE_ASSIGN(internal::Imported imported, state_->model.import(sizes));
  return state_->network_of(std::move(imported), sizes);
} catch (const std::bad_alloc&) {
  return internal::out_of_memory();
}

Result<Network> OnnxModel::for_inputs(const std::vector<Shape>& shapes) const try {
  HONE_ASSIGN(internal::Imported imported, state_->model.import_for(shapes));
  return state_->network_of(std::move(imported), {});
} catch (const std::bad_alloc&) {
  return internal::out_of_memory();
}

Result<Network> open_onnx(const std::string& path, const Dimensions& sizes, DataType math) {
  HONE_ASSIGN(const OnnxModel model, OnnxModel::open(path, math));
  return model.with_sizes(sizes);
}

}  // namespace hone
