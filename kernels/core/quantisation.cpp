#include "kernels/core/quantisation.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

constexpr std::string_view kSameType = "dtype";
constexpr std::array<std::string_view, 4> kProductFlags{"asymmetric", "dynamic", "table", "add"};

// Of a random byte less a random zero point, and of a random byte.
constexpr double kInputDeviation = 104;
constexpr double kWeightDeviation = 74;

constexpr Index kMostIntegerPhases = 1024;

constexpr double kTypicalOutputScale = 0.02;

// The constants of an add, or of a product's.
struct SumNames {
  std::string_view scales, zero_points, output_scale, output_zero_point;
};
constexpr SumNames kOwnNames{"scales", "zero_points", "output_scale", "output_zero_point"};
constexpr SumNames kAddedNames{"add_scales", "add_zero_points", "add_output_scale",
                               "add_output_zero_point"};

Operand constant_operand(std::string_view name, Index count, DataType dtype,
                         std::optional<double> typical = {}) {
  Operand operand = Storage{.dtype = dtype}.constant(name, {count});
  if (typical) operand.typical = {0.5 * *typical, 1.5 * *typical};
  return operand;
}

void add_input_constants(const SumNames& names, Index inputs, DataType dtype,
                         std::vector<Operand>& operands) {
  operands.push_back(constant_operand(names.scales, inputs, DataType::f32, 1 / kInputDeviation));
  operands.push_back(constant_operand(names.zero_points, inputs, dtype));
}

void add_output_constants(const SumNames& names, DataType to, std::vector<Operand>& operands) {
  operands.push_back(constant_operand(names.output_scale, 1, DataType::f32, kTypicalOutputScale));
  operands.push_back(constant_operand(names.output_zero_point, 1, to));
}

Status check_flags(const Attributes& attributes, DataType dtype, DataType to) {
  if (!is_byte(dtype) && !attributes.is_default("to")) return bad_input("to needs dtype=u8 or i8");
  if (!attributes.declares("table")) return {};
  for (const std::string_view name : kProductFlags) {
    if (attributes.is_default(name)) continue;
    if (attributes.integer(name) > 1) return bad_input("{} takes 0 or 1", name);
    if (!is_byte(dtype)) return bad_input("{} needs dtype=u8 or i8", name);
    if (!is_byte(to) && (name == "table" || name == "add")) {
      return bad_input("{} needs to=u8 or i8", name);
    }
  }
  if (attributes.is_default("add")) {
    return attributes.is_default("add_act") ? Status{} : bad_input("add_act needs add=1");
  }
  if (!attributes.is_default("dynamic")) return bad_input("add=1 doesn't go with dynamic=1");
  if (Activation(attributes.expression("add_act")).is_clamp()) return {};
  return bad_input("add_act is {}, but may only clamp", quote(attributes.text("add_act")));
}

Status check_activation(const Attributes& attributes, DataType to) {
  const Activation activation = Activation::of(attributes);
  if (to == DataType::f32 ? !activation.has_residual()
                          : (is_byte(to) ? activation.is_clamp() : activation.is_identity())) {
    return {};
  }
  const char* rule =
      to == DataType::f32 ? "may use only x" : (is_byte(to) ? "may only clamp" : "must be none");
  return bad_input("act is {}, but from bytes to {} it {}", quote(attributes.text("act")),
                   to_string(to), rule);
}

Status check_terms(Index terms) {
  if (terms <= kMostIntegerTerms) return {};
  return bad_input("an output sums {} terms, past the limit of {} for bytes", terms,
                   kMostIntegerTerms);
}

// `operands` are the input, the weights and the bias.
Status add_product_operands(const Attributes& attributes, const Operand& output,
                            std::vector<Operand>& operands) {
  const DataType dtype = operands[0].dtype;
  const DataType to = output.dtype;
  const Index channels = operands[2].elements();
  const Index terms = operands[1].elements() / channels;
  HONE_TRY(check_terms(terms));
  operands[1].dtype = DataType::i8;
  operands[1].typical.reset();
  operands[2].dtype = DataType::f32;
  if (to != DataType::i32) {
    const double deviation = kInputDeviation * kWeightDeviation * std::sqrt(terms);
    operands.push_back(constant_operand("scales", channels, DataType::f32, 1 / deviation));
  }
  if (attributes.is_default("dynamic")) {
    operands.push_back(constant_operand("zero_points", 1, dtype));
  } else {
    operands.insert(operands.begin() + 1, {Operand::Role::input, "zero_point", {1}, dtype});
  }
  if (!attributes.is_default("asymmetric")) {
    operands.push_back(constant_operand("weight_zero_points", channels, DataType::i8));
  }
  if (is_byte(to)) add_output_constants(kOwnNames, to, operands);
  if (!attributes.is_default("table")) {
    operands.push_back(constant_operand("table", kTableEntries, to));
  }
  if (!attributes.is_default("add")) {
    operands.insert(operands.begin() + 1,
                    {Operand::Role::input, "residual", output.shape, to, output.layout});
    add_input_constants(kAddedNames, 2, to, operands);
    add_output_constants(kAddedNames, to, operands);
  }
  return {};
}

class ConstantReader {
 public:
  ConstantReader(const Problem& problem,
                 const std::function<std::vector<float>(std::size_t)>& constant)
      : operands_(problem.constants()), constant_(constant) {}

