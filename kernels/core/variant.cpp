#include "kernels/core/variant.hpp"

#include "kernels/core/host_tensor.hpp"

namespace hone::internal {

Space Variant::space(const Problem& problem, const Device& device) const {
  if (!serves(problem)) return Space::none("is for another data type");
  if (!runs_on(device.info())) return Space::none("needs the extension " + algorithm.extension);
  Space own = algorithm.space(problem, device);
  if (own.refusal()) return own;
  if (problem.activation().has_residual() && !own.can_read_residual())
    return Space::none("can't read a residual");
  if (!problem.is_dense() && !own.can_work_within()) return Space::none("needs dense tensors");
  return own;
}

std::vector<float> as_floats(const Problem& problem, const Constants& constants,
                             std::size_t index) {
  const Operand& operand = problem.constants()[index];
  const bool is_given = index < constants.size() && !constants[index].empty();
  return is_given ? decode(constants[index], operand.dtype)
                  : std::vector<float>(operand.elements());
}

Quantisation quantisation_of(const Problem& problem, const Constants& constants) {
  return Quantisation::of(problem,
                          [&](std::size_t index) { return as_floats(problem, constants, index); });
}

}  // namespace hone::internal
