#include "suite/cli/progress_bar.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "reports/output.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {

ProgressBar::ProgressBar()
    : is_terminal_(isatty(STDERR_FILENO) != 0), shown_at_(is_terminal_ ? 0 : monotonic_seconds()) {}

void ProgressBar::show(double share, const std::string& what) {
  constexpr int kWidth = 24;
  share = std::clamp(share, 0.0, 1.0);
  const auto quarter = static_cast<int>(4 * share);
  if (monotonic_seconds() - shown_at_ < (is_terminal_ ? 0.2 : 10)) return;
  if (!is_terminal_ && std::exchange(logged_quarter_, quarter) == quarter) return;
  shown_at_ = monotonic_seconds();
  const std::string line =
      fmt::format("[{:<{}}] {:3.0f}% {}", std::string(static_cast<int>(kWidth * share), '#'),
                  kWidth, 100 * share, what);
  if (!is_terminal_) return note(line);
  std::fputs(("\r\033[K" + line).c_str(), stderr);
  is_shown_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(is_shown_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace hone::internal
