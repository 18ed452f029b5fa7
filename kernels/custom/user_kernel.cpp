#include "kernels/custom/user_kernel.hpp"

#include <algorithm>

#include "kernels/custom/instance.hpp"
#include "kernels/custom/pattern.hpp"

namespace hone::internal {

Result<std::shared_ptr<const UserKernel>> UserKernel::parse(std::string_view text) {
  HONE_ASSIGN(custom::Declaration declared, custom::Declaration::parse(text));
  return make(std::move(declared));
}

Result<std::vector<Problem>> UserKernel::problems() const {
  std::vector<Problem> all;
  for (const Shape& own : sizes) {
    Attributes attributes(op.attributes);
    for (std::size_t i = 0; !competes && i < own.size(); ++i) {
      attributes.set(attribute_names[i], own[i]);
    }
    HONE_ASSIGN(Problem problem, competes
                                     ? parse_problem(custom::filled_in(pattern, size_names, own))
                                     : Problem::make(op, attributes, Layout::nchw, DataType::f32));
    all.push_back(std::move(problem));
  }
  return all;
}

std::optional<Shape> UserKernel::sizes_of(const Problem& problem) const {
  if (competes) return custom::sizes_matching(pattern, size_names, problem);
  if (problem.user() == nullptr || problem.user()->source_hash != source_hash) return std::nullopt;
  Shape own;
  for (const std::string& each : attribute_names) own.push_back(problem.attributes().integer(each));
  return own;
}

const std::string& UserKernel::Parameter::spelling_in(const Config& config) const {
  return spellings[std::ranges::find(axis.values, *config.find(axis.name)) - axis.values.begin()];
}

bool UserKernel::offers(const Config& config) const {
  const auto is_its_value = [](const Parameter& own, const Config::Parameter& given) {
    return given.name == own.axis.name && std::ranges::count(own.axis.values, given.value) > 0;
  };
  return config.variant == title &&
         std::ranges::mismatch(parameters, config.parameters, is_its_value).in1 == parameters.end();
}

// A second operand of one name is `input2`.
std::vector<std::string> UserKernel::operand_names(const Problem& problem) const {
  std::vector<std::string> names;
  std::map<std::string_view, int> counts;
  for (const Operand& operand : problem.operands()) {
    const int count = ++counts[operand.name];
    names.push_back(fmt::format("{}{}", operand.name, count > 1 ? std::to_string(count) : ""));
    std::ranges::replace(names.back(), ' ', '_');
  }
  return names;
}

Status add_kernels(Catalog& catalog, const UserKernels& kernels) {
  for (const auto& kernel : kernels) {
    const auto known = std::ranges::find(catalog, kernel->title, &Variant::name);
    if (known == catalog.end()) {
      catalog.push_back(custom::variant_of(kernel));
    } else if (known->source_hash != kernel->source_hash ||
               known->user->space_hash != kernel->space_hash) {
      return bad_input("{} and {} are both named {}; give one another `name`",
                       known->user->declaration.file, kernel->declaration.file, kernel->name);
    }
  }
  return {};
}

UserKernels kernels_in(const Catalog& catalog) {
  UserKernels kernels;
  for (const Variant& variant : catalog) {
    if (variant.user != nullptr) kernels.push_back(variant.user);
  }
  return kernels;
}

LineDefaults with_operators(const UserKernels& kernels, LineDefaults defaults) {
  for (const auto& kernel : kernels) {
    if (!kernel->competes) defaults.operators.push_back(&kernel->op);
  }
  return defaults;
}

}  // namespace hone::internal
