#include "hone/onnx.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"
#include "kernels/graph/half_math.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/onnx/model.hpp"
#include "tuner/runtime/network_state.hpp"

namespace hone {

Result<Network> open_onnx(const std::string& path, const Dimensions& sizes, DataType math) {
  if (!internal::is_float(math)) return internal::bad_input("math must be f32 or f16");
  HONE_ASSIGN(const internal::Model model, internal::Model::open(path));
  for (const auto& [name, size] : sizes) {
    if (std::ranges::count(model.dimension_names(), name) > 0) continue;
    return internal::bad_input("{}: it has no dimension named {}", path, internal::quote(name));
  }
  HONE_ASSIGN(internal::Imported imported, model.import(sizes));
  HONE_TRY(imported.whole().at(path));
  internal::Package package{.notes = std::move(imported.notes)};
  package.networks.push_back({sizes, with_math(optimise(std::move(imported.graph)), math)});
  return internal::NetworkState::first_of(std::move(package));
}

}  // namespace hone
