#include <algorithm>

#include "kernels/geometry/blocks.hpp"

namespace hone::internal::reorg {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  const Index stride = attributes.integer("stride");
  HONE_ASSIGN(Shape output, Blocks::deepen(input, stride, "stride"));
  if (attributes.word("mode") == "darknet" && input[1] % (stride * stride) != 0) {
    return bad_input("mode darknet needs the {} channels to be a multiple of {}, stride squared",
                     input[1], stride * stride);
  }
  return Signature{{storage.input(input), storage.output(std::move(output))}};
}

bool is_darknet(const Problem& problem) { return problem.attributes().word("mode") == "darknet"; }

// Darknet's shapes are views of the same elements in row-major order.
Blocks blocks_of(const Problem& problem) {
  const Shape& in = problem.input().shape;
  const Index s = problem.attributes().integer("stride");
  if (!is_darknet(problem)) return {in, problem.output().shape, s};
  return {{in[0], in[1] / (s * s), in[2] * s, in[3] * s}, in, s};
}

Gather reference(const Problem& problem) {
  return [blocks = blocks_of(problem)](HostInputs, Index at) {
    return Origin{0, blocks.wide_index(at)};
  };
}

// In NHWC, Darknet's views are not strided: a view's rows wrap into the real tensor's channels. For
// one row of a block and one part of the width, though, they are strided between wraps.
std::vector<StridedCopy> darknet_copies(const Problem& problem) {
  const Index s = problem.attributes().integer("stride");
  const Shape& in = problem.input().shape;
  const Shape& out = problem.output().shape;
  const Shape from = strides_of(in, problem.layout());
  const Shape to = strides_of(out, problem.layout());
  const Index view_channels = in[1] / (s * s);
  std::vector<StridedCopy> parts;
  for (Index block_row = 0; block_row < s; ++block_row) {
    for (Index part = 0; part < s; ++part) {
      for (Index y = 0, rows = 0; y < in[2]; y += rows) {
        const Index in_row = (y * s + block_row) * s + part;
        const Index out_row = y * s + part;
        rows = std::min(divide_up(in[2] - in_row % in[2], s * s),
                        divide_up(out[2] - out_row % out[2], s));
        StridedCopy copy =
            StridedCopy::over({in[0], view_channels, rows, out[3], s},
                              {from[0], from[1] * s * s, from[2] * s * s, from[3] * s, from[3]},
                              {to[0], to[1] * s * s, to[2] * s, to[3], to[1] * in[1]});
        copy.source_offset = in_row / in[2] * from[1] + in_row % in[2] * from[2];
        copy.target_offset =
            (block_row * s * in[1] + out_row / out[2]) * to[1] + out_row % out[2] * to[2];
        parts.push_back(std::move(copy));
      }
    }
  }
  return parts;
}

std::vector<StridedCopy> copies(const Problem& problem) {
  if (is_darknet(problem) && problem.layout() == Layout::nhwc) return darknet_copies(problem);
  return {blocks_of(problem).wide_to_deep(problem.layout())};
}

}  // namespace

Operator declare() {
  return {.name = "reorg",
          .attributes = {{"input", Attribute::Kind::list},
                         {"stride"},
                         {"mode", Attribute::Kind::word, "dcr", 0, {"dcr", "darknet"}}},
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::reorg
