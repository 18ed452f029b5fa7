// One value for each line along some axes, which stay with a size of 1.
#include <algorithm>
#include <cmath>

#include "kernels/geometry/reduction.hpp"

namespace hone::internal::reduce {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  if (storage.dtype == DataType::i64) return bad_input("dtype i64 is for pointwise alone; use i32");
  HONE_TRY(require_flag(attributes, "last"));
  Operand input = storage.input(attributes.list("input"));
  Operand output = storage.output(input.shape);
  HONE_ASSIGN(const Shape axes, resolve_axes(attributes, std::ssize(input.shape)));
  for (const Index axis : axes) output.shape[axis] = 1;
  const std::string_view mode = attributes.word("mode");
  if (mode.starts_with("arg")) {
    if (axes.size() > 1) return bad_input("{} takes one axis, but has {}", mode, axes.size());
    output.dtype = DataType::i32;
  } else if (!attributes.is_default("last")) {
    return bad_input("last needs mode=argmax or argmin");
  }
  if (mode == "product" && is_float(storage.dtype)) {
    const double spread = 0.25 * output.elements() / input.elements();  // Or it would underflow.
    input.typical = {1 - spread, 1 + spread};
  }
  return Signature{{input, output}};
}

// Integers are summed exactly, and multiplied modulo 2^32. The result is then cut to its type.
double cut_to(DataType dtype, std::int64_t value) {
  if (dtype == DataType::boolean) return value != 0;
  if (dtype == DataType::u8) return static_cast<std::uint8_t>(value);
  return dtype == DataType::i8 ? static_cast<std::int8_t>(value) : static_cast<std::int32_t>(value);
}

template <typename Line>
Index place_of_extreme(const Reduction& r, const Line& line, Index length) {
  const double sign = r.seeks_least() ? -1 : 1;
  const auto beats = [&](Index a, Index b) {
    return std::isnan(line(a)) ? !std::isnan(line(b)) : sign * line(a) > sign * line(b);
  };
  Index best = 0;
  for (Index i = 1; i < length; ++i) {
    if (r.takes_last ? !beats(best, i) : beats(i, best)) best = i;
  }
  return best;
}

Arithmetic reference(const Problem& problem) {
  return [r = Reduction::of(problem, Layout::nchw)](auto operands, Index output) {
    const auto line = [&, start = r.view.offset(false, output)](Index i) {
      return operands.exact(0, start + r.view.offset(true, i));
    };
    const Index length = r.view.length();
    if (r.seeks_extreme()) {
      const Index place = place_of_extreme(r, line, length);
      return Sum{r.gives_places() ? static_cast<double>(place) : line(place)};
    }
    const bool multiplies = r.kind == Reduction::Kind::product;
    const Index divisor = r.kind == Reduction::Kind::mean ? length : 1;
    if (!is_float(r.dtype)) {
      std::int64_t whole = multiplies ? 1 : 0;
      for (Index i = 0; i < length; ++i) {
        const auto value = static_cast<std::int64_t>(line(i));
        whole = multiplies ? static_cast<std::int32_t>(whole * value) : whole + value;
      }
      return Sum{cut_to(r.dtype, whole / divisor)};
    }
    Sum sum{multiplies ? 1.0 : 0.0};
    for (Index i = 0; i < length; ++i) {
      if (multiplies) {
        sum.value *= line(i);
      } else {
        sum.add(line(i) / divisor);
      }
    }
    // Each multiplication rounds the whole product, in whatever order they are done.
    if (multiplies) sum.slack = std::abs(sum.value) * 0x1p-24 * static_cast<double>(length);
    return sum;
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  const std::vector<std::string_view> modes{"sum",     "mean",   "max",   "min",
                                            "product", "argmax", "argmin"};
  return {.name = "reduce",
          .attributes = {{"input", Kind::list},
                         {"axes", Kind::list, "", -kMaxRank},
                         {"mode", Kind::word, "sum", 0, modes},
                         {"last", Kind::integer, "0", 0}},
          .signature = signature,
          .arithmetic = reference,
          .takes_any_dtype = true};
}

}  // namespace hone::internal::reduce
