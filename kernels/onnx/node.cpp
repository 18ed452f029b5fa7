#include "kernels/onnx/node.hpp"

#include <array>

#include "kernels/core/syntax.hpp"

namespace hone::internal {
namespace {

// By ONNX's numbers.
constexpr std::array<std::string_view, 17> kTypeNames{"of an unknown type",
                                                      "f32",
                                                      "u8",
                                                      "i8",
                                                      "uint16",
                                                      "int16",
                                                      "i32",
                                                      "int64",
                                                      "strings",
                                                      "bool",
                                                      "f16",
                                                      "float64",
                                                      "uint32",
                                                      "uint64",
                                                      "complex64",
                                                      "complex128",
                                                      "bfloat16"};

}  // namespace

Index Node::integer(std::string_view name, Index fallback) const {
  const std::vector<Index> values = integers(name);
  return values.empty() ? fallback : values[0];
}

std::vector<Index> Node::integers(std::string_view name, std::vector<Index> fallback) const {
  const auto found = attributes.find(name);
  if (found == attributes.end() || found->second.integers.empty()) return fallback;
  return found->second.integers;
}

float Node::real(std::string_view name, float fallback) const {
  const auto found = attributes.find(name);
  return found == attributes.end() || found->second.reals.empty() ? fallback
                                                                  : found->second.reals[0];
}

std::string Node::text(std::string_view name, std::string_view fallback) const {
  const auto found = attributes.find(name);
  return found == attributes.end() || found->second.text.empty() ? std::string(fallback)
                                                                 : found->second.text;
}

Result<ImportedNode> Node::as(const std::string& line) const {
  const auto number = static_cast<std::size_t>(inputs[0].type);
  const std::string_view name = kTypeNames[number < kTypeNames.size() ? number : 0];
  const Result<DataType> dtype = parse_dtype(name);
  // As f32 first, so that a broken node is told from one whose type the operator doesn't take.
  HONE_TRY(parse_problem(line).status());
  Result<Problem> problem = dtype ? parse_problem(line, {.dtype = *dtype}) : dtype.status();
  if (!problem) return skipped("its tensors are {}", name);
  return ImportedNode{*problem, problem->output().shape};
}

Status Node::require_weights() const {
  if (!has_input(1)) return bad_input("it has no weights");
  if (inputs[1].origin != NodeTensor::Origin::computed) return {};
  return skipped("its second operand is computed on each run, so it can't be packed as weights");
}

}  // namespace hone::internal
