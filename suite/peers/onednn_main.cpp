// hone-onednn PROBLEM THREADS [SECONDS]: times oneDNN on one f32 conv, deconv or gemm.
//
// It is a program of its own so that oneDNN has its own threads and C++ runtime, and so that its
// time alone can be taken with the same code. oneDNN picks the layouts of all its operands, and the
// reorders into and out of them are not timed. Its output is checked like any of hone's.
//
// It prints "ready DETAIL" or "error MESSAGE", and then a time in seconds for each line of input.
// With SECONDS, it runs alone for that long with no pause, and prints the median time.

#include <algorithm>
#include <dnnl.hpp>
#include <iostream>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/geometry/convolution.hpp"
#include "kernels/verify/reference.hpp"
#include "suite/peers/peer.hpp"
#include "tuner/worker/timing.hpp"

// Each compiler has an omp.h of its own, which tools built on another can't find.
extern "C" void omp_set_num_threads(int threads);

namespace hone::internal::peers {
namespace {

using dnnl::memory;

memory::desc plain(const Shape& shape, const Shape& strides) {
  return {shape, memory::data_type::f32, strides};
}

memory::desc in_any_layout(const memory::desc& desc) {
  return {desc.get_dims(), memory::data_type::f32, memory::format_tag::any};
}

// hone's operands and output, in oneDNN's terms.
struct Descriptions {
  memory::desc input;
  memory::desc weights;
  memory::desc bias;
  memory::desc output;
};

Descriptions describe(const Problem& problem, const Convolution& c) {
  Shape shape{c.groups, c.group_outputs(), c.group_channels(), c.kernel.height, c.kernel.width};
  Shape strides{c.weight_index(1, 0, 0, 0), c.weight_index(0, 1, 0, 0), c.weight_index(0, 0, 1, 0),
                c.kernel.width, 1};
  for (Shape* list : {&shape, &strides}) {
    if (c.groups == 1) list->erase(list->begin());
    if (problem.op().name == "gemm") list->resize(2);
  }
  const auto dense = [](const Shape& sizes) { return plain(sizes, strides_of(sizes)); };
  return {dense(problem.input().shape), plain(shape, strides), dense({c.out_channels}),
          dense(problem.output().shape)};
}

dnnl::primitive_attr attributes_of(const Activation& activation) {
  using Kind = Activation::Kind;
  using dnnl::algorithm;
  dnnl::post_ops after;
  if (activation.kind == Kind::relu) after.append_eltwise(algorithm::eltwise_relu, 0, 0);
  if (activation.kind == Kind::relu6) after.append_eltwise(algorithm::eltwise_clip, 0, 6);
  if (activation.kind == Kind::leaky_relu)
    after.append_eltwise(algorithm::eltwise_relu, activation.slope, 0);
  const std::string text = activation.expression().text();
  if (text == "sigmoid(x)") after.append_eltwise(algorithm::eltwise_logistic, 0, 0);
  if (text == "hardswish(x)") after.append_eltwise(algorithm::eltwise_hardswish, 1.0F / 6, 0.5F);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(after);
  return attributes;
}

dnnl::primitive_desc choose(const Problem& problem, const Convolution& c, const Descriptions& d,
                            const dnnl::engine& engine) {
  const auto inference = dnnl::prop_kind::forward_inference;
  const dnnl::primitive_attr attributes = attributes_of(c.activation);
  const memory::desc input = in_any_layout(d.input);
  const memory::desc weights = in_any_layout(d.weights);
  const memory::desc output = in_any_layout(d.output);
  if (problem.op().name == "gemm") {
    return dnnl::inner_product_forward::primitive_desc(engine, inference, input, weights, d.bias,
                                                       output, attributes);
  }
  const Shape stride{c.stride.height, c.stride.width};
  const Shape gaps{c.dilation.height - 1, c.dilation.width - 1};
  const Shape before{c.pad.top, c.pad.left};
  if (!c.transposed) {
    return dnnl::convolution_forward::primitive_desc(
        engine, inference, dnnl::algorithm::convolution_auto, input, weights, d.bias, output,
        stride, gaps, before, {c.pad.bottom, c.pad.right}, attributes);
  }
  const Size2 extra = problem.attributes().pair("output_pad");
  return dnnl::deconvolution_forward::primitive_desc(
      engine, inference, dnnl::algorithm::deconvolution_direct, input, weights, d.bias, output,
      stride, gaps, before, {c.pad.bottom - extra.height, c.pad.right - extra.width}, attributes);
}

Status time_alone(Device& device, const std::function<Status()>& run, Index seconds) {
  HONE_ASSIGN(Stopwatch stopwatch, Stopwatch::warm(device, run));
  std::vector<double> samples;
  for (const double end = monotonic_seconds() + seconds; monotonic_seconds() < end;) {
    HONE_ASSIGN(samples.emplace_back(), stopwatch.sample());
  }
  std::ranges::sort(samples);
  std::cout << samples[samples.size() / 2] << '\n';
  return {};
}

Status serve(std::string_view line, int threads, Index seconds) {
  omp_set_num_threads(threads);
  HONE_ASSIGN(const Problem problem, parse_problem(line));
  if (problem.op().moves_data() || problem.dtype() != DataType::f32) {
    return bad_input("only conv, deconv and gemm in f32 are compared");
  }
  const Convolution conv = Convolution::of(problem);
  const Descriptions given = describe(problem, conv);
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const dnnl::primitive_desc chosen = choose(problem, conv, given, engine);

  Operands operands = random_operands(problem, 1);
  // oneDNN's tensors get the same kind of pages as hone's.
  std::vector<std::unique_ptr<cpu::HostBuffer>> buffers;
  const auto allocate = [&](const memory::desc& desc) {
    auto buffer = cpu::HostBuffer::allocate(static_cast<Index>(desc.get_size()));
    if (!buffer) throw std::bad_alloc();
    return memory(desc, engine, buffers.emplace_back(*std::move(buffer))->data());
  };
  const auto reordered = [&](memory from, const memory::desc& desc) {
    memory to = allocate(desc);
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
    return to;
  };
  const std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, reordered({given.input, engine, operands[0].data()}, chosen.src_desc(0))},
      {DNNL_ARG_WEIGHTS,
       reordered({given.weights, engine, operands[1].data()}, chosen.weights_desc(0))},
      {DNNL_ARG_BIAS, {given.bias, engine, operands[2].data()}},
      {DNNL_ARG_DST, allocate(chosen.dst_desc(0))}};
  const dnnl::primitive primitive(chosen);
  const auto run = [&] {
    primitive.execute(stream, arguments);
    stream.wait();
    return Status{};
  };

