#include "tuner/worker/machine_state.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "kernels/backends/cpu/memory.hpp"

namespace hone::internal {
namespace {

// A driver's compiler writes files of up to about this size.
constexpr Index kCompilerFileBytes = Index{16} << 20;

std::string variable_or(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

template <auto kResource>
bool is_limited_below(Index bytes) {
  rlimit limit{};
  return getrlimit(kResource, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes);
}

bool is_nearly_full(const std::string& folder) {
  struct statvfs disk{};
  return statvfs(folder.c_str(), &disk) == 0 &&
         (static_cast<Index>(disk.f_bavail * disk.f_frsize) < kCompilerFileBytes ||
          (disk.f_files > 0 && disk.f_favail == 0));
}

}  // namespace

ProcessState ProcessState::of(pid_t id) {
  ProcessState state;
  std::string line;  // "ID (NAME) STATE ..."
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", id)), line);
  const std::size_t open = line.find('(');
  const std::size_t close = line.rfind(") ");
  if (close == std::string::npos) return state;
  state.name = line.substr(open + 1, close - open - 1);
  state.is_stopped = line[close + 2] == 'T' || line[close + 2] == 't';
  double running = 0;
  double queued = 0;
  std::ifstream(fmt::format("/proc/{}/schedstat", id)) >> running >> queued;
  state.queued_seconds = queued * 1e-9;
  return state;
}

// An overlay file system lists another device number than fstat() gives, so the inode must do.
pid_t lock_holder(int descriptor) {
  struct stat file{};
  if (fstat(descriptor, &file) != 0) return 0;
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line);) {
    pid_t id = 0;
    unsigned long long inode = 0;
    if (std::sscanf(line.c_str(), "%*d: FLOCK %*s %*s %d %*x:%*x:%llu", &id, &inode) == 2 &&
        inode == file.st_ino) {
      return id;
    }
  }
  return 0;
}

std::optional<std::string> resource_shortage(Backend backend, const DeviceOptions& options) {
  if (is_limited_below<RLIMIT_AS>(cpu::host_memory()) ||
      is_limited_below<RLIMIT_DATA>(cpu::host_memory())) {
    return "ulimit restricts its memory";
  }
  if (backend == Backend::cpu) return std::nullopt;
  if (is_limited_below<RLIMIT_FSIZE>(kCompilerFileBytes)) return "ulimit restricts its files' size";
  const std::string caches = variable_or("XDG_CACHE_HOME", variable_or("HOME", "") + "/.cache");
  for (const std::string& folder :
       {temporary_directory(), caches, variable_or("POCL_CACHE_DIR", ""), options.program_cache}) {
    if (is_nearly_full(folder)) return fmt::format("the disk of {} is full", folder);
  }
  return std::nullopt;
}

std::string temporary_directory() { return variable_or("TMPDIR", "/tmp"); }

}  // namespace hone::internal
