// Threads for kernels that run for microseconds, on cores that an app shares.
//
// The caller always takes part, and never waits for a worker that has not started, so a core that
// is busy with something else costs its share and no more. Workers spin briefly between jobs, so
// back-to-back calls pay for no wake-up.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace hone::internal::cpu {

// An app's own pool can stand in for hone's.
class Executor {
 public:
  using Task = void (*)(void* context, int slot);

  virtual ~Executor() = default;

  // Calls `task` with slot 0, and with as many of the other slots below `threads` as can start
  // soon, each at most once. Returns when all those calls have. Any one call would do all the work.
  virtual void run(int threads, Task task, void* context) = 0;
};

class ThreadPool final : public Executor {
 public:
  // With `cores`, the workers stay on those, and a caller on another core moves there for the job.
  ThreadPool(int threads, std::vector<int> cores);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() override;

  // While one thread's job holds the workers, another's runs on its caller alone.
  void run(int threads, Task task, void* context) override;

 private:
  // Each worker has a mailbox on its own cache line, so a job disturbs only those that it needs.
  struct alignas(64) Worker {
    enum State : std::uint32_t { idle, asleep, offered, working, stopped };
    std::atomic<std::uint32_t> state{idle};
    std::atomic<int> core{-1};
    std::thread thread;
  };

  void serve(int slot);

  std::vector<int> cores_;
  std::vector<Worker> workers_;
  alignas(64) std::atomic<bool> in_use_{false};
  std::atomic<int> caller_core_{-1};
  Task task_ = nullptr;
  void* context_ = nullptr;
};

}  // namespace hone::internal::cpu
