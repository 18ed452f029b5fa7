// A GPU variant says what to do as data: a plan of launches and constants. Preparing, compiling
// ahead and the footprint all derive from the plan.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/backends/gpu/device.hpp"
#include "kernels/backends/gpu/estimate.hpp"
#include "kernels/core/variant.hpp"

namespace hone::internal::gpu {

// Elements of an argument or of a constant. A program's index 0 is the element at `origin`, and it
// touches only those from `first` up to `end`.
struct Region {
  enum class Place { none, input, output, workspace, constant };

  Place place = Place::none;
  int index = 0;      // Of the input, the output or the constant.
  Index element = 4;  // In bytes.
  Index origin = 0;
  Index first = 0;
  Index end = 0;

  static Region input(const Problem& problem, int index = 0);
  static Region output(const Problem& problem, int index = 0);

  // Of a region of a product's output.
  Region residual() const { return {Place::input, 1, element, origin, first, end}; }

  // Both count from the origin. `part` moves the origin too.
  Region only(Index from, Index count) const;
  Region part(Index from, Index count) const;

  // The same bytes, as elements `factor` times as large.
  Region widened(Index factor) const;
};

// One program over any number of work groups. A name is a macro of the program.
class Launch {
 public:
  // `path` is in quotes and in full wherever it is written, which puts it in the source hash.
  Launch(std::string_view path, Index groups, Index group_size);

  // For a program whose invocations each take one item and never meet. On OpenCL its group size is
  // left out of the build.
  static Launch over(std::string_view path, Index items, Index group_size);

  // A literal: each value is another program.
  Launch& define(std::string_view name, Index value);
  Launch& define(std::string_view height, std::string_view width, Size2 value);

  // Code for operations.cl, in the variables x, y and z. numbers.cl has `activate` for the second.
  Launch& define(std::string_view name, const Expression& expression, bool is_real = true);
  Launch& define(const Activation& activation) {
    return define("ACTIVATION", activation.expression());
  }

  // A parameter, given at each dispatch.
  Launch& pass(std::string_view name, Index value);

  // A `List` of literals or of parameters.
  Launch& list(std::string_view name, const std::vector<Index>& values, bool is_literal = true);

  // The program takes `width` elements at a time, and the origin is a multiple of that.
  Launch& bind(Role role, const Region& region, Index width = 1);

  // The target, for numbers.cl's `write_output`: with the activation, and as `second` any residual
  // that lies over the same part of the output.
  Launch& bind_output(const Region& region, const Activation& activation, Index width = 1);
  Launch& bind_image(const Region& image);

  // For a launch `over` items that each loop little and store one unit, mostly after the last
  // one's. GLES stores less than a word by atomics, so there one invocation takes the items of a
  // word.
  Launch& stores_in_order(bool does = true);

  Launch& share_vectors(Index count);
  Launch& share_words(Index count);

  std::string text(Backend backend) const;

  // Everything but the buffers and the image, which the regions name.
  const Dispatch& dispatch() const { return dispatch_; }
  const std::array<Region, kRoles>& regions() const { return regions_; }
  const Region& image() const { return image_; }

 private:
  void add_macro(std::string_view prefix, std::string_view name, std::string_view value);
  std::string add_parameter(Index value);

  std::string_view path_;
  std::string macros_;
  Dispatch dispatch_;
  std::array<Region, kRoles> regions_;
  Region image_;
  int parameters_ = 1;  // The first is the index of a dispatch's first group.
  Index shared_vectors_ = 0;
  Index shared_words_ = 0;
  bool needs_group_size_ = true;
  bool stores_in_order_ = false;
  Index target_unit_ = 4;  // In bytes.
};

// One for each of Problem::constants(), row-major. An absent one is zeros.
using HostConstants = std::vector<std::span<const float>>;

struct Plan {
  // Fills `packed`, which starts as zeros.
  using Packer = std::function<void(const HostConstants& given, std::span<float> packed)>;

  using BitPacker = std::function<void(const HostConstants& given, std::span<std::byte> packed)>;

  struct Constant {
    Index count = 0;
    DataType dtype = DataType::f32;
    bool is_image = false;
    Packer pack;
  };

  std::vector<Launch> launches;  // Each sees what those before it wrote.
  std::vector<Constant> constants;
  Index workspace_bytes = 0;

  Launch& add(Launch launch) { return launches.emplace_back(std::move(launch)); }
  Region add_constant(Index count, DataType dtype, Packer pack);
  Region add_bits(Index vectors, BitPacker pack);  // Its elements are vectors of four words.
  Region add_image(Index count, Packer pack);
  Region add_constant(const Problem& problem, std::size_t index, DataType dtype);  // As it came.
  Region add_workspace(Index count, Index element = sizeof(float));
};

using SpaceMaker = std::function<Space(const Problem&, const Limits&)>;
using Planner = std::function<Plan(const Problem&, const Config&, const Limits&)>;

// A variant for both GPU backends. Its space gets its footprint from the plans.
Algorithm planned(SpaceMaker space, Planner plan);
const Planner& planner_of(const Algorithm& algorithm);  // Of one that planned() gave.

// Launches past the limit on groups are cut into several dispatches.
KernelResult prepare(const Plan& plan, GpuDevice& device, const HostConstants& given);

// Group sizes for a launch over `items`, as a launch axis takes them.
std::vector<Value> group_sizes(Index items, const Limits& limits);

}  // namespace hone::internal::gpu
