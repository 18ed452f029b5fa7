// What an operator means, apart from any device: its attributes, its shape rule and its reference.
// `kernels/ops/NAME/operator.cpp` declares one, as `Operator NAME::declare()`.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/core/attributes.hpp"
#include "kernels/core/operand.hpp"

namespace hone::internal {

class Problem;
struct StridedCopy;
struct UserKernel;

struct Signature {
  std::vector<Operand> operands;  // The inputs, then the constants, then the outputs.
  double flops = 0;  // Of the plain algorithm, padding included. Zero for data movement.
};

// References give one output element at a time, so that they can be sampled and shared among
// threads. Their indices are row-major over logical shapes, whatever the layout, and
// run on from one output to the next.

// An output before its activation, and the sum of the squares of its products.
struct Sum {
  double value = 0;
  double squares = 0;

  // How far a right f32 result may be from `value`, where that can pass the usual tolerance, as at
  // a step or a pole. With infinity, any result will do.
  double slack = 0;

  void add(double product) {
    value += product;
    squares += product * product;
  }
};

// A view of the inputs, then the constants, as floats.
struct OperandValues : std::span<const std::vector<float>> {
  // Those of type i32 or i64, whole, since a float rounds them past 2^24. The others are empty.
  std::span<const std::vector<std::int32_t>> integers;

  double exact(std::size_t operand, Index index) const {
    const bool is_wide = operand < integers.size() && !integers[operand].empty();
    return is_wide ? integers[operand][index] : double{(*this)[operand][index]};
  }
};

using Arithmetic = std::function<Sum(OperandValues operands, Index output)>;

// Where an output of data movement comes from.
struct Origin {
  static constexpr int kFill = -1;  // As `input`: no input, and `index` is the element's bits.
  int input = kFill;
  Index index = 0;
};

// The bytes of each input, row-major.
using HostInputs = std::span<const std::span<const std::byte>>;

using Gather = std::function<Origin(HostInputs inputs, Index output)>;

struct Operator {
  std::string_view name;
  std::vector<Attribute> attributes;

  // Checks what the attributes' declarations can't, respells them canonically (a negative axis,
  // say), and gives the shapes. Sizes are at most kMaxElements; their products may be anything.
  std::function<Result<Signature>(Attributes& attributes, Storage storage)> signature;

  // The reference: one of these two.
  Arithmetic (*arithmetic)(const Problem& problem) = nullptr;
  Gather (*gather)(const Problem& problem) = nullptr;

  // With this, the operator also gets the variants in kernels/ops/movement.
  std::vector<StridedCopy> (*copies)(const Problem& problem) = nullptr;

  // Otherwise arithmetic takes f32 and f16, and data movement any type of up to four bytes.
  bool takes_any_dtype = false;

  // Its `act` may use y. The problem then has one more input, which the reference doesn't see.
  bool takes_residual = false;

  // It takes u8 and i8 too, as quantisation.hpp describes. The reference needs nothing for that.
  bool takes_quantised = false;

  // The user's kernel whose own operator this is. It then has no reference, and only one backend.
  std::weak_ptr<const UserKernel> user;
  std::optional<Backend> backend;

  bool moves_data() const { return gather != nullptr; }
};

std::span<const Operator> operators();

// The attribute of an operator whose operands may have an Operand::within.
inline Attribute within_attribute() { return {"within", Attribute::Kind::list, "0", 0}; }

// For shape rules.
Status require_image(const Shape& input);
Status require_each_axis(const Attributes& attributes, std::string_view name);
Result<Index> resolve_axis(Attributes& attributes, Index rank, Index highest);

// For references: between a row-major index and its coordinates.
using Coordinates = std::array<Index, kMaxRank>;
Coordinates coordinates_of(Index index, const Shape& shape);
Index index_of(const Coordinates& coordinates, const Shape& shape);

// Fills `elements`, each of `size` bytes, with the outputs from `first` on.
void gather_elements(const Gather& gather, HostInputs inputs, Index first, Index size,
                     std::span<std::byte> elements);

// `value` as an element of up to four bytes, in a word's first bytes.
std::uint32_t bits_of(float value, DataType dtype);

}  // namespace hone::internal
