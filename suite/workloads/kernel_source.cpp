#include "suite/workloads/kernel_source.hpp"

#include <algorithm>
#include <set>

#include "kernels/core/files.hpp"
#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

constexpr Index kMaxSourceBytes = Index{4} << 20;

// What follows `#word` on a line.
std::optional<std::string_view> directive(std::string_view line, std::string_view word) {
  for (const std::string_view part : {std::string_view("#"), word}) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (!line.starts_with(part)) return std::nullopt;
    line.remove_prefix(part.size());
  }
  return line;
}

class SourceReader {
 public:
  explicit SourceReader(Backend backend) : is_shader_(backend == Backend::gles) {}

  Status add(const std::filesystem::path& path) {
    HONE_ASSIGN(const std::string own, read_text_file(path, "a kernel's source"));
    if (std::ssize(text_) > kMaxSourceBytes)
      return bad_input("{}: it includes too much", path.string());
    const std::filesystem::path whole = std::filesystem::weakly_canonical(path);
    if (!barred_.insert(whole).second) return {};
    bool is_once = false;
    mark(path, 1);
    for (Index number = 1; const std::string_view line : split(own, '\n')) {
      ++number;
      const std::vector<std::string_view> named =
          split(directive(line, "include").value_or(""), '"');
      if (named.size() >= 3 && is_regular_file(path.parent_path() / named[1])) {
        HONE_TRY(add(path.parent_path() / named[1]));
        mark(path, number);
        continue;
      }
      const bool says_once = directive(line, "pragma").value_or("").ends_with(" once");
      const bool is_version = is_shader_ && directive(line, "version");
      is_once = is_once || says_once;
      if (is_version) version_ = line.substr(line.find('#'));
      text_.append(says_once || is_version ? "" : line).push_back('\n');
    }
    if (!is_once) barred_.erase(whole);
    return {};
  }

  std::string text() const { return is_shader_ ? version_ + "\n" + text_ : text_; }

 private:
  // GLSL's takes no name.
  void mark(const std::filesystem::path& path, Index line) {
    std::string name = path.filename();
    std::ranges::replace_if(name, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
    text_ +=
        is_shader_ ? fmt::format("#line {}\n", line) : fmt::format("#line {} \"{}\"\n", line, name);
  }

  bool is_shader_;
  std::string version_ = "#version 310 es";
  std::string text_;
  std::set<std::filesystem::path> barred_;  // Being read, or to be read only once.
};

}  // namespace

std::optional<Backend> backend_of_source(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension());
  if (extension == ".c") return Backend::cpu;
  if (extension == ".cl") return Backend::opencl;
  if (extension == ".comp" || extension == ".glsl") return Backend::gles;
  return std::nullopt;
}

Result<std::string> read_text_file(const std::string& path, std::string_view kind) {
  HONE_ASSIGN(std::string text, read_file(path, kMaxSourceBytes, kind));
  if (text.find('\0') != std::string::npos) {
    return bad_input("{}: it is UTF-16, or no text at all; save it as UTF-8", path);
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\n') != std::string::npos) std::erase(text, '\r');
  std::ranges::replace(text, '\r', '\n');
  return text;
}

Result<std::string> read_source(const std::filesystem::path& path, Backend backend) {
  SourceReader reader(backend);
  HONE_TRY(reader.add(path));
  return reader.text();
}

}  // namespace hone::internal
