#include "suite/remote/relay.hpp"

#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "reports/output.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {

Status Relay::watch(Store& store) {
  if (!is_on_) return {};
  store_ = &store;
  // With the host gone, a command that lingered would only keep the device from its next one.
  std::thread([] {
    pollfd output{.fd = STDOUT_FILENO};
    while (poll(&output, 1, -1) < 1) {
    }
    std::_Exit(static_cast<int>(Code::unavailable));
  }).detach();
  return store.watch_changes();
}

Status Relay::send() {
  if (store_ == nullptr || !status_) return status_;
  HONE_ASSIGN(const std::string rows, store_->take_changes());
  print(fmt::format("{}rows {}\n{}", kFrameMark, rows.size(), rows));
  sent_at_ = monotonic_seconds();
  return flush_results();
}

void Relay::send_if_due() {
  if (monotonic_seconds() - sent_at_ >= 1) status_ = send();
}

}  // namespace hone::internal
