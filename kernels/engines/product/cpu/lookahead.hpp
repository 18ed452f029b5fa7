// Memory that a thread will soon need, dealt out among its next few products as Product::next.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "kernels/core/tensor.hpp"

namespace hone::internal::cpu {

class Lookahead {
 public:
  // Runs past the first few dozen are left to the hardware.
  void add(const float* first, Index floats) {
    if (count_ == runs_.size()) return;
    runs_[count_++] = {first, static_cast<std::size_t>(floats)};
    total_ += floats;
  }

  // A run's last share may be short, which takes half a product more on average.
  void deal(Index products) {
    share_ = divide_up(total_, std::max<Index>(products - static_cast<Index>(count_) / 2, 1));
  }

  bool empty() const { return count_ == 0; }

  std::span<const float> take() {
    if (done_ == count_) return {};
    std::span<const float>& run = runs_[done_];
    const std::span<const float> part = run.first(std::min(share_, run.size()));
    run = run.subspan(part.size());
    if (run.empty()) ++done_;
    return part;
  }

 private:
  std::array<std::span<const float>, 48> runs_;
  std::size_t count_ = 0;
  std::size_t done_ = 0;
  std::size_t share_ = 0;
  Index total_ = 0;
};

}  // namespace hone::internal::cpu
