#include "kernels/core/float_mode.hpp"

namespace hone::internal {
namespace {

// The clobbers keep a kernel's loads and stores, and so its arithmetic, inside the mode.
#if defined(__x86_64__)

constexpr std::uint64_t kOwnMode = 0x9fc0;      // Flush to zero, every mask, denormals are zero.
constexpr std::uint64_t kRaisedFlags = 0x003f;  // They share the register, but are no mode.

std::uint64_t read_mode() {
  std::uint32_t word = 0;
  asm volatile("stmxcsr %0" : "=m"(word) : : "memory");
  return word;
}

void write_mode(std::uint64_t mode) {
  const auto word = static_cast<std::uint32_t>(mode);
  asm volatile("ldmxcsr %0" : : "m"(word) : "memory");
}

#elif defined(__aarch64__)

constexpr std::uint64_t kOwnMode = 1 << 24;  // Flush to zero, which covers operands too.
constexpr std::uint64_t kRaisedFlags = 0;

std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode) : : "memory");
  return mode;
}

void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

#endif

bool is_own_mode(std::uint64_t mode) { return (mode & ~kRaisedFlags) == kOwnMode; }

}  // namespace

FloatMode::FloatMode() : callers_(read_mode()) {
  if (!is_own_mode(callers_)) write_mode(kOwnMode | (callers_ & kRaisedFlags));
}

FloatMode::~FloatMode() {
  if (!is_own_mode(callers_)) write_mode(callers_);
}

}  // namespace hone::internal
