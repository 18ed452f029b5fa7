// The output in order, a row at a time. A row is a run of one entry, or an element of each of many.
#include <cstring>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/ops/gather/lookup.hpp"

namespace hone::internal::gather {
namespace {

using namespace cpu;

constexpr Index kUnitBytes = 4096;

Index units_of(const Problem& problem) { return divide_up(problem.output().bytes(), kUnitBytes); }

template <typename T>
void look_up(const Lookup& lookup, const Arguments& arguments, Piece piece) {
  constexpr Index kUnit = kUnitBytes / sizeof(T);
  const auto* table = reinterpret_cast<const T*>(address_of(arguments.inputs[0]));
  const auto* indices = reinterpret_cast<const std::int32_t*>(address_of(arguments.inputs[1]));
  auto* output = reinterpret_cast<T*>(address_of(arguments.outputs[0]));
  // Prepared::run has refused an empty view.
  if (table == nullptr || indices == nullptr || output == nullptr) __builtin_unreachable();
  const auto& [sizes, table_strides, index_strides, entries, entry_stride] = lookup;
  const std::size_t inner = sizes.size() - 1;
  const Index table_step = table_strides[inner];
  const Index index_step = index_strides[inner];
  const Index end = std::min(piece.end * kUnit, element_count(sizes));
  Coordinates at = coordinates_of(piece.begin * kUnit, sizes);
  for (Index done = piece.begin * kUnit; done < end;) {
    const T* from = table;
    const std::int32_t* index = indices;
    for (std::size_t i = 0; i <= inner; ++i) {
      from += at[i] * table_strides[i];
      index += at[i] * index_strides[i];
    }
    const Index count = std::min(sizes[inner] - at[inner], end - done);
    if (table_step == 1) {
      std::memcpy(output + done, from + entry_at(*index, entries) * entry_stride,
                  count * sizeof(T));
    } else {
      for (Index i = 0; i < count; ++i) {
        output[done + i] =
            from[i * table_step + entry_at(index[i * index_step], entries) * entry_stride];
      }
    }
    done += count;
    at[inner] = 0;
    for (std::size_t i = inner; i-- > 0; at[i] = 0) {
      if (++at[i] < sizes[i]) break;
    }
  }
}

class Runs final : public Kernel {
 public:
  Runs(const Problem& problem, const Config& config, CpuDevice& device)
      : lookup_(Lookup::of(problem)),
        size_(element_bytes(problem.dtype())),
        schedule_(device, config, units_of(problem)) {}

  Status run(const Arguments& arguments) override {
    const auto move = size_ == 4 ? look_up<std::uint32_t>
                                 : (size_ == 2 ? look_up<std::uint16_t> : look_up<std::uint8_t>);
    schedule_.run([&](Piece piece) { move(lookup_, arguments, piece); });
    return {};
  }

 private:
  Lookup lookup_;
  Index size_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  // A large table is no reason for threads, so the output alone must have enough for each.
  const Index shares = divide_up(problem.output().bytes(), 8 * kUnitBytes);
  Space space;
  add_threading(space, problem, device, [shares](const Config&) { return shares; });
  return space;
}

}  // namespace

Algorithm cpu_runs() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Runs>(problem, config, device);
      });
}

}  // namespace hone::internal::gather