  // Empty if there is none. Bytes are made unsigned.
  std::vector<float> operator()(std::string_view name) const {
    const auto found = std::ranges::find(operands_, name, &Operand::name);
    if (found == operands_.end()) return {};
    std::vector<float> values = constant_(found - operands_.begin());
    for (float& value : values) value -= static_cast<float>(lowest_byte(found->dtype));
    return values;
  }

  Rounding rounding(const SumNames& names, const Activation& activation) const {
    const float scale = (*this)(names.output_scale)[0];
    const float zero_point = (*this)(names.output_zero_point)[0];
    const auto bound = [&](float real) {
      return std::fmin(std::fmax(std::nearbyint(real / scale), -zero_point), 255 - zero_point);
    };
    const float first = bound(std::min(activation.low, activation.high));
    const float last = bound(activation.high);
    return {std::min(first, last), std::max(first, last), static_cast<int>(zero_point)};
  }

  ByteSum sum(const SumNames& names, const Activation& activation) const {
    const float scale = (*this)(names.output_scale)[0];
    const std::vector<float> scales = (*this)(names.scales);
    const std::vector<float> zeros = (*this)(names.zero_points);
    const double offset = -(double{zeros[0]} * scales[0] + double{zeros[1]} * scales[1]) / scale;
    return {{scales[0] / scale, scales[1] / scale},
            static_cast<float>(offset),
            rounding(names, activation)};
  }

 private:
  std::span<const Operand> operands_;
  const std::function<std::vector<float>(std::size_t)>& constant_;
};

}  // namespace

std::vector<Attribute> with_quantisation(std::vector<Attribute> attributes) {
  attributes.push_back({"to", Attribute::Kind::word, kSameType, 0, {"u8", "i8", kSameType}});
  return attributes;
}

std::vector<Attribute> with_product_quantisation(std::vector<Attribute> attributes) {
  attributes = with_quantisation(std::move(attributes));
  std::vector<std::string_view>& types = attributes.back().words;
  types.insert(types.begin(), {"f32", "i32"});
  for (const std::string_view name : kProductFlags) {
    attributes.push_back({name, Attribute::Kind::integer, "0", 0});
  }
  attributes.push_back({"add_act", Attribute::Kind::activation, "none"});
  return attributes;
}

DataType settle_output_type(Attributes& attributes, DataType dtype) {
  if (attributes.word("to") == to_string(dtype)) static_cast<void>(attributes.set("to", kSameType));
  return attributes.is_default("to") ? dtype : *parse_dtype(attributes.word("to"));
}

Status settle_quantisation(Attributes& attributes, DataType dtype, std::vector<Operand>& operands) {
  const DataType to = settle_output_type(attributes, dtype);
  HONE_TRY(check_flags(attributes, dtype, to));
  if (!is_byte(dtype)) return {};
  HONE_TRY(check_activation(attributes, to));
  if (attributes.declares("output_pad") && attributes.pair("stride").area() > kMostIntegerPhases) {
    return bad_input("the stride makes more than the limit of {} phases for bytes",
                     kMostIntegerPhases);
  }
  if (attributes.declares("mode")) {
    const Shape& image = operands[0].shape;
    HONE_TRY(check_terms(attributes.is_default("kernel") ? image[2] * image[3]
                                                         : attributes.pair("kernel").area()));
    if (attributes.word("mode") == "max") {
      return to == dtype ? Status{} : bad_input("a max pool keeps its type, so it takes no to");
    }
  }

  Operand output = operands.back();
  output.dtype = to;
  operands.pop_back();
  if (attributes.declares("table")) {
    HONE_TRY(add_product_operands(attributes, output, operands));
  } else {
    add_input_constants(kOwnNames, std::ssize(operands), dtype, operands);
    add_output_constants(kOwnNames, to, operands);
  }
  operands.push_back(std::move(output));
  return {};
}

int Rounding::operator()(double steps) const {
  return static_cast<int>(std::nearbyint(std::fmax(std::fmin(steps, high), low))) + zero_point;
}

Quantisation Quantisation::of(const Problem& problem,
                              const std::function<std::vector<float>(std::size_t)>& constant) {
  const ConstantReader named(problem, constant);
  if (problem.op().name == "add") return {.sum = named.sum(kOwnNames, problem.activation())};
  Quantisation q{named("scales"), named("bias")};
  if (const std::vector<float> zero = named("zero_points"); !zero.empty()) {
    q.zero_point = static_cast<int>(zero[0]);
  }
  for (const float zero : named("weight_zero_points")) {
    q.weight_zero_points.push_back(static_cast<int>(zero) + lowest_byte(DataType::i8));
  }
  for (const float entry : named("table")) q.table.push_back(static_cast<std::uint8_t>(entry));
  if (const std::vector<float> scale = named("output_scale"); !scale.empty()) {
    for (float& factor : q.factors) factor /= scale[0];
    for (float& offset : q.offsets) offset /= scale[0];
    q.rounding = named.rounding(kOwnNames, problem.activation());
  }
  if (problem.attributes().declares("add") && !problem.attributes().is_default("add")) {
    q.sum = named.sum(kAddedNames, Activation(problem.attributes().expression("add_act")));
  }
  return q;
}

}  // namespace hone::internal
