// Threads for kernels that run for microseconds, on cores that an app shares.
//
// The caller always takes part, and never waits for a worker that has not started, so a core that
// is busy with something else costs its share and no more. Workers spin briefly between jobs, so
// back-to-back calls pay for no wake-up.
#pragma once

#include <atomic>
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

  // Of the core that a slot runs on, in any unit.
  virtual double speed_of(int /*slot*/) const { return 1; }
};

class ThreadPool final : public Executor {
 public:
  // The cores of one kind, which a slot keeps to.
  struct Seat {
    std::vector<int> cores;
    double speed = 1;
  };

  // With `cores`, the workers stay on those, and a caller on another core moves there for the job.
  // Where they are unlike, there is a seat for each, fastest first. The caller's is the first.
  ThreadPool(int threads, std::vector<int> cores, std::vector<Seat> seats = {});
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() override;

  // Starts the workers, unless this process has them. `run` does so too, as it must after a fork.
  void start() { crew(); }

  // While one thread's job holds the workers, another's runs on its caller alone.
  void run(int threads, Task task, void* context) override;
  double speed_of(int slot) const override {
    return seats_.empty() ? 1 : seats_[slot % seats_.size()].speed;
  }

  // While one lives, the workers that a job of `threads` takes are awake, and no worker goes to
  // sleep.
  class Awake {
   public:
    Awake(ThreadPool& pool, int threads);
    Awake(const Awake&) = delete;
    Awake& operator=(const Awake&) = delete;
    ~Awake();

   private:
    std::atomic<int>& count_;
  };

 private:
  class Crew;

  Crew& crew();

  int threads_;
  std::vector<int> cores_;
  std::vector<Seat> seats_;
  std::atomic<Crew*> crew_{nullptr};  // Owned. A lock could be held for good in a forked child.
};

}  // namespace hone::internal::cpu
