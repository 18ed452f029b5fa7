// The handles of the C interface, and how its calls turn errors and exceptions into statuses.
#pragma once

#include <array>
#include <cstdio>
#include <exception>

#include "hone/hone.h"
#include "hone/hone.hpp"
#include "kernels/core/error.hpp"

struct hone_problem {
  hone::Problem value;
};
struct hone_options {
  hone::DeviceOptions value;
  std::vector<std::string> warnings;
};
struct hone_device {
  hone::Device value;
};
struct hone_buffer {
  hone::Buffer value;
};
struct hone_operator {
  hone::Operator value;
  std::vector<hone::View> inputs;  // Here so that a run allocates nothing.
};

namespace hone::internal::c_api {

using hone::Result;
using hone::Status;
using internal::bad_input;

// Like errno. It is of a fixed size so that it can also tell of a lack of memory.
inline thread_local std::array<char, 1024> last_message;

inline hone_status fail(hone::Code code, const char* message) {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  if (code == hone::Code::bad_input) return HONE_BAD_INPUT;
  return code == hone::Code::unavailable ? HONE_UNAVAILABLE : HONE_FAILURE;
}

template <typename Body>
hone_status guard(bool has_arguments, Body body) noexcept {
  if (!has_arguments) return fail(hone::Code::bad_input, "an argument that is needed is null");
  try {
    const Status status = body();
    return status.ok() ? HONE_OK : fail(status.code(), status.message().c_str());
  } catch (const std::exception& error) {
    return fail(hone::Code::failure, error.what());
  } catch (...) {
    return fail(hone::Code::failure, "an unknown exception was thrown");
  }
}

template <typename Handle, typename Make>
hone_status create(Handle** result, bool has_arguments, Make make) {
  if (result != nullptr) *result = nullptr;
  return guard(has_arguments && result != nullptr, [&]() -> Status {
    HONE_ASSIGN(auto value, make());
    *result = new Handle{std::move(value)};
    return {};
  });
}

inline bool is_range(const void* start, size_t count) { return start != nullptr || count == 0; }

inline std::span<const std::byte> span_of(const void* bytes, size_t size) {
  return {static_cast<const std::byte*>(bytes), size};
}

inline hone::View view_of(hone_view view) {
  return view.buffer != nullptr ? hone::View(view.buffer->value, view.offset) : hone::View();
}

}  // namespace hone::internal::c_api
