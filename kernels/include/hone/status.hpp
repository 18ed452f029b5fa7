// Errors are values. A call that can fail returns a Status, or a Result that holds either its value
// or a Status. A message names the thing, the value and the mend, and is fit to show to a person.
#pragma once

#include <optional>
#include <string>
#include <utility>

namespace hone {

// The numbers are the exit statuses of the `hone` command.
enum class Code {
  ok = 0,
  failure = 1,
  bad_input = 2,
  regression = 3,
  wrong_output = 4,
  unavailable = 5,
};

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Code code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == Code::ok; }
  explicit operator bool() const { return ok(); }
  Code code() const { return code_; }
  const std::string& message() const { return message_; }

  // The same error, as "place: message". Success stays as it is.
  Status at(const std::string& place) const {
    return ok() ? *this : Status(code_, place + ": " + message_);
  }

 private:
  Code code_ = Code::ok;
  std::string message_;
};

template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status error) : status_(std::move(error)) {}

  bool ok() const { return value_.has_value(); }
  explicit operator bool() const { return ok(); }
  const Status& status() const { return status_; }

  // These need ok().
  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T operator*() && { return std::move(*value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace hone
