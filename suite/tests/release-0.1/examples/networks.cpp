// Whole networks, which are the built-in workloads of the same names:
//
//   hone tune unet --db tuned.db
//   hone-example-network unet --db tuned.db --backend opencl --layout nhwc
//
// `small` after the name shrinks the image and the channels, for a quick check.
#include <cstdio>

#include "network.hpp"

namespace {

using example::check;
using example::Network;
using Tensor = Network::Tensor;

Tensor conv(Network& net, const Tensor& x, int out, int kernel, const std::string& act) {
  using std::to_string;
  return net.layer("conv out=" + to_string(out) + " kernel=" + to_string(kernel) +
                       " pad=" + to_string(kernel / 2) + " act=" + act,
                   {x});
}

Tensor halve(Network& net, const Tensor& x) { return net.layer("pool kernel=2 stride=2", {x}); }

void espcn(Network& net, bool is_small) {
  Tensor x = net.input({1, 3, is_small ? 18 : 360, is_small ? 32 : 640});
  x = conv(net, x, 64, 5, "relu");
  x = conv(net, x, 32, 3, "relu");
  x = conv(net, x, 27, 3, "none");
  net.layer("depth_to_space block=3 mode=crd", {x});
}

void unet(Network& net, bool is_small) {
  const int side = is_small ? 32 : 256;
  const auto twice = [&](const Tensor& x, int out) {
    return conv(net, conv(net, x, out, 3, "relu"), out, 3, "relu");
  };
  int width = is_small ? 4 : 64;
  Tensor x = twice(net.input({1, 3, side, side}), width);
  std::vector<Tensor> skips;
  while (skips.size() < 4) {
    skips.push_back(x);
    x = twice(halve(net, x), width *= 2);
  }
  for (; !skips.empty(); skips.pop_back()) {
    width /= 2;
    x = net.layer("deconv kernel=2 stride=2 out=" + std::to_string(width), {x});
    x = twice(net.layer("concat axis=1", {skips.back(), x}), width);
  }
  conv(net, x, 2, 1, "none");
}

void yolov2(Network& net, bool is_small) {
  const int side = is_small ? 64 : 416;
  const auto leaky = [&](const Tensor& x, int out, int kernel) {
    return conv(net, x, is_small ? out / 8 : out, kernel, "leaky_relu");
  };
  const auto stage = [&](Tensor x, int out, int squeezes) {
    x = leaky(halve(net, x), out, 3);
    for (int i = 0; i < squeezes; ++i) x = leaky(leaky(x, out / 2, 1), out, 3);
    return x;
  };
  const Tensor stem = stage(leaky(net.input({1, 3, side, side}), 32, 3), 64, 0);
  const Tensor fine = stage(stage(stage(stem, 128, 1), 256, 1), 512, 2);
  const Tensor coarse = leaky(leaky(stage(fine, 1024, 2), 1024, 3), 1024, 3);
  const Tensor passed = net.layer("reorg stride=2 mode=darknet", {leaky(fine, 64, 1)});
  conv(net, leaky(net.layer("concat axis=1", {passed, coarse}), 1024, 3), 425, 1, "none");
}

}  // namespace

int main(int argc, char** argv) {
  const example::Arguments arguments = example::parse_arguments(argc, argv);
  const std::map<std::string, void (*)(Network&, bool)> builders{
      {"espcn", espcn}, {"unet", unet}, {"yolov2", yolov2}};
  const std::vector<std::string>& words = arguments.rest;
  const bool is_small = words.size() == 2 && words[1] == "small";
  if (words.size() != (is_small ? 2 : 1) || !builders.contains(words[0])) {
    check({hone::Code::bad_input, "name espcn, unet or yolov2, and then `small` if you like"});
  }
  const auto build = [&](hone::Backend backend, hone::Layout layout,
                         const hone::Database& database) {
    Network net(check(hone::Device::open(
                    backend, {.database = database, .program_cache = arguments.program_cache})),
                layout);
    builders.at(words[0])(net, is_small);
    return net;
  };

  Network tuned = build(arguments.backend, arguments.layout, arguments.database);
  const double start = example::seconds_now();
  tuned.run(1);
  const double first_run = example::seconds_now() - start;

  // The other layout on the CPU shares the fewest kernels.
  using enum hone::Layout;
  const std::vector<float> expected =
      build(hone::Backend::cpu, arguments.layout == nchw ? nhwc : nchw, {}).output();
  Network untuned = build(arguments.backend, arguments.layout, {});
  example::check_agreement(tuned.output(), expected);
  example::check_agreement(untuned.output(), expected);

  const std::vector<double> seconds = example::time_in_turn(
      {[&](int runs) { untuned.run(runs); }, [&](int runs) { tuned.run(runs); }});
  std::printf(
      "%s agrees with the CPU. Prepared in %.0f ms; first run %.0f ms; untuned %.3f ms; "
      "tuned %.3f ms. Layers:",
      words[0].c_str(), tuned.preparing_seconds() * 1e3, first_run * 1e3, seconds[0] * 1e3,
      seconds[1] * 1e3);
  for (const auto& [source, count] : tuned.sources()) std::printf(" %d %s", count, source.c_str());
  std::printf("\n");
  return 0;
}
