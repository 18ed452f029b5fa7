#include "kernels/custom/instance.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"
#include "kernels/custom/pattern.hpp"

namespace hone::internal::custom {
namespace {

using Kind = UserKernel::Argument::Kind;

constexpr Index kWorkspaceAlignment = 1024;  // As much as any driver asks of a buffer.

std::vector<std::string> buffer_names(const UserKernel& kernel, const Problem& problem) {
  std::vector<std::string> names = kernel.operand_names(problem);
  for (const UserKernel::Tensor& each : kernel.workspaces) names.push_back(each.name);
  return names;
}

Result<Shape> sizes_from(const std::vector<Formula>& formulas, std::span<const double> values) {
  Shape sizes;
  for (const Formula& formula : formulas) {
    HONE_ASSIGN(sizes.emplace_back(), formula.whole(values));
  }
  return sizes;
}

Result<Instance::Launch> launch_of(const UserKernel::Launch& given, std::span<const double> values,
                                   const std::vector<std::string>& buffers) {
  Instance::Launch launch{given.function};
  HONE_ASSIGN(launch.global, sizes_from(given.global, values));
  HONE_ASSIGN(launch.local, sizes_from(given.local, values));
  for (std::size_t i = 0; i < launch.local.size(); ++i) {
    launch.global[i] = round_up(launch.global[i], launch.local[i]);
  }
  if (!given.arguments) {
    for (Index i = 0; i < std::ssize(buffers); ++i) launch.arguments.push_back({Kind::buffer, i});
    return launch;
  }
  for (const auto& [kind, text, formula] : *given.arguments) {
    Instance::Argument& argument = launch.arguments.emplace_back(Instance::Argument{kind});
    if (kind == Kind::buffer) argument.integer = std::ranges::find(buffers, text) - buffers.begin();
    if (kind == Kind::real) argument.real = static_cast<float>(formula(values));
    if (kind == Kind::integer) {
      HONE_ASSIGN(argument.integer, formula.whole(values, -kMaxElements));
    }
  }
  return launch;
}

// The source then has a variable of that name, which a macro would spoil.
bool is_argument(const UserKernel& kernel, const std::string& name) {
  return std::ranges::any_of(kernel.launches, [&](const UserKernel::Launch& launch) {
    return launch.arguments &&
           std::ranges::count(*launch.arguments, name, &UserKernel::Argument::text) > 0;
  });
}

}  // namespace

Result<Shape> shape_of(const UserKernel::Tensor& tensor, std::span<const double> values) {
  Result<Shape> shape = sizes_from(tensor.shape, values);
  if (shape && element_count(*shape) > kMaxElements) {
    shape = bad_input("{} is past the limit of {} elements", tensor.name, kMaxElements);
  }
  if (!shape) return shape.status().at(tensor.place);
  return shape;
}

Status check_arguments(const UserKernel& kernel, const Problem& problem) {
  const std::vector<std::string> names = buffer_names(kernel, problem);
  for (const UserKernel::Launch& launch : kernel.launches) {
    if (!launch.arguments) continue;
    for (const UserKernel::Argument& each : *launch.arguments) {
      if (each.kind != Kind::buffer || std::ranges::count(names, each.text) > 0) continue;
      return bad_input("{}: the argument {} is not a size, a parameter or one of {}", launch.place,
                       quote(each.text), join(names, ", "));
    }
  }
  return {};
}

Result<Problem> checking_problem(const Problem& problem) {
  const UserKernel& kernel = *problem.user();
  const Shape sizes = kernel.sizes_of(problem).value_or(Shape{});
  HONE_ASSIGN(Problem other, parse_problem(filled_in(kernel.pattern, kernel.size_names, sizes)));
  std::vector<Operand> wanted(other.operands().begin(), other.operands().end());
  if (wanted.size() > problem.operands().size()) {
    std::erase_if(wanted, [](const Operand& each) { return each.is_optional; });
  }
  const auto is_alike = [](const Operand& a, const Operand& b) {
    return a.elements() == b.elements() && a.dtype == b.dtype &&
           (a.role == Operand::Role::output) == (b.role == Operand::Role::output);
  };
  if (other.is_dense() && std::ranges::equal(wanted, problem.operands(), is_alike)) return other;
  std::vector<std::string> words;
  for (const Operand& each : other.operands()) {
    words.push_back(
        fmt::format("{} {} {}", each.name, to_string(each.shape), to_string(each.dtype)));
  }
  return bad_input("the operands must be those of {}: {}", other.key(), join(words, ", "));
}

std::vector<double> values_of(const UserKernel& kernel, const Shape& sizes, const Config& config) {
  std::vector<double> values(sizes.begin(), sizes.end());
  values.reserve(sizes.size() + kernel.parameters.size() + UserKernel::kLimits.size());
  for (const UserKernel::Parameter& parameter : kernel.parameters) {
    const Value& value = *config.find(parameter.axis.name);
    values.push_back(value.is_number() ? static_cast<double>(value.number)
                                       : Formula::number_of(parameter.spelling_in(config)));
  }
  return values;
}

Result<Instance> Instance::of(const UserKernel& kernel, const Problem& problem,
                              const Config& config) {
  const Shape sizes = kernel.sizes_of(problem).value_or(Shape(kernel.size_names.size()));
  const std::vector<double> values = values_of(kernel, sizes, config);
  Instance instance{.offsets = {0}};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    instance.macros.emplace_back(kernel.size_names[i], std::to_string(sizes[i]));
  }
  for (const UserKernel::Parameter& parameter : kernel.parameters) {
    instance.macros.emplace_back(parameter.name, parameter.spelling_in(config));
  }
  std::erase_if(instance.macros, [&](const auto& each) { return is_argument(kernel, each.first); });

