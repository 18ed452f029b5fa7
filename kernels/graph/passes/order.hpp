// How a tensor's elements lie in memory, whatever shape it is read in.
//
// A row-major index is split into digits, and each digit has a stride. So NHWC is an order, and so
// is whatever a chain of reshapes and permutes makes of one, without moving anything.
#pragma once

#include <optional>
#include <vector>

#include "kernels/core/operand.hpp"

namespace hone::internal {

class Order {
 public:
  static Order of(const Shape& shape, const Shape& strides);
  static Order of(const Operand& operand) { return of(operand.shape, operand.strides()); }
  static Order row_major(Index elements) { return of({elements}, {1}); }

  // Of the result of a permute of the tensor read as `shape`. Nothing if the digits don't split at
  // that shape's axes, or would be more than a permute could put back.
  std::optional<Order> permuted(const Shape& shape, const Shape& axes) const;

  // The attributes of the permute that takes memory from this order to `target`, if one can. One
  // can to and from row-major.
  struct Permute {
    Shape input;
    Shape order;
  };
  std::optional<Permute> permute_to(const Order& target) const;

  // How many row-major elements apart are those that are neighbours in memory.
  Index fastest_step() const;

  bool operator==(const Order&) const = default;

 private:
  struct Digit {
    Index size;
    Index stride;
    bool operator==(const Digit&) const = default;
  };

  static Order merged(const std::vector<Digit>& digits);

  // The digits, split so that some of them make each of `sizes`.
  std::optional<std::vector<std::vector<Digit>>> split_at(const Shape& sizes) const;

  std::vector<Digit> digits_;  // The most significant first. None has size 1, and no two join.
};

}  // namespace hone::internal
