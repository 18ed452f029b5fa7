#include "kernels/verify/operands.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "kernels/core/quantisation.hpp"

namespace hone::internal {
namespace {

using Range = Operand::Range;

// Unit variance takes outputs to the bends of every activation but relu6's upper one.
constexpr Range kCentered{-kUnitVariance, kUnitVariance};

bool is_wide_integer(DataType dtype) { return dtype == DataType::i32 || dtype == DataType::i64; }

double uniform(Range range, std::mt19937_64& random) {
  return range.low + (range.high - range.low) * (static_cast<double>(random() >> 40) * 0x1p-24);
}

Bytes any_bits(const Operand& operand, std::mt19937_64& random) {
  Bytes bytes(operand.bytes());
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    const std::uint64_t bits = random();
    std::memcpy(&bytes[at], &bits, std::min<std::size_t>(8, bytes.size() - at));
  }
  return bytes;
}

// Of the floats among an expression's inputs: the first ranges on which it is most often finite.
std::array<Range, Expression::kVariables> ranges_for(const Expression& expression) {
  constexpr std::array<Range, 5> kRanges{{kCentered, {0.05, 3}, {-1, 1}, {1, 4}, {-3, -0.05}}};
  constexpr int kSamples = 40;
  std::mt19937_64 random(1);
  std::array<Range, Expression::kVariables> best{};
  for (int choice = 0, most = -1; choice < 125 && most < kSamples; ++choice) {
    const std::array ranges{kRanges[choice % 5], kRanges[choice / 5 % 5], kRanges[choice / 25]};
    int finite = 0;
    for (int i = 0; i < kSamples; ++i) {
      const std::array values{uniform(ranges[0], random), uniform(ranges[1], random),
                              uniform(ranges[2], random)};
      finite += std::isfinite(expression(values)) ? 1 : 0;
    }
    if (finite <= most) continue;
    most = finite;
    best = ranges;
  }
  return best;
}

Range usual_range(DataType dtype) {
  if (dtype == DataType::boolean) return {0, 2};
  if (dtype == DataType::u8) return {0, 256};
  return is_float(dtype) ? kCentered : Range{-128, 128};
}

// An expression's integers are often small enough to be equal, and often too large for a float.
double any_integer(DataType dtype, std::mt19937_64& random) {
  const Range all = usual_range(dtype);
  if (random() % 2 == 0) return uniform({std::max(all.low, -5.0), std::min(all.high, 5.0)}, random);
  if (!is_wide_integer(dtype) || random() % 2 == 0) return uniform(all, random);
  return static_cast<std::int32_t>(random()) * (dtype == DataType::i64 ? 1.5 : 1);
}

template <typename Draw>
Bytes drawn(const Operand& operand, const Draw& draw) {
  constexpr Index kPiece = 1 << 14;
  Bytes bytes;
  bytes.reserve(operand.bytes());
  for (Index left = operand.elements(); left > 0; left -= kPiece) {
    std::vector<double> values(std::min(left, kPiece));
    for (double& value : values) value = is_float(operand.dtype) ? draw() : std::trunc(draw());
    const Bytes piece = encode_exactly(values, operand.dtype);
    bytes.insert(bytes.end(), piece.begin(), piece.end());
  }
  return bytes;
}

}  // namespace

std::span<const Inputs> inputs_for(const Problem& problem) {
  static constexpr std::array kAll{Inputs::centered, Inputs::non_negative, Inputs::constant};
  return std::span(kAll).first(
      problem.op().moves_data() || problem.user() != nullptr ? 1 : kAll.size());
}

std::string_view to_string(Inputs inputs) {
  return std::array{"centered", "non-negative", "constant"}[static_cast<int>(inputs)];
}

Operands random_operands(const Problem& problem, std::uint64_t seed, Inputs inputs) {
  std::mt19937_64 random(seed);
  std::optional<std::array<Range, Expression::kVariables>> domain;
  if (problem.attributes().declares("expr")) {
    domain = ranges_for(problem.attributes().expression("expr"));
  }
  Operands operands;
  for (const Operand& operand : problem.given()) {
    if (problem.op().moves_data() && !operand.typical) {
      operands.push_back(any_bits(operand, random));
      continue;
    }
    Range range = operand.typical.value_or(usual_range(operand.dtype));
    if (domain && is_float(operand.dtype)) range = (*domain)[operands.size()];
    if (inputs != Inputs::centered && range.high > 0) range.low = std::max(range.low, 0.0);
    if (inputs == Inputs::constant && operand.role == Operand::Role::input) {
      range.low = range.high =
          uniform({range.low + (range.high - range.low) / 4, range.high}, random);
    }
    const bool is_any = domain && !is_float(operand.dtype) && inputs == Inputs::centered;
    operands.push_back(drawn(operand, [&] {
      return is_any ? any_integer(operand.dtype, random) : uniform(range, random);
    }));
  }
  return operands;
}

Operands sign_operands(const Problem& problem, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Operands operands;
  for (const Operand& operand : problem.given()) {
    operands.push_back(drawn(operand, [&] { return uniform({0, 1}, random) < 0.5 ? -1.0 : 1.0; }));
  }
  return operands;
}

Operands extreme_operands(const Problem& problem, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Operands operands = random_operands(problem, seed, Inputs::centered);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = problem.given()[i];
    if (!is_byte(operand.dtype) || operand.name == "table") continue;
    const double share = std::array{0.0, 0.5, 0.5, 0.5, 1.0}[random() % 5];
    operands[i] = drawn(operand, [&] {
      return lowest_byte(operand.dtype) + (uniform({0, 1}, random) < share ? 255.0 : 0.0);
    });
  }
  return operands;
}

Bytes encode_exactly(std::span<const double> values, DataType dtype) {
  if (!is_wide_integer(dtype)) {
    return encode(std::vector<float>(values.begin(), values.end()), dtype);
  }
  const Index size = element_bytes(dtype);
  Bytes bytes(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto whole = static_cast<Index>(values[i]);
    std::memcpy(&bytes[i * size], &whole, size);
  }
  return bytes;
}

std::vector<double> decode_exactly(std::span<const std::byte> bytes, DataType dtype) {
  const auto widened = [](const auto& values) {
    return std::vector<double>(values.begin(), values.end());
  };
  const auto copied = [&]<typename Element>(Element) {
    std::vector<Element> values(bytes.size() / sizeof(Element));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(values)).begin());
    return widened(values);
  };
  if (dtype == DataType::i32) return copied(std::int32_t{});
  return dtype == DataType::i64 ? copied(Index{}) : widened(decode(bytes, dtype));
}

}  // namespace hone::internal
