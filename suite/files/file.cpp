#include "suite/files/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace hone::internal {
namespace {

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

bool write_parts(std::FILE* file, const std::vector<std::string_view>& parts) {
  for (const std::string_view part : parts) {
    if (std::fwrite(part.data(), 1, part.size(), file) != part.size()) return false;
  }
  return std::fflush(file) == 0;
}

}  // namespace

bool is_regular_file(const std::string& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode);
}

Result<std::string> read_file(const std::string& path, Index max_bytes, std::string_view kind) {
  const auto too_large = [&] {
    return bad_input("{}: it is past the limit of {} MiB for {}", path,
                     divide_up(max_bytes, 1 << 20), kind);
  };
  const File file(std::fopen(path.c_str(), "rb"));
  struct stat facts{};
  if (file == nullptr || fstat(fileno(file.get()), &facts) != 0) {
    return bad_input("{}: {}", path, std::strerror(errno));
  }
  if (facts.st_size > max_bytes) return too_large();
  std::string bytes;
  bytes.reserve(facts.st_size);
  std::array<char, 1 << 16> piece{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(piece.data(), 1, piece.size(), file.get());
    if (std::ferror(file.get()) != 0) return bad_input("{}: {}", path, std::strerror(errno));
    bytes.append(piece.data(), count);
    if (std::ssize(bytes) > max_bytes) return too_large();
  }
  return bytes;
}

Status write_file(const std::string& path, const std::vector<std::string_view>& parts) {
  struct stat facts{};
  const bool exists = stat(path.c_str(), &facts) == 0;
  const bool is_stream = exists && !S_ISREG(facts.st_mode);
  // A symbolic link stays, and the file that it names is replaced.
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr),
                                                         std::free);
  const std::string target = real != nullptr ? real.get() : path;
  const std::string written = is_stream ? path : fmt::format("{}.{}.tmp", target, getpid());
  const File file(std::fopen(written.c_str(), is_stream ? "wb" : "wbx"));
  if (file == nullptr) return bad_input("{}: can't write it: {}", path, std::strerror(errno));
  if (exists && !is_stream) fchmod(fileno(file.get()), facts.st_mode & 0777);
  if (write_parts(file.get(), parts) &&
      (is_stream ||
       (fsync(fileno(file.get())) == 0 && std::rename(written.c_str(), target.c_str()) == 0))) {
    return {};
  }
  Status status = failure("{}: can't write it: {}", path, std::strerror(errno));
  if (!is_stream) std::remove(written.c_str());
  return status;
}

}  // namespace hone::internal
