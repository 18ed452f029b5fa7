#include "suite/provider/settings.hpp"

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal::provider {
namespace {

int number_within(std::string_view name, std::string_view text, int least, int most) {
  const std::optional<Index> number = parse_integer(text);
  if (number && *number >= least && *number <= most) return static_cast<int>(*number);
  refuse("the option {} is a whole number from {} to {}, not {}", name, least, most, quote(text));
}

void set_option(Settings& settings, std::string_view name, std::string_view text) {
  if (name == "backend") {
    if (text != "cpu" && text != "opencl") {
      refuse("the option backend is cpu or opencl, not {}{}", quote(text),
             text == "gles" ? ": a GLES device belongs to one thread, and a session doesn't" : "");
    }
    settings.backend = or_refuse(parse_backend(text));
  } else if (name == "math") {
    if (text != "f32" && text != "f16")
      refuse("the option math is f32 or f16, not {}", quote(text));
    settings.math = or_refuse(parse_dtype(text));
  } else if (name == "db") {
    settings.db = text;
  } else if (name == "program_cache") {
    settings.program_cache = text;
  } else if (name == "device") {
    settings.device = number_within(name, text, 0, 1024);
  } else if (name == "threads") {
    settings.threads = number_within(name, text, 0, 1024);
  } else if (name == "sizes") {
    settings.sizes = number_within(name, text, 1, 1024);
  } else if (name == "small_parts") {
    settings.takes_small_parts = number_within(name, text, 0, 1) == 1;
  } else {
    refuse(
        "{} is not an option; they are backend, db, device, math, program_cache, sizes, "
        "small_parts and threads",
        quote(name));
  }
}

}  // namespace

Settings Settings::of(const OrtSessionOptions* options, const std::string& provider_name) {
  const std::string prefix = "ep." + lower_case(provider_name) + ".";
  const Owned<OrtKeyValuePairs> entries(
      ask<OrtKeyValuePairs*>(ort->GetSessionOptionsConfigEntries, options),
      ort->ReleaseKeyValuePairs);
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  std::size_t count = 0;
  ort->GetKeyValuePairs(entries.get(), &keys, &values, &count);
  Settings settings;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view key = keys[i];
    if (key.starts_with(prefix)) set_option(settings, key.substr(prefix.size()), values[i]);
  }
  return settings;
}

}  // namespace hone::internal::provider
