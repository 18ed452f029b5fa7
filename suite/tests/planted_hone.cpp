// All of hone, with a fault in the CPU variants of one operator. PLANT is "gemm crash", "gemm
// wrong", "gemm tire" for an error after many runs, or "gemm 15" for that many percent slower.
// Any further text, as in "conv wrong threads=2", leaves sound all that has it in neither its
// problem nor its config.
#include <csignal>
#include <cstdlib>

#include "kernels/core/text.hpp"
#include "suite/commands/commands.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

class PlantedKernel final : public Kernel {
 public:
  PlantedKernel(std::unique_ptr<Kernel> sound, std::string fault)
      : sound_(std::move(sound)),
        fault_(std::move(fault)),
        share_(std::atof(fault_.c_str()) / 100) {}

  Status run(const Arguments& arguments) override {
    if (fault_ == "crash") std::raise(SIGSEGV);
    if (fault_ == "wrong") return {};
    if (fault_ == "tire" && ++runs_ > 300'000) return failure("tired");
    const double start = monotonic_seconds();
    Status status = sound_->run(arguments);
    const double end = start + (monotonic_seconds() - start) * (1 + share_);
    while (monotonic_seconds() < end) {
    }
    return status;
  }

 private:
  std::unique_ptr<Kernel> sound_;
  std::string fault_;
  double share_;
  Index runs_ = 0;
};

Catalog planted_variants() {
  const char* plant = std::getenv("PLANT");
  const std::vector<std::string_view> words = split(plant != nullptr ? plant : "", ' ');
  Catalog catalog = builtin_variants();
  for (Variant& variant : catalog) {
    if (words.size() < 2 || variant.folder != words[0] || variant.backend != Backend::cpu) continue;
    variant.source_hash = "planted";
    variant.algorithm.prepare = [sound = variant.algorithm.prepare, fault = std::string(words[1]),
                                 mark = std::string(words.size() > 2 ? words[2].data() : "")](
                                    const Problem& problem, const Config& config,
                                    auto&... arguments) -> KernelResult {
      HONE_ASSIGN(std::unique_ptr<Kernel> kernel, sound(problem, config, arguments...));
      if ((problem.key() + " " + config.text()).find(mark) == std::string::npos) return kernel;
      return {std::make_unique<PlantedKernel>(std::move(kernel), fault)};
    };
  }
  return catalog;
}

}  // namespace
}  // namespace hone::internal

int main(int argc, char** argv) {
  return hone::internal::run_hone(hone::internal::planted_variants(), argc, argv);
}