  HONE_TRY(run());
  const memory output = reordered(arguments.at(DNNL_ARG_DST), given.output);
  const auto* first = static_cast<const std::byte*>(output.get_data_handle());
  const Bytes stored =
      to_layout({first, first + given.output.get_size()}, problem.output().shape, problem.layout());
  HONE_TRY(Reference(problem, operands, 2e7).compare(stored).status());

  HONE_ASSIGN(const auto device, open_device(Backend::cpu));
  if (seconds > 0) return time_alone(*device, run, seconds);
  HONE_ASSIGN(const Sampler sample, sampler_of(*device, run));
  HONE_TRY(sample().status());
  const dnnl_version_t& version = *dnnl_version();
  std::cout << fmt::format("ready {}.{}.{} {}\n", version.major, version.minor, version.patch,
                           chosen.impl_info_str());
  // Reading flushes what was written.
  for (std::string request; std::getline(std::cin, request);) {
    HONE_ASSIGN(const double time, sample());
    std::cout << time << '\n';
  }
  return {};
}

}  // namespace
}  // namespace hone::internal::peers

int main(int argc, char** argv) {
  using namespace hone::internal;
  hone::Status status = bad_input("usage: hone-onednn PROBLEM THREADS [SECONDS]");
  try {
    const auto number = [&](int i) { return i < argc ? parse_integer(argv[i]).value_or(-1) : 0; };
    if (argc <= 4 && number(2) > 0 && number(3) >= 0) {
      status = peers::serve(argv[1], static_cast<int>(number(2)), number(3));
    }
  } catch (const std::exception& error) {
    status = failure("{}", error.what());
  }
  if (!status.ok()) std::cout << "error " << status.message() << '\n';
  return static_cast<int>(status.code());
}
