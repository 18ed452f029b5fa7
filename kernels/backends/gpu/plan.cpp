#include "kernels/backends/gpu/plan.hpp"

#include <algorithm>
#include <bit>

#include "kernels/backends/gpu/kernel.hpp"
#include "kernels/backends/gpu/source.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal::gpu {
namespace {

Region whole(Region::Place place, int index, Index element, Index count) {
  return {.place = place, .index = index, .element = element, .end = count};
}

Footprint footprint_of(const Plan& plan) {
  Footprint bytes{.workspace = plan.workspace_bytes};
  for (const Plan::Constant& constant : plan.constants) {
    bytes.packed_weights += constant.count * element_bytes(constant.dtype);
  }
  return bytes;
}

}  // namespace

Region Region::input(const Problem& problem, int index) {
  const Operand& operand = problem.input(index);
  return whole(Place::input, index, element_bytes(operand.dtype), operand.elements());
}

Region Region::output(const Problem& problem, int index) {
  const Operand& operand = problem.output(index);
  return whole(Place::output, index, element_bytes(operand.dtype), operand.elements());
}

Region Region::only(Index from, Index count) const {
  return {place, index, element, origin, origin + from, origin + from + count};
}

Region Region::part(Index from, Index count) const {
  return {place, index, element, origin + from, origin + from, origin + from + count};
}

Region Region::widened(Index factor) const {
  return {place, index, element * factor, origin / factor, first / factor, end / factor};
}

Launch::Launch(std::string_view path, Index groups, Index group_size)
    : path_(path), dispatch_{.groups = groups, .group_size = group_size} {}

Launch Launch::over(std::string_view path, Index items, Index group_size) {
  Launch launch(path, divide_up(items, group_size), group_size);
  launch.needs_group_size_ = false;
  return launch;
}

void Launch::add_macro(std::string_view prefix, std::string_view name, std::string_view value) {
  macros_.append("#define ").append(prefix).append(name).append(" ").append(value).append("\n");
}

std::string Launch::add_parameter(Index value) {
  dispatch_.parameters[parameters_] = static_cast<std::int32_t>(value);
  return fmt::format("PARAMETER({})", parameters_++);
}

Launch& Launch::define(std::string_view name, Index value) {
  add_macro("", name, value < 0 ? fmt::format("({})", value) : std::to_string(value));
  return *this;
}

Launch& Launch::define(std::string_view height, std::string_view width, Size2 value) {
  return define(height, value.height).define(width, value.width);
}

// Only the names of operations and the bits of numbers reach the program.
Launch& Launch::define(std::string_view name, const Expression& expression, bool is_real) {
  bool has_functions = false;
  const auto spell = [&](const Expression::Node& node, const std::string* arguments) {
    using enum Operation;
    const Operation operation = node.operation;
    if (operation < number) return std::string(to_string(operation));
    if (operation == number) {
      const auto real = static_cast<float>(node.number);
      return is_real ? fmt::format("as_float({:#x}u)", std::bit_cast<std::uint32_t>(real))
                     : fmt::format("to_int({:#x}u)",
                                   static_cast<std::uint32_t>(to_integer(node.number)));
    }
    const bool is_linear =
        operation == hardswish || operation == hardsigmoid || operation == leaky_relu;
    if (takes_integers(operation) ? operation >= pow && operation <= fmod : !is_linear) {
      has_functions = is_real;
    }
    return fmt::format("op_{}({})", to_string(operation),
                       join({arguments, arguments + arity(operation)}, ","));
  };
  add_macro("", name, expression.fold<std::string>(spell));
  if (has_functions) define("HAS_FUNCTIONS", 1);
  return is_real ? *this : define("INTEGERS", 1);
}

Launch& Launch::pass(std::string_view name, Index value) {
  add_macro("", name, add_parameter(value));
  return *this;
}

Launch& Launch::list(std::string_view name, const std::vector<Index>& values, bool is_literal) {
  std::string text = "LIST_BEGIN ";
  for (const Index value : values) {
    text += (is_literal ? std::to_string(value) : add_parameter(value)) + ",";
  }
  text.back() = ' ';
  add_macro("", name, text + "LIST_END");
  return *this;
}

Launch& Launch::bind(Role role, const Region& region, Index width) {
  constexpr std::array kPrefixes{"SOURCE_", "SECOND_", "CONSTANTS_", "TARGET_"};
  const auto slot = static_cast<int>(role);
  const Index unit = region.element * width;
  const Index start = region.first * region.element / kWindowAlignment * kWindowAlignment;
  const Index base = (region.origin * region.element - start) / unit;
  regions_[slot] = region;
  if (role == Role::target) target_unit_ = unit;
  dispatch_.windows[slot] = {{.offset = start}, region.end * region.element - start};
  add_macro(kPrefixes[slot], "ELEMENT", std::to_string(region.element));
  add_macro(kPrefixes[slot], "WIDTH", std::to_string(width));
  add_macro(kPrefixes[slot], "UNIT", std::to_string(unit));
  add_macro(kPrefixes[slot], "WORDS", unit <= 4 ? "uint" : fmt::format("uint{}", unit / 4));
  add_macro(kPrefixes[slot], "BASE", base == 0 ? "0" : add_parameter(base));
  return *this;
}

Launch& Launch::bind_output(const Region& region, const Activation& activation, Index width) {
  if (activation.has_residual()) {
    define("HAS_RESIDUAL", 1).bind(Role::second, region.residual(), width);
  }
  return define(activation).bind(Role::target, region, width);
}

