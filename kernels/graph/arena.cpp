#include "kernels/graph/arena.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace hone::internal {
namespace {

// Addresses from `first` up to `second`, rising, with a gap between any two.
using Ranges = std::vector<std::pair<Index, Index>>;

void occupy(Ranges& ranges, std::pair<Index, Index> range) {
  const auto first = std::ranges::lower_bound(ranges, range.first, {}, &Ranges::value_type::second);
  auto last = first;
  for (; last != ranges.end() && last->first <= range.second; ++last) {
    range = {std::min(range.first, last->first), std::max(range.second, last->second)};
  }
  ranges.insert(ranges.erase(first, last), range);
}

// What is occupied when, as a segment tree over the steps.
class Occupancy {
 public:
  explicit Occupancy(Index steps)
      : leaves_(std::bit_ceil<std::uint64_t>(steps)), nodes_(2 * leaves_) {}

  // Puts the block at the lowest address that is free for all its life.
  Index place(const Lifetime& block) {
    if (block.bytes == 0) return 0;
    Ranges taken;
    visit(block, 1, 0, leaves_, [&](const Node& node, bool is_covered) {
      const Ranges& ranges = is_covered ? node.at_some_step : node.at_every_step;
      taken.insert(taken.end(), ranges.begin(), ranges.end());
    });
    std::ranges::sort(taken);
    Index offset = 0;
    for (const auto& [low, high] : taken) {
      if (low >= offset + block.bytes) break;
      offset = std::max(offset, high);
    }
    visit(block, 1, 0, leaves_, [&](Node& node, bool is_covered) {
      occupy(node.at_some_step, {offset, offset + block.bytes});
      if (is_covered) occupy(node.at_every_step, {offset, offset + block.bytes});
    });
    return offset;
  }

 private:
  // Neither holds the blocks that cover the node's parent.
  struct Node {
    Ranges at_every_step;
    Ranges at_some_step;
  };

  template <typename Visit>
  void visit(const Lifetime& block, Index node, Index begin, Index end, const Visit& body) {
    if (block.last < begin || block.first >= end) return;
    const bool is_covered = block.first <= begin && end - 1 <= block.last;
    body(nodes_[node], is_covered);
    if (is_covered) return;
    visit(block, 2 * node, begin, (begin + end) / 2, body);
    visit(block, 2 * node + 1, (begin + end) / 2, end, body);
  }

  Index leaves_;
  std::vector<Node> nodes_;
};

}  // namespace

Arena Arena::of(std::span<const Lifetime> blocks) {
  if (blocks.empty()) return {};
  const Index steps = std::ranges::max(blocks, {}, &Lifetime::last).last + 1;
  std::vector<Index> live(steps + 1);
  for (const Lifetime& block : blocks) {
    live[block.first] += block.bytes;
    live[block.last + 1] -= block.bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  Arena best{.most_live = std::ranges::max(live)};

  // Largest first is nearly always best. In each later round, the blocks that reached past the
  // least possible size go sooner than before, by uneven amounts so that two of them can trade
  // places.
  constexpr int kRounds = 24;
  constexpr double kTight = 1.03;
  std::vector<std::size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> priorities(blocks.size());
  std::ranges::transform(blocks, priorities.begin(), &Lifetime::bytes);
  for (int round = 0; round == 0 || (round < kRounds && best.bytes > kTight * best.most_live);
       ++round) {
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return priorities[i]; });
    Occupancy occupancy(steps);
    Arena arena{std::vector<Index>(blocks.size()), 0, best.most_live};
    for (const std::size_t i : order) {
      arena.offsets[i] = occupancy.place(blocks[i]);
      const Index end = arena.offsets[i] + blocks[i].bytes;
      arena.bytes = std::max(arena.bytes, end);
      if (end > arena.most_live) priorities[i] *= 1.5 + 0.25 * ((i + round) % 5);
    }
    if (round == 0 || arena.bytes < best.bytes) best = std::move(arena);
  }
  return best;
}

}  // namespace hone::internal
