#include "kernels/geometry/reduction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>

#include "kernels/core/host_tensor.hpp"

namespace hone::internal {
namespace {

Reduction::Kind kind_of_reduction(const Problem& problem) {
  using enum Reduction::Kind;
  const Attributes& attributes = problem.attributes();
  const std::string_view op = problem.op().name;
  if (op == "cumsum") return cumsum;
  if (op == "group_norm") return normalise;
  if (op == "layer_norm") return attributes.integer("rms") == 1 ? rms : normalise;
  if (op == "softmax") return attributes.integer("log") == 1 ? log_softmax : softmax;
  constexpr std::array kModes{"sum", "mean", "product", "max", "min", "argmax", "argmin"};
  const auto* mode = std::ranges::find(kModes, attributes.word("mode"));
  return mode == kModes.end() ? mean : static_cast<Reduction::Kind>(mode - kModes.begin());
}

// In logical order, with a group norm's channels as two dimensions.
std::vector<Reduction::Dimension> marked_dimensions(const Problem& problem, Layout layout) {
  const Attributes& attributes = problem.attributes();
  const Shape& shape = problem.input().shape;
  const Shape strides = strides_of(shape, layout);
  Shape axes{2, 3};
  for (const char* name : {"axis", "axes"}) {
    if (attributes.declares(name)) axes = attributes.list(name);
  }
  std::vector<Reduction::Dimension> all;
  all.reserve(shape.size());
  for (Index i = 0; i < std::ssize(shape); ++i) {
    all.push_back({shape[i], strides[i], std::ranges::count(axes, i) > 0});
  }
  if (attributes.declares("groups")) {
    const Index groups = attributes.integer("groups");
    all.push_back({groups, strides[1] * (shape[1] / groups), false});
    all[1] = {shape[1] / groups, strides[1], true};
  }
  return all;
}

}  // namespace

Index Reduction::View::count(bool is_reduced) const {
  Index total = 1;
  for (const Dimension& each : dimensions) total *= each.is_reduced == is_reduced ? each.size : 1;
  return total;
}

Index Reduction::View::offset(bool is_reduced, Index index) const {
  Index total = 0;
  for (std::size_t i = dimensions.size(); index > 0 && i-- > 0;) {
    if (dimensions[i].is_reduced != is_reduced) continue;
    total += index % dimensions[i].size * dimensions[i].stride;
    index /= dimensions[i].size;
  }
  return total;
}

Reduction Reduction::of(const Problem& problem, Layout layout) {
  const Attributes& attributes = problem.attributes();
  Reduction r{.kind = kind_of_reduction(problem), .dtype = problem.dtype()};
  r.activation = problem.activation();
  r.takes_last = attributes.declares("last") && attributes.integer("last") == 1;
  if (r.has_weights()) r.epsilon = attributes.real("epsilon");
  if (attributes.declares("groups")) {
    r.channels = problem.input().shape[1];
    r.channel_stride = strides_of(problem.input().shape, layout)[1];
  }
  std::vector<Dimension> all = marked_dimensions(problem, layout);
  std::erase_if(all, [](const Dimension& each) { return each.size == 1; });
  std::ranges::sort(all, std::greater{}, &Dimension::stride);
  std::vector<Dimension>& merged = r.view.dimensions;
  for (Dimension each : all) {
    if (!merged.empty() && merged.back().is_reduced == each.is_reduced) {
      each.size *= merged.back().size;
      merged.pop_back();
    }
    merged.push_back(each);
  }
  return r;
}

std::vector<float> in_line_order(const Problem& problem, const std::vector<float>& constant) {
  if (problem.layout() == Layout::nchw || !problem.attributes().declares("axes")) return constant;
  Shape shape(4, 1);
  for (const Index axis : problem.attributes().list("axes")) {
    shape[axis] = problem.input().shape[axis];
  }
  return decode(to_layout(encode(constant, DataType::f32), shape, Layout::nhwc), DataType::f32);
}

Result<Shape> resolve_axes(Attributes& attributes, Index rank) {
  Shape axes = attributes.list("axes");
  for (Index& axis : axes) {
    if (axis < -rank || axis >= rank) {
      return bad_input("axis {} is outside {} to {}, for an input of rank {}", axis, -rank,
                       rank - 1, rank);
    }
    if (axis < 0) axis += rank;
  }
  std::ranges::sort(axes);
  if (const auto twice = std::ranges::adjacent_find(axes); twice != axes.end()) {
    return bad_input("axes has axis {} twice", *twice);
  }
  HONE_TRY(attributes.set("axes", to_string(axes)));
  return axes;
}

Status require_flag(const Attributes& attributes, std::string_view name) {
  return attributes.integer(name) <= 1 ? Status{} : bad_input("{} takes 0 or 1", name);
}

Result<Signature> normalisation_signature(const Attributes& attributes, Storage storage,
                                          const Shape& weights) {
  if (attributes.real("epsilon") < 0) {
    return bad_input("epsilon is {}, but can't be negative", attributes.real("epsilon"));
  }
  const Shape& input = attributes.list("input");
  Operand bias = storage.constant("bias", weights);
  bias.is_optional = true;
  return Signature{
      {storage.input(input), storage.constant("weights", weights), bias, storage.output(input)}};
}

Arithmetic mapping_reference(const Problem& problem, std::function<void(std::span<double>)> map) {
  struct Outputs {
    std::once_flag computed;
    std::vector<double> values;
  };
  return [view = Reduction::of(problem, Layout::nchw).view, map = std::move(map),
          outputs = std::make_shared<Outputs>()](auto operands, Index output) {
    std::call_once(outputs->computed, [&] {
      std::vector<double>& values = outputs->values;
      values.resize(operands[0].size());
      std::vector<double> line(view.length());
      for (Index each = 0; each < view.lines(); ++each) {
        const auto at = [&, start = view.offset(false, each)](Index i) {
          return start + view.offset(true, i);
        };
        for (Index i = 0; i < std::ssize(line); ++i) line[i] = operands.exact(0, at(i));
        map(line);
        for (Index i = 0; i < std::ssize(line); ++i) values[at(i)] = line[i];
      }
    });
    return Sum{outputs->values[output]};
  };
}

Arithmetic normalisation_reference(const Problem& problem) {
  const Reduction r = Reduction::of(problem, Layout::nchw);
  const bool centres = r.kind == Reduction::Kind::normalise;
  const auto normalise = [centres, epsilon = r.epsilon](std::span<double> line) {
    const auto count = static_cast<double>(line.size());
    const double mean = centres ? std::accumulate(line.begin(), line.end(), 0.0) / count : 0;
    for (double& value : line) value -= mean;
    const double squares = std::inner_product(line.begin(), line.end(), line.begin(), 0.0);
    for (double& value : line) value /= std::sqrt(squares / count + epsilon);
  };
  const Index stride = r.channels > 0 ? r.channel_stride : r.view.offset(true, 1);
  return [normalised = mapping_reference(problem, normalise), stride = std::max<Index>(stride, 1)](
             auto operands, Index output) {
    const Index weight = output / stride % std::ssize(operands[1]);
    Sum sum;
    sum.add(normalised(operands, output).value * operands[1][weight]);
    sum.add(operands[2][weight]);
    return sum;
  };
}

}  // namespace hone::internal
