#include "kernels/core/files.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>

namespace hone::internal {
namespace {

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

File open_stream(const std::string& path, const char* mode) {
  // NOLINTNEXTLINE(clang-analyzer-unix.Stream): File closes it
  return File(std::fopen(path.c_str(), mode));
}

}  // namespace

bool is_regular_file(const std::string& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode);
}

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

Result<std::string> read_file(const std::string& path, Index max_bytes, std::string_view kind) {
  const auto too_large = [&] {
    return bad_input("{}: it is past the limit of {} MiB for {}", path,
                     divide_up(max_bytes, 1 << 20), kind);
  };
  const File file = open_stream(path, "rb");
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

Status write_file_atomically(const std::string& path, std::string_view bytes) {
  // Writing past this limit raises a signal, which would end an app.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) {
    return failure(
        "{}: can't be written: its {} bytes are past the limit on file size (`ulimit -f`)", path,
        bytes.size());
  }
  const std::string temporary = fmt::format("{}.{:08x}.part", path, std::random_device{}());
  std::FILE* file = std::fopen(temporary.c_str(), "wbxe");
  if (file == nullptr) return bad_input("{}: can't be written: {}", path, std::strerror(errno));
  const bool is_whole = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                        std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  if (std::fclose(file) == 0 && is_whole && std::rename(temporary.c_str(), path.c_str()) == 0) {
    return {};
  }
  const int error = errno;
  std::remove(temporary.c_str());
  return {error == EISDIR ? Code::bad_input : Code::failure,
          fmt::format("{}: can't be written: {}", path, std::strerror(error))};
}

Status write_output(const std::string& path, std::string_view bytes) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return write_file_atomically(path, bytes);
  if (S_ISREG(facts.st_mode)) {
    std::array<char, PATH_MAX> real{};
    return write_file_atomically(realpath(path.c_str(), real.data()) ? real.data() : path, bytes);
  }
  const File file = open_stream(path, "wb");
  if (file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
      std::fflush(file.get()) == 0) {
    return {};
  }
  return {file == nullptr ? Code::bad_input : Code::failure,
          fmt::format("{}: can't be written: {}", path, std::strerror(errno))};
}

}  // namespace hone::internal
