#include "kernels/verify/expectation.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/custom/instance.hpp"
#include "kernels/verify/fixture.hpp"

namespace hone::internal {
namespace {

constexpr std::uint64_t kOperandSeed = 1;

Result<Expectation> from_files(const Problem& problem) {
  const UserKernel& kernel = *problem.user();
  std::vector<Bytes> arrays;
  for (const Operand& operand : problem.operands()) {
    const auto array = std::ranges::find_if(kernel.declaration.statements, [&](const auto& each) {
      return each.kind == "array" && each.name == operand.name && each.values.size() == 2 &&
             each.values[0] == problem.key() && std::ssize(each.values[1]) == operand.bytes();
    });
    if (array == kernel.declaration.statements.end()) {
      return bad_input("there is no array of {} to check it with; use {}", operand.name,
                       kernel.declaration.file);
    }
    std::memcpy(arrays.emplace_back(operand.bytes()).data(), array->values[1].data(),
                operand.bytes());
  }
  Reference reference(problem, std::span(arrays).subspan(problem.given().size()), kernel.tolerance);
  arrays.resize(problem.given().size());
  return Expectation{std::move(arrays), std::move(reference)};
}

// It must agree with itself over the poison, or it leaves some output unwritten.
Result<Expectation> from_plain_config(const Candidates& candidates, Device& device) {
  const Problem& problem = candidates.problem();
  const UserKernel& kernel = *problem.user();
  Operands operands = random_operands(problem, kOperandSeed);
  HONE_ASSIGN(Fixture fixture, Fixture::create(problem, device, operands));
  HONE_ASSIGN(Prepared prepared, candidates.prepare(kernel.plain, {}));
  HONE_ASSIGN(const std::vector<Bytes> outputs, fixture.run(prepared));
  Reference reference(problem, std::span(outputs), kernel.tolerance);
  HONE_TRY(fixture.check(prepared, reference).status().at("it is not even right by itself"));
  return Expectation{std::move(operands), std::move(reference)};
}

Result<Expectation> from_problem(const Problem& problem, double max_products) {
  HONE_ASSIGN(const Problem other, custom::checking_problem(problem));
  const bool takes_all = other.given().size() == problem.given().size();
  Operands all = random_operands(other, kOperandSeed);
  Operands own;
  for (std::size_t i = 0; const Operand& operand : other.given()) {
    Bytes& bytes = all[i++];
    if (operand.is_optional && !takes_all) {
      bytes.clear();
    } else {
      own.push_back(to_layout(bytes, operand.shape, operand.layout));
    }
  }
  Reference reference(other, all, max_products);
  if (const std::optional<double> share = problem.user()->tolerance) reference.set_share(*share);
  return Expectation{std::move(own), std::move(reference)};
}

}  // namespace

Result<Expectation> Expectation::of(const Candidates& candidates, Device& device, Inputs inputs,
                                    double max_products) {
  const Problem& problem = candidates.problem();
  HONE_TRY(Fixture::check_host_memory(problem));
  if (problem.user() == nullptr) {
    Operands operands = random_operands(problem, kOperandSeed, inputs);
    Reference reference(problem, operands, max_products);
    return Expectation{std::move(operands), std::move(reference)};
  }
  if (problem.user()->check == UserKernel::Check::files) return from_files(problem);
  if (problem.user()->check == UserKernel::Check::problem)
    return from_problem(problem, max_products);
  Result<Expectation> plain = from_plain_config(candidates, device);
  if (!plain) return plain.status().at("the config of its [check]");
  return plain;
}

}  // namespace hone::internal
