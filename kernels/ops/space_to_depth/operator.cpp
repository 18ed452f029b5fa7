#include "kernels/geometry/blocks.hpp"

namespace hone::internal::space_to_depth {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  HONE_ASSIGN(Shape output, Blocks::deepen(input, attributes.integer("block"), "block"));
  return Signature{{storage.input(input), storage.output(std::move(output))}};
}

Blocks blocks_of(const Problem& problem) {
  return {problem.input().shape, problem.output().shape, problem.attributes().integer("block"),
          problem.attributes().word("mode") == "crd"};
}

Gather reference(const Problem& problem) {
  return [blocks = blocks_of(problem)](HostInputs, Index at) {
    return Origin{0, blocks.wide_index(at)};
  };
}

std::vector<StridedCopy> copies(const Problem& problem) {
  return {blocks_of(problem).wide_to_deep(problem.layout())};
}

}  // namespace

Operator declare() {
  return {.name = "space_to_depth",
          .attributes = block_attributes(),
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::space_to_depth
