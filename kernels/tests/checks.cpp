#include "kernels/tests/checks.hpp"

#include <fstream>
#include <sstream>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/tests/random_problem.hpp"
#include "kernels/verify/fixture.hpp"

namespace hone::internal {
namespace {

std::string_view flag(std::string_view prefix, std::string_view fallback) {
  const auto& suite = boost::unit_test::framework::master_test_suite();
  for (const std::string_view argument : std::span(suite.argv, suite.argc)) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return fallback;
}

std::vector<std::string> case_lines(std::string_view name) {
  std::ifstream file(
      fmt::format("{}/{}", flag("--cases=", HONE_SOURCE_DIR "/kernels/tests/cases"), name));
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with('#')) lines.push_back(line.substr(0, line.find('#')));
  }
  BOOST_REQUIRE(!lines.empty());
  return lines;
}

Operands counting_operands(const Problem& problem) {
  Operands operands;
  for (const Operand& operand : problem.given()) {
    std::vector<float> values(operand.elements());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 97);
    operands.push_back(encode(values, operand.dtype));
  }
  return operands;
}

std::optional<Config> random_config(const Candidates::Entry& entry, std::mt19937_64& random) {
  Config config{.variant = entry.variant->name};
  for (const Axis& axis : entry.space.axes()) {
    config.parameters.push_back({axis.name, axis.values[random() % axis.values.size()]});
  }
  return entry.space.closest(config);
}

}  // namespace

void check_config(Device& device, const Candidates& candidates, const Config& config,
                  std::uint64_t seed) {
  const Problem& problem = candidates.problem();
  BOOST_TEST_CONTEXT(problem.key() << " | " << config.text() << " | " << device.info().isa) {
    // f16 holds whole numbers exactly up to 2048, which these sums stay far below.
    const bool is_pointwise = problem.op().name == "pointwise";
    const bool signs = seed % 2 == 0 && !problem.op().moves_data() && !is_pointwise &&
                       problem.activation().kind == Activation::Kind::none;
    const std::span kinds = inputs_for(problem);
    const Inputs inputs = kinds[(seed >> 8) % 2 == 0 ? 0 : (seed >> 9) % kinds.size()];
    Operands operands =
        signs ? sign_operands(problem, seed) : random_operands(problem, seed, inputs);
    if (seed % 5 == 0 && problem.given().back().is_optional) operands.back().clear();
    Reference reference(problem, operands);
    if (signs) reference.set_tolerance(0.25);
    if (is_pointwise) reference.set_tolerance(0);  // Each output has a bound of its own.
    // Without guard zones, a sanitizer sees reads past the end too.
    const Index guard = seed % 3 == 0 ? 0 : Fixture::kGuardBytes;
    Fixture fixture = must(Fixture::create(problem, device, std::move(operands), guard));
    Result<Prepared> prepared = candidates.prepare(config, fixture.constants());
    const Status status =
        prepared ? fixture.check(*prepared, reference).status() : prepared.status();
    BOOST_CHECK_MESSAGE(status.ok(), status.message());
  }
}

void check_known_answers(Device& device) {
  const Catalog catalog = builtin_variants();
  for (const std::string& line : case_lines("known-answers.txt")) {
    const std::vector<std::string_view> parts = split(line, '|');
    BOOST_TEST_CONTEXT(parts[0]) {
      const Problem problem = must(parse_problem(parts[0]));
      BOOST_TEST(" " + to_string(problem.output().shape) + " " == parts[1]);
      std::vector<float> expected;
      std::istringstream numbers{std::string(parts[2])};
      for (float value = 0; numbers >> value;) expected.push_back(value);

      Reference reference(problem, counting_operands(problem));
      reference.set_tolerance(0);
      must(reference.compare(to_layout(encode(expected, problem.output().dtype),
                                       problem.output().shape, problem.layout())));

      const Candidates candidates = must(Candidates::of(catalog, problem, device));
      Fixture fixture = must(Fixture::create(problem, device, counting_operands(problem)));
      Prepared prepared =
          must(candidates.prepare(candidates.default_config(), fixture.constants()));
      BOOST_TEST(decode(must(fixture.run(prepared))[0], problem.output().dtype) == expected,
                 boost::test_tools::per_element());
    }
  }
}

void check_reported_shapes(Device& device) {
  const Catalog catalog = builtin_variants();
  for (const std::string& line : case_lines("reported.txt")) {
    for (const Layer& layer : must(parse_sweep(line, {.layouts = {Layout::nchw, Layout::nhwc}}))) {
      const Candidates candidates = must(Candidates::of(catalog, layer.problem, device));
      check_config(device, candidates, candidates.default_config(), 1);
    }
  }
}

void check_large_layer_space(Device& device) {
  const Catalog catalog = builtin_variants();
  for (const Layer& layer :
       must(parse_sweep("conv input=1x512x176x176 out=512 kernel=11 pad=1 layout=nchw,nhwc"))) {
    const Candidates candidates = must(Candidates::of(catalog, layer.problem, device));
    Index largest = 0;
    for (const Config& config : candidates.all()) {
      largest =
          std::max(largest, candidates.find(config.variant)->space.footprint_of(config).workspace);
    }
    BOOST_TEST(largest <= kDefaultMaxWorkspace);
  }
}

void check_random_configs(Device& device, int cases) {
  const Catalog catalog = builtin_variants();
  const Index wanted = cases * parse_integer(flag("--rounds=", "1")).value();
  const Index most_flops = parse_integer(flag("--most-flops=", "40000000")).value();
  std::mt19937_64 random(parse_integer(flag("--seed=", "1")).value() * 1000 + cases);
  for (const Operator& op : operators()) {
    int variants = 0;
    for (const Variant& variant : catalog) {
      if (variant.backend != device.info().backend || !variant.serves(op)) continue;
      ++variants;
      const std::string name = fmt::format("{}/{}", op.name, variant.name);
      if (name.find(flag("--only=", "")) == std::string::npos) continue;
      Index done = 0;
      for (Index drawn = 0; done < wanted && drawn < 1000 * wanted; ++drawn) {
        const Problem problem = random_problem(op, random, most_flops);
        if (variant.algorithm.space(problem, device).refusal()) continue;
        const Candidates candidates = must(Candidates::of(catalog, problem, device));
        const std::optional<Config> config = random_config(*candidates.find(variant.name), random);
        if (!config) continue;
        check_config(device, candidates, *config, random());
        ++done;
      }
      BOOST_CHECK_MESSAGE(done == wanted, name << " took only " << done << " of the problems");
    }
    BOOST_CHECK_MESSAGE(variants > 0, op.name << " has no variant");
  }
}

}  // namespace hone::internal
