#include "kernels/backends/gpu/source.hpp"

#include "kernels/core/text.hpp"

namespace hone::internal::gpu {
namespace {

void append_file(std::string& text, std::string_view path) {
  constexpr std::string_view kInclude = "#include \"";
  for (const std::string_view line : split(embedded_file(path), '\n')) {
    if (line.starts_with(kInclude)) {
      append_file(text, line.substr(kInclude.size(), line.rfind('"') - kInclude.size()));
    } else if (const std::string_view code = line.substr(0, line.find("//")); !code.empty()) {
      text.append(code).push_back('\n');
    }
  }
}

}  // namespace

std::string program_text(Backend backend, std::string_view path, std::string_view definitions) {
  const bool is_gles = backend == Backend::gles;
  std::string text = is_gles ? "#version 310 es\n" : "";
  text += definitions;
  append_file(
      text, is_gles ? "kernels/backends/gles/prelude.glsl" : "kernels/backends/opencl/prelude.cl");
  append_file(text, path);
  return text;
}

}  // namespace hone::internal::gpu
