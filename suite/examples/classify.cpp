// Classifies a picture: hone-example-classify APP.hone PICTURE [LABELS] [--backend NAME] [--db
// FILE]
//
// The network takes 1 x 3 x H x W floats, prepared as for torchvision's ImageNet models, and gives
// a score for each class. LABELS has a line for each.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numeric>

#include "app.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_ONLY_PNM
#ifdef __clang_analyzer__
#undef STB_IMAGE_IMPLEMENTATION
#endif
#include <stb/stb_image.h>

namespace {

using example::check;

constexpr std::array kMeans{0.485, 0.456, 0.406};
constexpr std::array kDeviations{0.229, 0.224, 0.225};
constexpr double kCrop = 0.875;  // Of the shorter side.

// Of the pixels along one axis, those that an output covers and how much each counts. The filter is
// a triangle, as wide as the reduction.
using Taps = std::vector<std::pair<int, double>>;

Taps taps_of(int position, int outputs, int pixels, double step) {
  const double centre = pixels / 2.0 + (position + 0.5 - outputs / 2.0) * step - 0.5;
  const double reach = std::max(step, 1.0);
  Taps taps;
  for (int i = static_cast<int>(std::ceil(centre - reach)); i < centre + reach; ++i) {
    taps.emplace_back(std::clamp(i, 0, pixels - 1), 1 - std::abs(i - centre) / reach);
  }
  return taps;
}

// The middle of the picture, resized and normalised, plane by plane.
std::vector<float> read_picture(const std::string& path, int height, int width) {
  int columns = 0;
  int rows = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &columns, &rows, nullptr, 3), stbi_image_free);
  if (pixels == nullptr || rows < 1 || columns < 1) {
    check({hone::Code::bad_input, path + ": it can't be read as a JPEG, PNG or PPM picture"});
  }
  const double step = kCrop * std::min(1.0 * rows / height, 1.0 * columns / width);
  std::vector<float> planes;
  for (int channel = 0; channel < 3; ++channel) {
    for (int place = 0; place < height * width; ++place) {
      const Taps across = taps_of(place % width, width, columns, step);
      double sum = 0;
      double weights = 0;
      for (const auto& [y, down] : taps_of(place / width, height, rows, step)) {
        for (const auto& [x, weight] : across) {
          sum += down * weight * pixels.get()[(y * columns + x) * 3 + channel];
          weights += down * weight;
        }
      }
      planes.push_back(
          static_cast<float>((sum / weights / 255 - kMeans[channel]) / kDeviations[channel]));
    }
  }
  return planes;
}

std::vector<std::string> read_labels(const std::string& path) {
  std::ifstream file(path);
  if (!file) check({hone::Code::bad_input, path + ": it can't be read"});
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) labels.push_back(line);
  return labels;
}

// Scores that are not yet probabilities go through a softmax.
void print_best(std::vector<float> scores, const std::vector<std::string>& labels) {
  const auto total = [&] { return std::reduce(scores.begin(), scores.end(), 0.0); };
  const auto [lowest, highest] = std::ranges::minmax(scores);
  if (lowest < 0 || std::abs(total() - 1) > 1e-3) {
    for (float& score : scores) score = std::exp(score - highest);
  }
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return scores[i]; });
  order.resize(std::min<std::size_t>(order.size(), 5));
  for (const std::size_t i : order) {
    std::printf("%5.1f%%  %4zu  %s\n", 100 * scores[i] / total(), i,
                i < labels.size() ? labels[i].c_str() : "");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const example::Arguments arguments = example::parse_arguments(argc, argv);
  const std::vector<std::string>& paths = arguments.rest;
  if (paths.size() != 2 && paths.size() != 3) {
    check({hone::Code::bad_input, "usage: hone-example-classify APP.hone PICTURE [LABELS]"});
  }
  const hone::Network network = check(hone::Network::open(paths[0]));
  const auto is_one_of_floats = [](const std::vector<hone::Port>& ports) {
    return ports.size() == 1 && ports[0].dtype == hone::DataType::f32;
  };
  const bool is_classifier =
      is_one_of_floats(network.inputs()) && is_one_of_floats(network.outputs());
  const hone::Shape shape = is_classifier ? network.inputs()[0].shape : hone::Shape{};
  if (shape.size() != 4 || shape[0] != 1 || shape[1] != 3) {
    check({hone::Code::bad_input, "the network must take 1x3xHxW floats and give one array"});
  }
  const std::vector<float> picture =
      read_picture(paths[1], static_cast<int>(shape[2]), static_cast<int>(shape[3]));
  const auto labels = paths.size() == 3 ? read_labels(paths[2]) : std::vector<std::string>{};

  hone::Device device =
      check(hone::Device::open(arguments.backend, {.database = arguments.database,
                                                   .program_cache = arguments.program_cache}));
  hone::Session session = check(device.prepare(network));
  hone::Buffer input = check(device.allocate(network.inputs()[0].bytes));
  const hone::Buffer output = check(device.allocate(network.outputs()[0].bytes));
  std::vector<float> scores(output.bytes() / sizeof(float));
  check(input.write(std::as_bytes(std::span(picture))));
  check(session.run({input}, {output}));
  check(output.read(std::as_writable_bytes(std::span(scores))));
  print_best(std::move(scores), labels);
}
