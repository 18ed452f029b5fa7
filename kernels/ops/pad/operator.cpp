// Margins before and after each axis. One that is longer than the axis goes on reflecting or
// wrapping, as NumPy's does.
#include <algorithm>
#include <cmath>

#include "kernels/core/host_tensor.hpp"
#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::pad {
namespace {

Status check_value(float value, DataType dtype) {
  constexpr float kMostExact = 0x1p24F;  // Past this, the attribute may not hold what was typed.
  if (is_float(dtype)) return {};
  if (std::abs(value) < kMostExact && decode(encode({&value, 1}, dtype), dtype)[0] == value) {
    return {};
  }
  return bad_input("value {} must be a whole number that {} holds, and within {} of zero", value,
                   to_string(dtype), kMostExact - 1);
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  HONE_TRY(require_each_axis(attributes, "before"));
  HONE_TRY(require_each_axis(attributes, "after"));
  if (attributes.word("mode") != "constant" && !attributes.is_default("value")) {
    return bad_input("value needs mode=constant");
  }
  HONE_TRY(check_value(attributes.real("value"), storage.dtype));
  Shape output = attributes.list("input");
  for (std::size_t i = 0; i < output.size(); ++i) {
    output[i] += attributes.list("before")[i] + attributes.list("after")[i];
  }
  return Signature{{storage.input(attributes.list("input")), storage.output(output)}};
}

std::uint32_t fill_of(const Problem& problem) {
  return bits_of(problem.attributes().real("value"), problem.dtype());
}

Gather reference(const Problem& problem) {
  return [input = problem.input().shape, shape = problem.output().shape,
          before = problem.attributes().list("before"), mode = problem.attributes().word("mode"),
          fill = fill_of(problem)](HostInputs, Index output) -> Origin {
    Coordinates at = coordinates_of(output, shape);
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const Index size = input[i];
      at[i] -= before[i];
      if (at[i] >= 0 && at[i] < size) continue;
      if (mode == "constant") return {Origin::kFill, fill};
      if (mode == "edge" || size == 1) {
        at[i] = std::clamp<Index>(at[i], 0, size - 1);
      } else if (mode == "wrap") {
        at[i] = (at[i] % size + size) % size;
      } else {
        at[i] = size - 1 - std::abs(size - 1 - std::abs(at[i]) % (2 * size - 2));
      }
    }
    return {0, index_of(at, input)};
  };
}

// Along one axis: `size` outputs from `target` on are the inputs from `source` on, `step` apart.
// That happens `times` times, `period` outputs apart.
struct Run {
  Index target = 0;
  Index source = 0;
  Index size = 0;
  Index step = 1;
  Index times = 1;
  Index period = 0;
};

// Of a margin of `count` after an axis of `size`, with the targets counted from the edge.
std::vector<Run> margin_runs(std::string_view mode, Index size, Index count) {
  std::vector<Run> legs{{0, 0, size}};  // Of one period.
  if (mode == "edge" || size == 1) {
    legs = {{0, size - 1, std::max<Index>(count, 1), 0}};
  } else if (mode == "reflect") {
    legs = {{0, size - 2, size - 1, -1}, {size - 1, 1, size - 1}};
  }
  const Index period = legs[0].size * std::ssize(legs);
  std::vector<Run> runs;
  for (const Run& leg : legs) {
    const Index whole = (count + period - leg.target - leg.size) / period;
    const Index rest = leg.target + whole * period;
    if (whole > 0) runs.push_back({leg.target, leg.source, leg.size, leg.step, whole, period});
    if (rest < count) runs.push_back({rest, leg.source, count - rest, leg.step});
  }
  return runs;
}

std::vector<Run> axis_runs(std::string_view mode, Index before, Index size, Index after) {
  std::vector<Run> runs{{before, 0, size}};
  if (mode == "constant") return runs;
  // The margin before is the mirror image of one after.
  for (Run run : margin_runs(mode, size, before)) {
    run.target = before - (run.target + (run.times - 1) * run.period + run.size);
    run.source = size - 1 - (run.source + (run.size - 1) * run.step);
    runs.push_back(run);
  }
  for (Run run : margin_runs(mode, size, after)) {
    run.target += before + size;
    runs.push_back(run);
  }
  return runs;
}

// One for each way to take a run of every axis.
std::vector<StridedCopy> copies(const Problem& problem) {
  const Shape& input = problem.input().shape;
  const Shape& before = problem.attributes().list("before");
  const Shape& after = problem.attributes().list("after");
  const std::string_view mode = problem.attributes().word("mode");
  const Shape from = problem.input().strides();
  const Shape to = problem.output().strides();
  std::vector<StridedCopy> parts(1);
  for (std::size_t i = 0; i < input.size(); ++i) {
    std::vector<StridedCopy> longer;
    for (const Run& run : axis_runs(mode, before[i], input[i], after[i])) {
      for (StridedCopy part : parts) {
        part.source_offset += run.source * from[i];
        part.target_offset += run.target * to[i];
        part.dimensions.push_back({run.size, run.step * from[i], to[i]});
        part.dimensions.push_back({run.times, 0, run.period * to[i]});
        longer.push_back(std::move(part));
      }
    }
    parts = std::move(longer);
  }
  if (mode == "constant") {
    std::ranges::move(margins(problem.output().shape, input, before, to, 0, fill_of(problem)),
                      std::back_inserter(parts));
  }
  return parts;
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {
      .name = "pad",
      .attributes = {{"input", Kind::list},
                     {"before", Kind::list, "", 0},
                     {"after", Kind::list, "", 0},
                     {"mode", Kind::word, "constant", 0, {"constant", "reflect", "edge", "wrap"}},
                     {"value", Kind::real, "0", 0, {"inf", "-inf", "nan"}}},
      .signature = signature,
      .gather = reference,
      .copies = copies};
}

}  // namespace hone::internal::pad
