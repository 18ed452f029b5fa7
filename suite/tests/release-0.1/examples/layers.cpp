// Runs the f32 layers of a file, one problem a line, with the default config and with the tuned
// one:
//
//   hone import model.onnx > layers.txt
//   hone-example-layers layers.txt --db tuned.db --backend opencl --layout nhwc
#include <cstdio>
#include <fstream>

#include "app.hpp"

namespace {

using example::check;

// One layer on one device, with its tensors.
class Layer {
 public:
  Layer(hone::Device& device, const hone::Problem& problem)
      : device_(device),
        op_(prepare(device, problem)),
        output_(check(device.allocate(problem.bytes_of(problem.output_shape())))) {
    for (const hone::Shape& shape : problem.input_shapes()) {
      const std::vector<float> values = example::generate(shape, inputs_.size());
      inputs_.push_back(check(device.allocate(problem.bytes_of(shape))));
      check(inputs_.back().write(std::as_bytes(std::span(values))));
      views_.emplace_back(inputs_.back());
    }
  }

  void run(int runs) {
    for (int i = 0; i < runs; ++i) check(op_.run(views_, output_));
    check(device_.finish());
  }

  std::vector<float> output() {
    run(1);
    std::vector<float> values(output_.bytes() / sizeof(float));
    check(output_.read(std::as_writable_bytes(std::span(values))));
    return values;
  }

  const hone::Selection& selection() const { return op_.selection(); }

 private:
  static hone::Operator prepare(hone::Device& device, const hone::Problem& problem) {
    const std::vector<float> weights = example::generate(problem.weights_shape(), 100, 0.05F);
    const std::vector<float> bias = example::generate(problem.bias_shape(), 101);
    return check(device.prepare(
        problem, {std::as_bytes(std::span(weights)), std::as_bytes(std::span(bias))}));
  }

  hone::Device& device_;
  hone::Operator op_;
  hone::Buffer output_;
  std::vector<hone::Buffer> inputs_;
  std::vector<hone::View> views_;
};

}  // namespace

int main(int argc, char** argv) {
  const example::Arguments arguments = example::parse_arguments(argc, argv);
  std::ifstream file(arguments.rest.size() == 1 ? arguments.rest[0] : "");
  if (!file)
    check({hone::Code::bad_input, "name one file that can be read, with a problem a line"});
  hone::DeviceOptions options{.program_cache = arguments.program_cache};
  hone::Device plain = check(hone::Device::open(arguments.backend, options));
  options.database = arguments.database;
  hone::Device tuned = check(hone::Device::open(arguments.backend, options));

  std::printf("On %s:\n%13s %13s  source   problem [config]\n", tuned.name().c_str(), "untuned",
              "tuned");
  for (std::string line; std::getline(file, line);) {
    line = line.substr(0, line.find('#'));
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    const hone::Problem problem = check(hone::Problem::parse(line, arguments.layout));
    if (problem.dtype() != hone::DataType::f32) check({hone::Code::bad_input, line + ": not f32"});
    Layer before(plain, problem);
    Layer after(tuned, problem);
    example::check_agreement(after.output(), before.output());
    const std::vector<double> seconds = example::time_in_turn(
        {[&](int runs) { before.run(runs); }, [&](int runs) { after.run(runs); }});
    std::printf("%10.1f us %10.1f us  %-7s  %s [%s]\n", seconds[0] * 1e6, seconds[1] * 1e6,
                hone::name_of(after.selection().source), problem.key().c_str(),
                after.selection().config.c_str());
  }
  return 0;
}
