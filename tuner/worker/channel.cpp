#include "tuner/worker/channel.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "kernels/core/child_process.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

constexpr char kFieldEnd = '\0';
constexpr char kMessageEnd = '\x1e';

}  // namespace

std::string Message::text(const std::string& name) const {
  const auto found = fields_.find(name);
  return found != fields_.end() ? found->second : "";
}

std::vector<std::string> Message::texts(const std::string& name) const {
  std::vector<std::string> values;
  for (auto [field, end] = fields_.equal_range(name); field != end; ++field) {
    values.push_back(field->second);
  }
  return values;
}

std::vector<double> Message::numbers(const std::string& name) const {
  std::vector<double> values;
  for (const std::string& each : texts(name)) values.push_back(std::strtod(each.c_str(), nullptr));
  return values;
}

void Channel::send(const Message& message) const {
  std::string bytes;
  for (const auto& [name, value] : message.fields_) {
    std::string field = fmt::format("{}={}", name, value);
    std::ranges::replace_if(field, [](char c) { return c == kFieldEnd || c == kMessageEnd; }, ' ');
    bytes += field + kFieldEnd;
  }
  send_all(socket_, bytes + kMessageEnd);
}

// Each side waits for a reply before it sends again, so no bytes follow a message's end.
std::optional<Message> Channel::receive(double seconds) {
  pollfd watched{socket_, POLLIN, 0};
  int wait = static_cast<int>(std::ceil(std::max(seconds, 0.0) * 1000));
  for (; !received_.ends_with(kMessageEnd); wait = 0) {
    if (is_closed_ || poll(&watched, 1, wait) <= 0) return std::nullopt;
    std::array<char, 4096> piece{};
    const ssize_t count = read(socket_, piece.data(), piece.size());
    is_closed_ = count == 0 || (count < 0 && errno != EINTR);
    received_.append(piece.data(), std::max<ssize_t>(count, 0));
  }
  received_.pop_back();
  Message message;
  for (const std::string_view field : split(received_, kFieldEnd)) {
    const std::size_t sign = field.find('=');
    if (sign != field.npos) message.fields_.emplace(field.substr(0, sign), field.substr(sign + 1));
  }
  received_.clear();
  return message;
}

}  // namespace hone::internal
