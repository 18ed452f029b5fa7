#include "kernels/core/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>

namespace hone::internal {

Status write_file_atomically(const std::string& path, std::string_view bytes) {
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

}  // namespace hone::internal
