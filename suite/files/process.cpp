#include "suite/files/process.hpp"

#include <sys/wait.h>

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/io.hpp>
#include <boost/process/pipe.hpp>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

// Boost's own search would need its filesystem library.
std::string located(const std::string& program) {
  const char* path = std::getenv("PATH");
  if (program.find('/') != std::string::npos || path == nullptr) return program;
  for (const std::string_view folder : split(path, ':')) {
    std::string candidate = fmt::format("{}/{}", folder, program);
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return program;
}

}  // namespace

Result<int> Process::run() {
  namespace process = boost::process;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> source(std::fopen(input.c_str(), "rbe"),
                                                               std::fclose);
  if (source == nullptr) return failure("{}: can't be read", input);
  process::ipstream out;
  process::ipstream err;
  std::error_code error;
  process::child child(process::exe = located(command[0]),
                       process::args = std::vector(command.begin() + 1, command.end()),
                       (process::std_in < source.get()), (process::std_out > out),
                       (process::std_err > err), error);
  if (error) return bad_input("can't start {}: {}", command[0], error.message());
  std::thread listener([&] {
    for (std::string line; std::getline(err, line);) {
      if (line.ends_with('\r')) line.pop_back();
      if (!line.empty()) last_words = line;
      if (on_error_line) on_error_line(line);
    }
  });
  const Status status = read_output ? read_output(out) : Status{};
  if (status) {
    output.assign(std::istreambuf_iterator<char>(out), {});
    child.wait(error);
  } else {
    child.terminate(error);
  }
  listener.join();
  HONE_TRY(status);
  const int ending = child.native_exit_code();
  return WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
}

std::vector<std::string> own_command() {
  // A bundle may have started this through a loader or an emulator of its own.
  if (const char* launcher = std::getenv("HONE_LAUNCHER")) return {"sh", launcher};
  return {"/proc/self/exe"};  // It stays this program even if its file is replaced meanwhile.
}

}  // namespace hone::internal
