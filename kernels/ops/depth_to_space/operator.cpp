#include "kernels/geometry/blocks.hpp"

namespace hone::internal::depth_to_space {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  const Index block = attributes.integer("block");
  HONE_TRY(require_image(input));
  if (input[1] % (block * block) != 0) {
    return bad_input("the input's {} channels are not a multiple of {}, the square of block {}",
                     input[1], block * block, block);
  }
  return Signature{{storage.input(input), storage.output({input[0], input[1] / (block * block),
                                                          input[2] * block, input[3] * block})}};
}

Blocks blocks_of(const Problem& problem) {
  return {problem.output().shape, problem.input().shape, problem.attributes().integer("block"),
          problem.attributes().word("mode") == "crd"};
}

Gather reference(const Problem& problem) {
  return [b = blocks_of(problem)](HostInputs, Index output) {
    const Coordinates at = coordinates_of(output, b.wide);
    const Index place = at[2] % b.block * b.block + at[3] % b.block;
    const Index channel =
        b.channel_major ? at[1] * b.block * b.block + place : place * b.wide[1] + at[1];
    return Origin{0, index_of({at[0], channel, at[2] / b.block, at[3] / b.block}, b.deep)};
  };
}

std::vector<StridedCopy> copies(const Problem& problem) {
  StridedCopy copy = blocks_of(problem).wide_to_deep(problem.layout());
  for (auto& dimension : copy.dimensions) {
    std::swap(dimension.source_stride, dimension.target_stride);
  }
  return {copy};
}

}  // namespace

Operator declare() {
  return {.name = "depth_to_space",
          .attributes = block_attributes(),
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::depth_to_space
