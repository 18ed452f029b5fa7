#include "network.hpp"

#include <cmath>

namespace example {
namespace {

// Between N x C x H x W order and NHWC, for a batch of one.
std::vector<float> transposed(const std::vector<float>& values, std::size_t rows) {
  const std::size_t columns = values.size() / rows;
  std::vector<float> result(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    result[i % columns * rows + i / columns] = values[i];
  return result;
}

}  // namespace

Network::Tensor Network::input(const hone::Shape& shape) {
  std::vector<float> values = generate(shape, 0);
  if (layout_ == hone::Layout::nhwc) values = transposed(values, shape[1]);
  buffers_.push_back(check(device_.allocate(values.size() * sizeof(float))));
  check(buffers_.back().write(std::as_bytes(std::span(values))));
  return {shape, buffers_.back()};
}

Network::Tensor Network::layer(const std::string& line, const std::vector<Tensor>& inputs) {
  std::string shapes;
  std::vector<hone::View> views;
  for (const Tensor& each : inputs) {
    for (std::size_t i = 0; i < each.shape.size(); ++i) {
      if (!shapes.empty()) shapes += i == 0 ? '+' : 'x';
      shapes += std::to_string(each.shape[i]);
    }
    views.push_back(each.view);
  }
  const hone::Problem problem = check(hone::Problem::parse(line + " input=" + shapes, layout_));

  // Scaled so that the signal neither dies nor grows from layer to layer.
  const hone::Shape& filter = problem.weights_shape();
  const float scale = filter.empty() ? 0 : std::sqrt(6.0F / (filter[1] * filter[2] * filter[3]));
  const std::vector<float> weights = generate(filter, 2 * steps_.size() + 1, scale);
  const std::vector<float> bias = generate(problem.bias_shape(), 2 * steps_.size() + 2, 0.1F);
  const double start = seconds_now();
  hone::Operator op = check(
      device_.prepare(problem, {std::as_bytes(std::span(weights)), std::as_bytes(std::span(bias))},
                      {.shared_workspace = true}));
  preparing_seconds_ += seconds_now() - start;
  if (op.workspace_bytes() > (workspace_ ? workspace_->bytes() : 0)) {
    workspace_ = check(device_.allocate(op.workspace_bytes()));
  }
  buffers_.push_back(check(device_.allocate(problem.bytes_of(problem.output_shape()))));
  steps_.push_back({std::move(op), std::move(views), buffers_.back()});
  return {problem.output_shape(), buffers_.back()};
}

void Network::run(int runs) {
  const hone::View workspace = workspace_ ? hone::View(*workspace_) : hone::View();
  for (int i = 0; i < runs; ++i) {
    for (Step& step : steps_) check(step.op.run(step.inputs, step.output, workspace));
  }
  check(device_.finish());
}

std::vector<float> Network::output() {
  run(1);
  std::vector<float> values(buffers_.back().bytes() / sizeof(float));
  check(buffers_.back().read(std::as_writable_bytes(std::span(values))));
  const hone::Shape& shape = steps_.back().op.problem().output_shape();
  return layout_ == hone::Layout::nhwc ? transposed(values, shape[2] * shape[3]) : values;
}

std::map<std::string, int> Network::sources() const {
  std::map<std::string, int> counts;
  for (const Step& step : steps_) ++counts[hone::name_of(step.op.selection().source)];
  return counts;
}

}  // namespace example
