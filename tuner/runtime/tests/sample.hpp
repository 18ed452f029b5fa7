// The frozen package of format 1, which holds results/tests/sample.onnx at seq=3 and seq=5, with
// choices for a CPU and a GLES device. It is never made again.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "tuner/runtime/tests/api_helpers.hpp"

namespace hone {

inline const std::string kSamplePackage = HONE_SOURCE_DIR "/results/tests/package-1.hone";
inline constexpr const char* kBest = "best='$(x)'; --";

// Buffers for one run of the sample, with their inputs written.
struct SampleRun {
  Buffer image;
  Buffer tokens;
  Buffer scores;
  Buffer best;

  SampleRun(Device& device, const Network& network)
      : image(must(device.allocate(network.inputs()[0].bytes))),
        tokens(must(device.allocate(network.inputs()[1].bytes))),
        scores(buffer_of(device, Floats(5, NAN))),
        best(buffer_of(device, Floats(2, NAN))) {
    Floats pixels(108);
    for (int i = 0; float& pixel : pixels) pixel = static_cast<float>(i++ * 5 % 13 - 6) / 4;
    require_ok(image.write(bytes_of(pixels)));
    const std::array<std::int64_t, 5> ids{0, 4, 8, 1, 5};
    require_ok(tokens.write(std::as_bytes(std::span(ids)).first(tokens.bytes())));
  }

  Status on(Session& session) const { return session.run({image, tokens}, {scores, best}); }

  // Against what ONNX Runtime gave. Any thread may ask.
  bool is_right() const {
    const Floats expected = tokens.bytes() == 3 * sizeof(std::int64_t)
                                ? Floats{0.911687F, 0.461033F, 0.304032F, 0.150674F, 0.643380F}
                                : Floats{0.507329F, 0.545943F, 0.228009F, 0.295649F, 0.503330F};
    Floats got(5);
    std::int64_t index = -1;
    return scores.read(std::as_writable_bytes(std::span(got))) &&
           best.read(std::as_writable_bytes(std::span(&index, 1))) &&
           index == std::ranges::max_element(expected) - expected.begin() &&
           std::ranges::equal(got, expected,
                              [](float a, float b) { return std::abs(a - b) < 1e-4; });
  }
};

}  // namespace hone
