#include "kernels/engines/copy/gpu/transpose.hpp"

#include <algorithm>
#include <bit>

#include "kernels/engines/copy/gpu/copy.hpp"

namespace hone::internal::gpu {
namespace {

using Dimension = StridedCopy::Dimension;

constexpr std::size_t kMostCopies = 32;
constexpr Index kLeastRun = 16;
constexpr Index kMostPerInvocation = 32;  // In elements.

// Shared memory holds one element in each word.
std::vector<Transfer> transfers_of(const Problem& problem, const Limits& limits) {
  std::vector<Transfer> transfers;
  for (const StridedCopy& copy : fitted_copies(problem, limits)) {
    transfers.push_back(Transfer::of(problem, copy).widened(4));
  }
  return transfers;
}

// The box's size along each dimension.
std::vector<Index> box_of(const Transfer& transfer, Index source_run, Index target_run) {
  const StridedCopy& copy = transfer.copy;
  std::vector<Index> box(copy.dimensions.size(), 1);
  for (const auto& [side, wanted] : {std::pair(kSource, source_run), {kTarget, target_run}}) {
    std::vector<std::size_t> order = order_on(copy, side);
    for (Index run = 1; run < wanted && !order.empty(); order.pop_back()) {
      const Index size = copy.dimensions[order.back()].size;
      Index extent = std::bit_ceil<std::uint64_t>(divide_up(wanted, run));
      // Boxes overlap at the edge, so they are evened out, in whole vectors.
      const Index whole = std::min(extent, kWidestVector / transfer.target.element);
      extent = size < 2 * extent ? size : round_up(divide_up(size, divide_up(size, extent)), whole);
      box[order.back()] = std::max(box[order.back()], extent);
      run = extent < size ? wanted : run * size;
    }
  }
  return box;
}

std::vector<Index> box_of(const Transfer& transfer, const Config& config) {
  return box_of(transfer, config.number("source_run"), config.number("target_run"));
}

Index shared_words(Index elements) { return elements + elements / 32; }

Space space(const Problem& problem, const Limits& limits) {
  const std::vector<Transfer> transfers = transfers_of(problem, limits);
  if (transfers.size() > kMostCopies) {
    return Space::none(fmt::format("needs at most {} copies", kMostCopies));
  }
  const Transfer& first = transfers[0];
  const Index elements = first.copy.elements();
  const std::vector<Index> runs{kLeastRun, 32, 64, 128, 256, 512, 1024};
  // Each element is stored in shared memory and loaded again, on either side of a barrier.
  const double staging = 1.25 * (limits.has_fast_shared_memory ? 1 : kEmulatedSharing);
  const double seconds = seconds_of(
      {.launches = 1.0 * transfers.size(), .bytes = staging * 2 * problem.output().bytes()},
      limits);
  const Index run = 128 / first.target.element;

  const auto largest_box = [transfers](const Config& config) {
    Index largest = 0;
    for (const Transfer& each : transfers) {
      largest = std::max(largest, element_count(box_of(each, config)));
    }
    return largest;
  };
  return Space{}
      .axis("source_run", up_to(elements, runs), run)
      .axis("target_run", up_to(elements, runs), 64)
      .launch_axis("group_size", group_sizes(elements, limits), 256)
      .require("a shorter run gives the same box",
               [first](const Config& config) {
                 const Index source = config.number("source_run");
                 const Index target = config.number("target_run");
                 const std::vector<Index> box = box_of(first, source, target);
                 for (Index a = kLeastRun; a <= source; a *= 2) {
                   for (Index b = kLeastRun; b <= (a == source ? target / 2 : 1024); b *= 2) {
                     if (box_of(first, a, b) == box) return false;
                   }
                 }
                 return true;
               })
      .require(fmt::format("the box needs more than the limit of {} bytes of shared memory",
                           limits.shared_bytes),
               [=](const Config& config) {
                 return shared_words(largest_box(config)) * 4 <= limits.shared_bytes;
               })
      .require(fmt::format("each invocation must move from 1 to {} elements", kMostPerInvocation),
               [=](const Config& config) {
                 const Index size = config.number("group_size");
                 return size <= std::max<Index>(largest_box(config), 32) &&
                        size * kMostPerInvocation >= largest_box(config);
               })
      .estimate([seconds](const Config&) { return seconds; });
}

void add_transpose(Plan& plan, const Transfer& transfer, const Config& config) {
  const StridedCopy& copy = transfer.copy;
  const std::vector<Index> box = box_of(transfer, config);
  const std::vector<std::size_t> write_order = order_on(copy, kTarget);
  const std::vector<std::size_t> read_order = order_on(copy, kSource);

  // The box lies in shared memory in the source's order.
  std::vector<Index> read_box(box.size());
  std::vector<Index> staged(box.size());
  Index elements = 1;
  Index boxes = 1;
  for (std::size_t i = box.size(); i-- > 0;) {
    const std::size_t place = read_order[i];
    read_box[i] = box[place];
    staged[place] = elements;
    elements *= box[place];
    boxes *= divide_up(copy.dimensions[place].size, box[place]);
  }
  Launch& launch =
      plan.add({"kernels/engines/copy/gpu/transpose.cl", boxes, config.number("group_size")});
  launch.define("BOX_ELEMENTS", elements)
      .list("SIZES", listed(copy, write_order, &Dimension::size))
      .list("BOX", box)
      .list("SOURCE_STRIDES", listed(copy, write_order, kSource.stride))
      .list("TARGET_STRIDES", listed(copy, write_order, kTarget.stride))
      .list("STAGED_STRIDES", staged)
      .list("READ_BOX", read_box)
      .list("READ_STRIDES", listed(copy, read_order, kSource.stride))
      .share_words(shared_words(elements));
  const Index most = kWidestVector / transfer.target.element;
  transfer.bind(launch, vector_width(copy, kSource, box, most),
                vector_width(copy, kTarget, box, most));
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  Plan launches;
  for (const Transfer& transfer : transfers_of(problem, limits)) {
    if (transfer.copy.reads_forward()) {
      add_transpose(launches, transfer, config);
    } else {
      add_copy(launches, transfer, {.group_size = config.number("group_size")});
    }
  }
  return launches;
}

}  // namespace

Algorithm transpose_algorithm() { return planned(space, plan); }

}  // namespace hone::internal::gpu
