#include "kernels/tests/checks.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <set>
#include <sstream>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/tests/random_problem.hpp"
#include "kernels/verify/fixture.hpp"

namespace hone::internal {
namespace {

// Of a random problem. Small ones have as many edges, which are what the slow builds look at.
#if defined(HONE_EMULATED) || defined(__SANITIZE_ADDRESS__)
constexpr const char* kMostFlops = "4000000";
#else
constexpr const char* kMostFlops = "40000000";
#endif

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

// Random problems and legal configs of one variant. Each is the one of a few that has most that
// those before it lacked: a value of an axis, a layout or a data type.
class CaseSource {
 public:
  struct Case {
    Problem problem;
    Config config;
    std::uint64_t seed;
    std::vector<std::string> news;
  };

  // The same test of the same code draws the same cases, and any edit to a variant draws others.
  CaseSource(const Operator& op, const Variant& variant, Device& device,
             std::set<std::string>& seen)
      : op_(op), variant_(variant), device_(device), seen_(seen) {
    const std::string test = boost::unit_test::framework::current_test_case().full_name();
    const std::string text = fmt::format("{} {} {} {} {}", flag("--seed=", "1"), test, op.name,
                                         device.info().isa, variant.source_hash);
    std::seed_seq seeds(text.begin(), text.end());
    random_.seed(seeds);
  }

  // Nothing if the variant takes hardly any problem.
  std::optional<Case> next() {
    std::optional<Case> best;
    const auto enough = [&] { return is_covered_ ? 1 : (best && best->news.empty() ? 48 : 8); };
    for (int drawn = 0, legal = 0; drawn < 4000 && legal < enough(); ++drawn) {
      std::optional<Case> each = draw();
      if (!each) continue;
      ++legal;
      if (!best || each->news.size() > best->news.size()) best = std::move(each);
    }
    is_covered_ = !best || best->news.empty();
    if (best) seen_.insert(best->news.begin(), best->news.end());
    return best;
  }

 private:
  std::optional<Case> draw() {
    const Index most_flops = parse_integer(flag("--most-flops=", kMostFlops)).value();
    Problem problem = random_problem(op_, random_, most_flops, variant_.algorithm.is_quantised);
    const Space space = variant_.space(problem, device_);
    Config aim{.variant = variant_.name};
    for (const Axis& axis : space.axes()) {
      // A value that has not been run, if there is one.
      std::vector<Value> values = axis.values;
      std::ranges::shuffle(values, random_);
      aim.parameters.push_back({axis.name, std::ranges::min(values, {}, [&](const Value& value) {
                                  return seen_.contains(axis.name + "=" + value.text());
                                })});
    }
    std::optional<Config> config = space.closest(aim);
    if (!config || space.footprint_of(*config).workspace > kDefaultMaxWorkspace / 2) {
      return std::nullopt;
    }
    std::vector<std::string> news{
        fmt::format("{} {} {}", op_.name, to_string(problem.layout()), to_string(problem.dtype())),
        fmt::format("{} {}", op_.name, problem.is_dense() ? "dense" : "within"),
        fmt::format("{} residual {}", op_.name, static_cast<int>(problem.activation().residual))};
    if (problem.is_quantised()) {
      // Each instruction meets each type, and each kind of weights, with sums that are seen whole.
      const Attributes& attributes = problem.attributes();
      news.push_back("to " + attributes.text("to"));
      if (problem.output().dtype == DataType::i32) {
        news.push_back(fmt::format("{} {} {}", config->word("dot"), to_string(problem.dtype()),
                                   attributes.text("asymmetric")));
      }
    }
    for (const auto& [name, value] : config->parameters) news.push_back(name + "=" + value.text());
    std::erase_if(news, [&](const std::string& each) { return seen_.contains(each); });
    return Case{std::move(problem), *std::move(config), random_(), std::move(news)};
  }

