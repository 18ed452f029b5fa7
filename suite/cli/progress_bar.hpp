// On standard error: one line that changes on a terminal, and in a log a line now and then.
#pragma once

#include <string>

namespace hone::internal {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(double share, const std::string& what);
  void clear();  // For other text.

 private:
  bool is_terminal_;
  bool is_shown_ = false;
  double shown_at_;
  int logged_quarter_ = 0;
};

}  // namespace hone::internal