Launch& Launch::bind_image(const Region& image) {
  dispatch_.reads_image = true;
  image_ = image;
  return define("IMAGE_WIDTH", kImageWidth);
}

Launch& Launch::stores_in_order(bool does) {
  stores_in_order_ = does;
  return *this;
}

Launch& Launch::share_vectors(Index count) {
  shared_vectors_ = count;
  return *this;
}

Launch& Launch::share_words(Index count) {
  shared_words_ = count;
  return *this;
}

std::string Launch::text(Backend backend) const {
  Launch whole = *this;
  whole.define("PARAMETER_COUNT", kParameters)
      .define("HAS_IMAGE", image_.place != Region::Place::none)
      .define("SHARED_VECTORS", shared_vectors_)
      .define("SHARED_WORDS", shared_words_);
  if (needs_group_size_ || backend == Backend::gles) {
    whole.define("GROUP_SIZE", dispatch_.group_size);
  }
  if (const Index bytes = dispatch_.group_size * target_unit_;
      backend == Backend::gles && stores_in_order_ && target_unit_ < 4 && bytes % 4 == 0) {
    whole.define("GROUP_WORDS", bytes / 4);
  }
  return program_text(backend, path_, whole.macros_);
}

Region Plan::add_constant(Index count, DataType dtype, Packer pack) {
  constants.push_back({count, dtype, false, std::move(pack)});
  return whole(Region::Place::constant, static_cast<int>(constants.size()) - 1,
               element_bytes(dtype), count);
}

Region Plan::add_bits(Index vectors, BitPacker pack) {
  const auto as_floats = [pack = std::move(pack)](const HostConstants& given, std::span<float> to) {
    pack(given, std::as_writable_bytes(to));
  };
  return add_constant(4 * vectors, DataType::f32, as_floats).widened(4);
}

Region Plan::add_image(Index count, Packer pack) {
  const Region region =
      add_constant(round_up(count, 4 * kImageWidth), DataType::f32, std::move(pack));
  constants.back().is_image = true;
  return region;
}

Region Plan::add_constant(const Problem& problem, std::size_t index, DataType dtype) {
  return add_constant(problem.constants()[index].elements(), dtype,
                      [index](const HostConstants& given, std::span<float> packed) {
                        std::ranges::copy(given[index], packed.begin());
                      });
}

Region Plan::add_workspace(Index count, Index element) {
  const Index start = round_up(workspace_bytes, kWindowAlignment);
  workspace_bytes = round_up(start + count * element, 4);
  return whole(Region::Place::workspace, 0, element, 0).part(start / element, count);
}

KernelResult prepare(const Plan& plan, GpuDevice& device, const HostConstants& given) {
  auto kernel = std::make_unique<PlannedKernel>(device);
  for (const Plan::Constant& constant : plan.constants) HONE_TRY(kernel->upload(constant, given));
  for (const Launch& launch : plan.launches) HONE_TRY(kernel->add(launch));
  return std::unique_ptr<Kernel>(std::move(kernel));
}

namespace {

struct Compiler {
  Planner plan;
  bool launches;

  Status operator()(const Problem& problem, const Config& config, Device& device) const {
    auto& gpu = static_cast<GpuDevice&>(device);
    for (const Launch& launch : plan(problem, config, gpu.limits()).launches) {
      HONE_TRY(gpu.compile(launch.text(gpu.info().backend), launches ? &launch.dispatch() : nullptr)
                   .status());
    }
    return {};
  }
};

}  // namespace

const Planner& planner_of(const Algorithm& algorithm) {
  return algorithm.compile.target<Compiler>()->plan;
}

Algorithm planned(SpaceMaker space, Planner plan) {
  Algorithm algorithm;
  algorithm.space = [space = std::move(space), plan](const Problem& problem, const Device& device) {
    const Limits& limits = static_cast<const GpuDevice&>(device).limits();
    Space configs = space(problem, limits);
    if (configs.refusal() || problem.op().moves_data()) return configs;
    return configs.footprint([problem, limits, plan](const Config& config) {
      return footprint_of(plan(problem, config, limits));
    });
  };
  algorithm.prepare = [plan](const Problem& problem, const Config& config, Device& device,
                             const Constants& constants) {
    auto& gpu = static_cast<GpuDevice&>(device);
    std::vector<std::vector<float>> decoded(problem.constants().size());
    HostConstants floats;
    for (std::size_t i = 0; i < decoded.size(); ++i) {
      const std::span bytes = i < constants.size() ? constants[i] : std::span<const std::byte>();
      if (problem.constants()[i].dtype == DataType::f32 && !bytes.empty() &&
          reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(float) == 0) {
        floats.emplace_back(reinterpret_cast<const float*>(bytes.data()), bytes.size() / 4);
      } else {
        floats.emplace_back(decoded[i] = as_floats(problem, constants, i));
      }
    }
    return prepare(plan(problem, config, gpu.limits()), gpu, floats);
  };
  algorithm.compile = Compiler{plan, false};
  algorithm.try_launch = Compiler{std::move(plan), true};
  return algorithm;
}

std::vector<Value> group_sizes(Index items, const Limits& limits) {
  std::vector<Index> sizes{std::min<Index>(32, limits.group_size)};
  while (sizes.back() * 2 <= std::min<Index>(limits.group_size, 512)) {
    sizes.push_back(sizes.back() * 2);
  }
  return up_to(items, sizes);
}

}  // namespace hone::internal::gpu