  const Operator& op_;
  const Variant& variant_;
  Device& device_;
  std::set<std::string>& seen_;
  std::mt19937_64 random_;
  bool is_covered_ = false;
};

// A NaN in the first input must reach the outputs that depend on it, and no other.
void check_containment(Device& device, const Problem& problem, Prepared& prepared,
                       Operands operands, std::uint64_t seed) {
  const DataType dtype = problem.input().dtype;
  std::vector<float> values = decode(operands[0], dtype);
  values[(seed >> 16) % values.size()] = std::numeric_limits<float>::quiet_NaN();
  operands[0] = encode(values, dtype);
  const Reference reference(problem, operands);
  Fixture fixture = must(Fixture::create(problem, device, std::move(operands)));
  const Status status = fixture.check(prepared, reference).status();
  BOOST_CHECK_MESSAGE(status.ok(), "with one NaN: " << status.message());
}

}  // namespace

void check_config(Device& device, const Candidates& candidates, const Config& config,
                  std::uint64_t seed) {
  const Problem& problem = candidates.problem();
  BOOST_TEST_CONTEXT(problem.key() << " | " << config.text() << " | " << device.info().isa
                                   << " | seed " << seed) {
    // f16 holds whole numbers exactly up to 2048, which these sums stay far below.
    const bool is_pointwise = problem.op().name == "pointwise";
    const bool signs = seed % 2 == 0 && !problem.op().moves_data() && !is_pointwise &&
                       !is_byte(problem.dtype()) && !problem.allows_half_math() &&
                       problem.activation().is_identity();
    const std::span kinds = inputs_for(problem);
    const Inputs inputs = kinds[(seed >> 8) % 2 == 0 ? 0 : (seed >> 9) % kinds.size()];
    Operands operands =
        signs ? sign_operands(problem, seed) : random_operands(problem, seed, inputs);
    if (problem.is_quantised() && seed % 4 == 0) operands = extreme_operands(problem, seed);
    if (seed % 5 == 0 && problem.given().back().is_optional) operands.back().clear();
    Reference reference(problem, operands);
    if (signs) reference.set_tolerance(0.25);
    if (is_pointwise) reference.set_tolerance(0);  // Each output has a bound of its own.
    // Without guard zones, a sanitizer sees reads past the end too.
    const Index guard = seed % 3 == 0 ? 0 : Fixture::kGuardBytes;
    Fixture fixture = must(Fixture::create(problem, device, operands, guard));
    Result<Prepared> prepared = candidates.prepare(config, fixture.constants());
    const Status status =
        prepared ? fixture.check(*prepared, reference).status() : prepared.status();
    BOOST_CHECK_MESSAGE(status.ok(), status.message());
    const bool is_small = problem.flops() + 20.0 * problem.bytes() < 1e7;
    if (status.ok() && is_small && !problem.op().moves_data() && !is_pointwise &&
        is_float(problem.input().dtype) && !candidates.find(config.variant)->space.is_spreading()) {
      check_containment(device, problem, *prepared, std::move(operands), seed);
    }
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
    const Index matrix = 4 * 168 * 168 * Index{512 * 11 * 11};
    int usable = 0;
    for (const auto& [variant, limited] : candidates.entries()) {
      // As the variant declares it, since the workspace limit would hide a large buffer.
      const Space declared = variant->algorithm.space(layer.problem, device);
      Index largest = 0;
      for (const Config& config : declared.configs(variant->name)) {
        largest = std::max(largest, declared.footprint_of(config).workspace);
      }
      BOOST_TEST(largest < matrix / 4, variant->name << " takes " << largest << " bytes");
      usable += limited.closest({.variant = variant->name}) ? 1 : 0;
    }
    BOOST_TEST(usable >= 2, "only the variant of last resort takes " << layer.problem.key());
  }
}

void check_extreme_bytes(Device& device) {
  const Catalog catalog = builtin_variants();
  for (const char* line :
       {"gemm m=7 n=20 k=4100", "conv input=1x900x3x4 out=3 kernel=3 pad=1 layout=nhwc",
        "conv input=1x68x5x7 out=68 kernel=3 pad=1 groups=68 layout=nhwc",
        "deconv input=1x21x3x4 out=5 kernel=3 stride=2 pad=1 layout=nhwc"}) {
    for (const Layer& layer :
         must(parse_sweep(line + std::string(" to=i32 asymmetric=0,1 dtype=u8,i8")))) {
      const Candidates candidates = must(Candidates::of(catalog, layer.problem, device));
      for (const auto& [variant, space] : candidates.entries()) {
        const auto dots = std::ranges::find(space.axes(), "dot", &Axis::name);
        for (const Value& dot : dots != space.axes().end() ? dots->values : std::vector<Value>{0}) {
          const std::optional<Config> config = space.closest({variant->name, {{"dot", dot}}});
          for (std::uint64_t seed = 0; config && seed < 32; seed += 4)
            check_config(device, candidates, *config, seed);
        }
      }
    }
  }
}

void check_half_math_range(Device& device) {
  const Catalog catalog = builtin_variants();
  // The second has sums that cancel, and the last two weights that f16 doesn't hold.
  for (const auto& [weight, second_half] :
       {std::pair{3.0F, 1.0F}, {3.0F, -0.5F}, {1e-9F, 1.0F}, {1e9F, 1.0F}}) {
    const Problem problem = must(parse_problem("gemm m=6 n=36 k=200 math=f16"));
    std::vector<float> weights(std::size_t{200} * 36, weight);
    std::fill(weights.begin() + std::ssize(weights) / 2, weights.end(), weight * second_half);
    const Operands operands{encode(std::vector(std::size_t{6} * 200, 60000.0F), DataType::f32),
                            encode(weights, DataType::f32),
                            {}};
    const Candidates candidates = must(Candidates::of(catalog, problem, device));
    Fixture fixture = must(Fixture::create(problem, device, operands));
    for (const char* name : {"halves", "matrix"}) {
      const std::optional<Config> config = candidates.closest({name});
      if (!config) continue;
      Prepared prepared = must(candidates.prepare(*config, fixture.constants()));
      const Status status = fixture.check(prepared, Reference(problem, operands)).status();
      BOOST_CHECK_MESSAGE(status.ok(), config->text() << ": " << status.message());
    }
  }
}

void check_random_configs(Device& device, int cases, Coverage coverage) {
  const Catalog catalog = builtin_variants();
  const std::string extensions = join(device.info().extensions, ",");
  BOOST_TEST(flag("--extensions=", extensions) == extensions);
  const Index wanted = cases * parse_integer(flag("--rounds=", "1")).value();
  Index total = 0;
  // By source hash. A GPU compiles each case, so there the operators that share an engine also
  // share out the values of its axes.
  std::map<std::string, std::set<std::string>> seen;
  for (const Operator& op : operators()) {
    if (device.info().backend == Backend::cpu) seen.clear();
    int variants = 0;
    for (const Variant& variant : catalog) {
      if (!variant.runs_on(device.info()) || !variant.serves(op)) continue;
      ++variants;
      const std::string name = fmt::format("{}/{}", op.name, variant.name);
      if (std::ranges::none_of(split(flag("--only=", ""), ','), [&](std::string_view text) {
            return name.find(text) != std::string::npos;
          }))
        continue;
      CaseSource source(op, variant, device, seen[std::string(variant.source_hash)]);
      for (Index done = 0; done < wanted || coverage == Coverage::every_value; ++done, ++total) {
        const std::optional<CaseSource::Case> each = source.next();
        BOOST_CHECK_MESSAGE(each || done >= wanted, name << " took only " << done << " problems");
        if (!each || (done >= wanted && each->news.empty())) break;
        check_config(device, must(Candidates::of(catalog, each->problem, device)), each->config,
                     each->seed);
      }
    }
    // This keeps its layers in a CPU's cache. A network on a GPU runs the layers apart.
    const bool is_for_cpus = op.name == "bottleneck";
    const bool is_for_gpus = op.name == "depthwise_norm";  // It only saves a launch.
    BOOST_CHECK_MESSAGE(
        variants > 0 || (device.info().backend == Backend::cpu ? is_for_gpus : is_for_cpus),
        op.name << " has no variant");
  }
  BOOST_CHECK_MESSAGE(total > 0, "--only names no variant");
  BOOST_TEST_MESSAGE(total << " cases, with --seed=" << flag("--seed=", "1"));
}

}  // namespace hone::internal
