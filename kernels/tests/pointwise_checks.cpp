// What random problems would seldom reach: each function over the whole range of floats, a NaN on
// its way through every kernel's activation, and very long sums.
#include <cmath>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/tests/checks.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/verify/fixture.hpp"

namespace hone::internal {
namespace {

std::vector<double> awkward_floats(int per_decade) {
  std::vector<double> values{NAN, 0};
  for (const double size :
       {HUGE_VAL, 3e38, 1e30, 1e19, 1e10, 16777216.0, 1e-10, 1e-30, 0.5,      1.0,
        1.5,      2.0,  2.5,  3.0,  6.0,  9.0,        88.5,  89.2,  0.999999, 1.000001}) {
    values.insert(values.end(), {size, -size});
  }
  for (int i = -4 * per_decade; i < 4 * per_decade; ++i) {
    const double size = std::pow(10, (i + 0.3) / per_decade);
    values.insert(values.end(), {size, -size});
  }
  return values;
}

std::vector<double> awkward_integers() {
  return {0, 1, -1, 2, -2, 3, -3, 7, -7, 31, 16777217, -16777219, INT32_MAX, INT32_MIN};
}

void check_on(Device& device, const Candidates& candidates, const Config& config,
              const Operands& operands, const Reference& reference) {
  const Problem& problem = candidates.problem();
  Fixture fixture = must(Fixture::create(problem, device, operands));
  Prepared prepared = must(candidates.prepare(config, fixture.constants()));
  const Status status = fixture.check(prepared, reference).status();
  BOOST_CHECK_MESSAGE(status.ok(), problem.key()
                                       << " | " << config.text() << ": " << status.message());
}

// Each input runs along an axis of its own, so every combination of values is tried.
void check_on_all(Device& device, const std::string& expression, std::string_view settings,
                  const std::vector<std::vector<double>>& values) {
  std::vector<std::string> shapes;
  for (const std::vector<double>& each : values) {
    Shape shape(shapes.size() + 1, 1);
    shape[0] = std::ssize(each);
    shapes.push_back(to_string(shape));
  }
  const Problem problem = must(parse_problem(
      fmt::format("pointwise input={} expr={} {}", join(shapes, "+"), expression, settings)));
  Operands operands;
  for (const Operand& input : problem.inputs()) {
    operands.push_back(encode_exactly(values[operands.size()], input.dtype));
  }
  Reference reference(problem, operands);
  reference.set_tolerance(0);
  const Catalog catalog = builtin_variants();
  const Candidates candidates = must(Candidates::of(catalog, problem, device));
  // A program for single elements compiles fastest.
  const Config config =
      *candidates.closest({candidates.default_config().variant, {{"vector", Index{1}}}});
  check_on(device, candidates, config, operands, reference);
}

std::string call_of(Operation operation) {
  if (operation == Operation::negate) return "-x";
  const int sign = static_cast<int>(operation) - static_cast<int>(Operation::add);
  if (sign >= 0 && sign < 4) return fmt::format("x{}y", "+-*/"[sign]);
  return fmt::format("{}({})", to_string(operation),
                     std::string_view("x,y,z").substr(0, 2 * arity(operation) - 1));
}

// One program tries several operations, of which the last variable picks one.
void check_operations(Device& device, int count, bool is_real, const std::vector<double>& values) {
  std::vector<std::string> calls;
  for (int i = 0; i <= static_cast<int>(Operation::clip); ++i) {
    const auto operation = static_cast<Operation>(i);
    if (arity(operation) == count && (is_real || takes_integers(operation))) {
      calls.push_back(call_of(operation));
    }
  }
  while (!calls.empty()) {
    std::vector<std::vector<double>> inputs(count, values);
    std::string expression;
    for (int pick = 0; pick < (count < 3 ? 8 : 1) && !calls.empty(); ++pick, calls.pop_back()) {
      expression = pick == 0 ? calls.back()
                             : fmt::format("where(eq({},{}),{},{})", "xyz"[count], pick,
                                           calls.back(), expression);
    }
    if (count < 3) inputs.push_back({0, 1, 2, 3, 4, 5, 6, 7});
    check_on_all(device, expression, is_real ? "" : "dtype=i32", inputs);
  }
}

}  // namespace

void check_each_operation(Device& device) {
  check_operations(device, 1, true, awkward_floats(100));
  check_operations(device, 2, true, awkward_floats(3));
  check_operations(device, 3, true, awkward_floats(0));
  for (int count = 1; count <= 3; ++count) {
    check_operations(device, count, false, awkward_integers());
  }
  for (const char* type : {"to=i64", "to=i8", "to=bool", "to=f16"}) {
    check_on_all(device, "x", type, {awkward_floats(2)});
  }
  check_on_all(device, "x*sin(9)", "", {{1}});  // A compiler works this one out itself.
  check_on_all(device, "x", "dtype=i64", {{-5, 0x1p31, -0x1p31 - 1, 0x1p40, -0x1p40, 16777217}});
}

void check_nans_pass_activations(Device& device) {
  const Catalog catalog = builtin_variants();
  const std::vector<std::string_view> activations{"relu",       "relu6",   "clip(x,-1,1)",
                                                  "leaky_relu", "sigmoid", "silu",
                                                  "hardswish",  "gelu",    "max(0,x)*2"};
  std::size_t turn = 0;
  for (const char* line :
       {"add input=5x7", "gemm m=5 n=33 k=9", "conv input=1x17x6x18 out=17 kernel=3 pad=1",
        "conv input=1x17x6x18 out=17 groups=17 kernel=3 pad=1 layout=nhwc",
        "deconv input=1x5x4x5 out=4 kernel=4 stride=2 pad=1"}) {
    for (const Variant& variant : catalog) {
      const Problem problem = must(
          parse_problem(fmt::format("{} act={}", line, activations[turn % activations.size()])));
      if (variant.backend != device.info().backend || !variant.serves(problem.op())) continue;
      const Candidates candidates = must(Candidates::of(catalog, problem, device));
      const std::optional<Config> config = candidates.closest({.variant = variant.name});
      if (!config) continue;
      ++turn;
      // Every output depends on a NaN, so a variant that spreads them is right too.
      Operands operands = random_operands(problem, 1);
      operands[0] = encode(std::vector(problem.input().elements(), turn % 2 == 0 ? NAN : -NAN),
                           DataType::f32);
      check_on(device, candidates, *config, operands, Reference(problem, operands));
    }
    // Its programs are those of GLES, and take far longer to compile.
    if (device.info().backend == Backend::opencl && turn > 1) return;
  }
  BOOST_TEST(turn >= activations.size());
}

void check_long_products(Device& device) {
  const Catalog catalog = builtin_variants();
  for (const char* line : {"gemm m=2 n=2 k=100000", "conv input=1x1x300x300 out=1 kernel=300"}) {
    const Problem problem = must(parse_problem(line));
    Operands operands;
    for (const Operand& operand : problem.given()) {
      operands.push_back(encode(std::vector(operand.elements(), 0.1F), DataType::f32));
    }
    const Reference reference(problem, operands);
    const Candidates candidates = must(Candidates::of(catalog, problem, device));
    for (const Candidates::Entry& entry : candidates.entries()) {
      const std::optional<Config> config =
          candidates.closest({entry.variant->name, {{"split", Index{1}}, {"slices", Index{1}}}});
      if (config) check_on(device, candidates, *config, operands, reference);
    }
  }
}

}  // namespace hone::internal
