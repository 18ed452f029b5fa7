#include "suite/files/process.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <thread>

namespace hone::internal {

int PipeStream::underflow() {
  ssize_t count = 0;
  while ((count = ::read(pipe_, buffer_.data(), buffer_.size())) < 0 && errno == EINTR) continue;
  if (count <= 0) return std::char_traits<char>::eof();
  setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
  return std::char_traits<char>::to_int_type(buffer_[0]);
}

Result<int> Process::run() {
  HONE_ASSIGN(
      ChildProcess child,
      ChildProcess::start(
          {.command = command, .input = input, .connected = {STDOUT_FILENO, STDERR_FILENO}}));
  PipeStream out(child.connection(0));
  PipeStream err(child.connection(1));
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
  } else {
    child.kill();
  }
  listener.join();
  HONE_TRY(status);
  const ChildExit exit = child.wait();
  return exit.signal != 0 ? 128 + exit.signal : exit.status;
}

std::vector<std::string> own_command() {
  // A bundle may have started this through a loader or an emulator of its own.
  if (const char* launcher = std::getenv("HONE_LAUNCHER")) return {"sh", launcher};
  return {"/proc/self/exe"};  // It stays this program even if its file is replaced meanwhile.
}

}  // namespace hone::internal
