#include "kernels/core/variant.hpp"

#include "kernels/core/host_tensor.hpp"

namespace hone::internal {

std::vector<float> as_floats(const Problem& problem, const Constants& constants,
                             std::size_t index) {
  const Operand& operand = problem.constants()[index];
  const bool is_given = index < constants.size() && !constants[index].empty();
  return is_given ? decode(constants[index], operand.dtype)
                  : std::vector<float>(operand.elements());
}

}  // namespace hone::internal
