// ONNX Runtime's C API. Within the provider an error is thrown as the importer's Refusal, and each
// function that ONNX Runtime calls turns it into a status with answer().
#pragma once

#include <onnxruntime_c_api.h>

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "kernels/onnx/numbers.hpp"
#include "kernels/onnx/refusal.hpp"

namespace hone::internal::provider {

using importer::or_refuse, importer::refuse, importer::Type;

inline const OrtApi* ort = nullptr;  // Set when the library is registered.

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

inline void check(OrtStatus* status) {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned(status, ort->ReleaseStatus);
  throw importer::Refusal(failure("{}", ort->GetErrorMessage(status)));
}

inline void check(const Status& status) {
  if (!status) throw importer::Refusal(status);
}

// What a function gives through its last parameter.
template <typename T, typename Function, typename... Args>
T ask(Function function, Args... args) {
  T value{};
  check(function(args..., &value));
  return value;
}

// What a pair of functions gives: one the count, and one the items.
template <typename T, typename Count, typename Fill, typename Owner>
std::vector<T> ask_all(Count count, Fill fill, Owner owner) {
  std::vector<T> items(ask<std::size_t>(count, owner));
  if (!items.empty()) check(fill(owner, items.data(), items.size()));
  return items;
}

template <typename Work>
OrtStatus* answer(const Work& work) noexcept {
  const Status status = importer::guarded([&] { return work(), true; }).status();
  if (status) return nullptr;
  return ort->CreateStatus(status.code() == Code::bad_input ? ORT_INVALID_ARGUMENT : ORT_EP_FAIL,
                           status.at("hone").message().c_str());
}

// A session's log.
struct Log {
  const OrtLogger* logger = nullptr;

  void info(const std::string& text) const { write(ORT_LOGGING_LEVEL_INFO, text); }
  void warning(const std::string& text) const { write(ORT_LOGGING_LEVEL_WARNING, text); }

 private:
  void write(OrtLoggingLevel level, const std::string& text) const {
    check(ort->Logger_LogMessage(logger, level, text.c_str(), "hone", 0, "provider"));
  }
};

// It owns nothing. ONNX Runtime numbers types as ONNX does.
struct TensorView {
  Type type = Type::unknown;
  Shape shape;
  std::span<const std::byte> bytes;  // Empty unless its elements are numbers.

  static TensorView of(const OrtValue* value) {
    const Owned<OrtTensorTypeAndShapeInfo> info(
        ask<OrtTensorTypeAndShapeInfo*>(ort->GetTensorTypeAndShape, value),
        ort->ReleaseTensorTypeAndShapeInfo);
    TensorView view{
        static_cast<Type>(ask<ONNXTensorElementDataType>(ort->GetTensorElementType, info.get())),
        ask_all<Index>(ort->GetDimensionsCount, ort->GetDimensions, info.get())};
    const std::size_t size = element_count(view.shape) * stored_bytes(view.type);
    if (size == 0) return view;
    view.bytes = {static_cast<const std::byte*>(ask<const void*>(ort->GetTensorData, value)), size};
    return view;
  }

  // hone computes int64 in i32. Within this bound, sums have room too.
  bool has_large_integers() const {
    constexpr Index kLargest = Index{1} << 24;
    for (std::size_t at = 0; type == Type::i64 && at < bytes.size(); at += sizeof(Index)) {
      Index value = 0;
      std::memcpy(&value, &bytes[at], sizeof(value));
      if (value > kLargest || value < -kLargest) return true;
    }
    return false;
  }
};

inline void* output_memory(OrtKernelContext* context, std::size_t place, const Shape& shape) {
  return ask<void*>(ort->GetTensorMutableData, ask<OrtValue*>(ort->KernelContext_GetOutput, context,
                                                              place, shape.data(), shape.size()));
}

}  // namespace hone::internal::provider
