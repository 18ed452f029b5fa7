#include "kernels/tests/graph/builder.hpp"

#include <cmath>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/graph/evaluate.hpp"
#include "kernels/graph/executor.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/verify/reference.hpp"

namespace hone::internal {
namespace {

Bytes even_floats(Index count, float low, float high, std::mt19937_64& random) {
  std::vector<float> values(count);
  for (float& value : values)
    value = low + (high - low) * static_cast<float>(random() >> 40) * 0x1p-24F;
  return encode(values, DataType::f32);
}

std::vector<Bytes> inputs_for(const Graph& graph, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Bytes> inputs;
  inputs.reserve(graph.inputs.size());
  for (const Port& port : graph.inputs)
    inputs.push_back(even_floats(element_count(port.shape), -4, 4, random));
  return inputs;
}

void check_close(const std::vector<Bytes>& outputs, const std::vector<Bytes>& expected,
                 float tolerance) {
  BOOST_REQUIRE_EQUAL(outputs.size(), expected.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::vector<float> got = decode(outputs[i], DataType::f32);
    const std::vector<float> right = decode(expected[i], DataType::f32);
    BOOST_REQUIRE_EQUAL(got.size(), right.size());
    float scale = 0.1F;
    for (const float value : right) scale = std::max(scale, std::abs(value));
    Index wrong = 0;
    for (std::size_t at = 0; at < got.size(); ++at)
      wrong += !(std::abs(got[at] - right[at]) <= tolerance * scale);
    BOOST_CHECK_MESSAGE(wrong == 0,
                        "output " << i << " has " << wrong << " wrong of " << got.size());
  }
}

}  // namespace

Shaped GraphBuilder::input(const Shape& shape) {
  const TensorId id = graph_.add({DataType::f32, element_count(shape)});
  graph_.inputs.push_back({fmt::format("input {}", id), shape, id});
  return {id, shape};
}

Shaped GraphBuilder::constant(const Shape& shape) {
  return {graph_.add(Tensor::constant(DataType::f32,
                                      even_floats(element_count(shape), 0.5, 1.5, random_))),
          shape};
}

Shaped GraphBuilder::constant(const Shape& shape, DataType dtype,
                              const std::vector<float>& values) {
  return {graph_.add(Tensor::constant(dtype, encode(values, dtype))), shape};
}

Shaped GraphBuilder::scalar(float value, std::size_t rank) {
  return constant(Shape(rank, 1), DataType::f32, {value});
}

Result<Shaped> GraphBuilder::try_step(const std::string& line, const std::vector<Shaped>& inputs,
                                      const std::vector<Shaped>& given) {
  std::vector<std::string> shapes;
  std::vector<TensorId> read;
  for (const Shaped& input : inputs) {
    shapes.push_back(to_string(input.shape));
    read.push_back(input.tensor);
  }
  if (line.starts_with("add ")) shapes.resize(1);
  HONE_ASSIGN(Problem problem,
              parse_problem(fmt::format(fmt::runtime(line), "input=" + join(shapes, "+"))));
  if (problem.bytes() > 200'000) return failure("{} is too large for a test", problem.key());
  const Operands drawn = random_operands(problem, random_());
  std::vector<TensorId> constants;
  for (const Operand& operand : problem.constants()) {
    const Bytes& bytes = drawn[inputs.size() + constants.size()];
    const bool is_left_out = operand.is_optional && random_() % 3 == 0;
    constants.push_back(is_left_out ? kNoTensor
                                    : graph_.add(Tensor::constant(operand.dtype, bytes)));
  }
  std::ranges::transform(given, constants.begin(), &Shaped::tensor);
  Shape shape = problem.output().shape;
  std::string node = fmt::format("node {}", graph_.steps.size());
  return Shaped{graph_.add(std::move(problem), read, constants, {std::move(node)}),
                std::move(shape)};
}

Shaped GraphBuilder::step(const std::string& line, const std::vector<Shaped>& inputs,
                          const std::vector<Shaped>& given) {
  return must(try_step(line, inputs, given));
}

Graph GraphBuilder::finish(const std::vector<Shaped>& outputs) {
  for (const auto& [id, shape] : outputs) {
    graph_.outputs.push_back({fmt::format("output {}", graph_.outputs.size()), shape, id});
  }
  BOOST_REQUIRE_MESSAGE(graph_.check().ok(), graph_.check().message());
  return std::move(graph_);
}

std::string steps_text(const Graph& graph) {
  std::vector<std::string> keys;
  keys.reserve(graph.steps.size());
  for (const Step& step : graph.steps) keys.push_back(step.problem.key());
  return join(keys, "\n");
}

void check_same_outputs(const Graph& original, const Graph& changed) {
  BOOST_REQUIRE_MESSAGE(changed.check().ok(), changed.check().message());
  const std::vector<Bytes> inputs = inputs_for(original, 1);
  check_close(must(evaluate(changed, inputs)), must(evaluate(original, inputs)), 1e-4F);
}

void check_network(const Graph& graph, Device& device, Layout layout) {
  static const Catalog catalog = builtin_variants();
  const Graph laid_out = fuse(lay_out(optimise(graph), layout), [&](const Problem& fused, auto) {
    return Candidates::of(catalog, fused, device).status().ok();
  });
  Session session = must(Session::make(must(PreparedNetwork::make(laid_out, catalog, device))));
  for (const std::uint64_t seed : {1, 2}) {
    std::vector<std::unique_ptr<Buffer>> buffers;
    std::vector<BufferView> views;
    for (const auto* ports : {&graph.inputs, &graph.outputs}) {
      for (const Port& port : *ports) {
        buffers.push_back(must(device.allocate(graph.tensors[port.tensor].bytes())));
        views.push_back({buffers.back().get()});
      }
    }
    const std::vector<Bytes> inputs = inputs_for(graph, seed);
    for (std::size_t i = 0; i < inputs.size(); ++i)
      BOOST_REQUIRE(device.write(views[i], inputs[i]).ok());
    const Status status =
        session.run(std::span(views).first(inputs.size()), std::span(views).subspan(inputs.size()));
    BOOST_REQUIRE_MESSAGE(status.ok(), status.message());
    std::vector<Bytes> outputs;
    for (const BufferView view : std::span(views).subspan(inputs.size())) {
      BOOST_REQUIRE(device.read(view, outputs.emplace_back(view.buffer->bytes())).ok());
    }
    check_close(outputs, must(evaluate(graph, inputs)), 1e-3F);
  }
}

}  // namespace hone::internal