  for (const Operand& operand : problem.operands()) instance.bytes.push_back(operand.bytes());
  for (const UserKernel::Tensor& tensor : kernel.workspaces) {
    HONE_ASSIGN(const Shape shape, shape_of(tensor, values));
    instance.bytes.push_back(element_count(shape) * element_bytes(tensor.dtype));
    instance.offsets.back() = round_up(instance.offsets.back(), kWorkspaceAlignment);
    instance.offsets.push_back(instance.offsets.back() + instance.bytes.back());
  }
  const std::vector<std::string> buffers = buffer_names(kernel, problem);
  for (const UserKernel::Launch& given : kernel.launches) {
    Result<Launch> launch = launch_of(given, values, buffers);
    if (!launch) return launch.status().at(given.place);
    instance.launches.push_back(*std::move(launch));
  }
  return instance;
}

std::string Instance::definitions() const {
  std::string text;
  for (const auto& [name, value] : macros) text += fmt::format("#define {} {}\n", name, value);
  return text;
}

Result<InstanceBuffers> InstanceBuffers::make(const Instance& instance, const Problem& problem,
                                              Device& device, const Constants& constants) {
  InstanceBuffers buffers;
  buffers.offsets_ = instance.offsets;
  for (std::size_t i = 0; i < problem.constants().size(); ++i) {
    const Index bytes = problem.constants()[i].bytes();
    const bool is_given = i < constants.size() && !constants[i].empty();
    const std::vector<std::byte> zeros(is_given ? 0 : bytes);
    HONE_ASSIGN(buffers.constants_.emplace_back(), device.allocate(bytes));
    HONE_TRY(device.write({buffers.constants_.back().get()},
                          is_given ? constants[i] : std::span(zeros)));
  }
  return buffers;
}

BufferView InstanceBuffers::view_of(std::size_t buffer, const Arguments& arguments) const {
  if (buffer < arguments.inputs.size()) return arguments.inputs[buffer];
  buffer -= arguments.inputs.size();
  if (buffer < constants_.size()) return {constants_[buffer].get()};
  buffer -= constants_.size();
  if (buffer < arguments.outputs.size()) return arguments.outputs[buffer];
  return {arguments.workspace.buffer,
          arguments.workspace.offset + offsets_[buffer - arguments.outputs.size()]};
}

}  // namespace hone::internal::custom
