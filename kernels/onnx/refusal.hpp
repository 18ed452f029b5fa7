// Inside the importer an error is thrown, so that a rule can nest its steps as a formula does.
// None leaves the library: each way in, and each Loader, goes through guarded().
#pragma once

#include <exception>
#include <new>
#include <utility>

#include "kernels/core/error.hpp"

namespace hone::internal::importer {

struct Refusal : std::exception {
  explicit Refusal(Status why) : status(std::move(why)) {}
  Status status;
};

template <Code kCode>
struct Refuser {
  template <typename... Args>
  [[noreturn]] void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    throw Refusal(ErrorMaker<kCode>{}(format, std::forward<Args>(args)...));
  }
};

inline constexpr Refuser<Code::bad_input> refuse;  // The model is broken, or past a limit.
inline constexpr Refuser<Code::unavailable> skip;  // The node is valid, but hone can't run it.

template <typename T>
T or_refuse(Result<T> result) {
  if (!result) throw Refusal(result.status());
  return *std::move(result);
}

template <typename Work>
auto guarded(const Work& work) -> Result<decltype(work())> {
  try {
    return work();
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const std::bad_alloc&) {
    return failure("there is not enough memory for it");
  } catch (const std::exception& fault) {
    return failure("the importer failed on it: {}", fault.what());
  }
}

}  // namespace hone::internal::importer
