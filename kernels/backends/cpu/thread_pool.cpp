#include "kernels/backends/cpu/thread_pool.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <thread>

#include "kernels/core/float_mode.hpp"
#include "kernels/core/fork.hpp"

namespace hone::internal::cpu {
namespace {

using Clock = std::chrono::steady_clock;

// Long enough to bridge an app's work between two layers, and short enough to cost no battery.
constexpr auto kWorkerSpin = std::chrono::microseconds(200);

// A worker that takes longer than this over its last piece has probably lost its core.
constexpr auto kCallerSpin = std::chrono::microseconds(300);

// Within a network, where pieces are longer.
constexpr auto kCallerSpinAwake = std::chrono::milliseconds(3);

// `other_core` is where the awaited thread last ran. Spinning there would only keep it waiting.
template <typename Done>
bool spin_until(Clock::duration patience, const std::atomic<int>& other_core, Done done) {
  for (const Clock::time_point start = Clock::now(); Clock::now() - start < patience;) {
    for (int i = 0; i < 32; ++i) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    if (sched_getcpu() == other_core.load(std::memory_order_relaxed)) std::this_thread::yield();
  }
  return done();
}

// std::atomic::wait shares one table of waiters across the process, and yields before it sleeps.
void futex(std::atomic<std::uint32_t>& word, int operation, std::uint32_t value) {
  syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0);
}

void stay_on(const std::vector<int>& cores) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int core : cores) CPU_SET(core, &set);
  sched_setaffinity(0, sizeof(set), &set);  // A system that refuses only costs speed.
}

// Moves the calling thread to `cores` for its lifetime, if it is on another.
class Visit {
 public:
  explicit Visit(const std::vector<int>& cores)
      : moved_(!cores.empty() && std::ranges::count(cores, sched_getcpu()) == 0 &&
               sched_getaffinity(0, sizeof(home_), &home_) == 0) {
    if (moved_) stay_on(cores);
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    if (moved_) sched_setaffinity(0, sizeof(home_), &home_);
  }

 private:
  cpu_set_t home_;
  bool moved_;
};

}  // namespace

// The workers of one process.
class ThreadPool::Crew {
 public:
  explicit Crew(const ThreadPool& pool);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  bool is_inherited() const { return provenance_.is_inherited(); }

  // Another thread may still be asking the parent's crew whether it is inherited.
  void succeed(Crew* inherited) { inherited_.reset(inherited); }

  void run(int threads, Task task, void* context);

  // Counts one more Awake, and gives the count.
  std::atomic<int>& wake(int threads);

 private:
  // Each worker has a mailbox on its own cache line, so a job disturbs only those that it needs.
  struct alignas(64) Worker {
    enum State : std::uint32_t { idle, asleep, offered, working, stopped };
    std::atomic<std::uint32_t> state{idle};
    std::atomic<int> core{-1};
    Crew* crew = nullptr;
    pthread_t thread{};  // A child could neither join a std::thread nor destroy it.
  };

  void serve(int slot);

  Provenance provenance_;
  const ThreadPool& pool_;
  std::vector<Worker> workers_;
  std::size_t started_ = 0;
  std::unique_ptr<Crew> inherited_;
  std::atomic<int> kept_awake_{0};
  alignas(64) std::atomic<bool> in_use_{false};
  std::atomic<int> caller_core_{-1};
  Task task_ = nullptr;
  void* context_ = nullptr;
};

ThreadPool::Crew::Crew(const ThreadPool& pool) : pool_(pool), workers_(pool.threads_ - 1) {
  const auto begin = [](void* mailbox) -> void* {
    auto* worker = static_cast<Worker*>(mailbox);
    worker->crew->serve(static_cast<int>(worker - worker->crew->workers_.data()) + 1);
    return nullptr;
  };
  for (Worker& worker : workers_) {
    worker.crew = this;
    // The process may have no more threads. The caller does those workers' shares.
    if (pthread_create(&worker.thread, nullptr, begin, &worker) != 0) return;
    ++started_;
  }
}

ThreadPool::Crew::~Crew() {
  if (is_inherited()) return;
  for (Worker& worker : std::span(workers_).first(started_)) {
    worker.state.store(Worker::stopped);
    futex(worker.state, FUTEX_WAKE_PRIVATE, 1);
    pthread_join(worker.thread, nullptr);
  }
}

void ThreadPool::Crew::serve(int slot) {
  const FloatMode mode;  // For good, so that no job has to switch.
  const std::vector<Seat>& seats = pool_.seats_;
  const std::vector<int>& cores = seats.empty() ? pool_.cores_ : seats[slot % seats.size()].cores;
  if (!cores.empty()) stay_on(cores);
  std::atomic<std::uint32_t>& state = workers_[slot - 1].state;
  const auto change = [&](std::uint32_t from, std::uint32_t to) {
    return state.compare_exchange_strong(from, to);
  };
  while (state.load() != Worker::stopped) {
    if (change(Worker::offered, Worker::working)) {
      workers_[slot - 1].core.store(sched_getcpu(), std::memory_order_relaxed);
      task_(context_, slot);
      state.store(Worker::idle, std::memory_order_release);
    } else if (!spin_until(kWorkerSpin, caller_core_,
                           [&] { return state.load() > Worker::asleep; }) &&
               kept_awake_.load() == 0 && change(Worker::idle, Worker::asleep)) {
      while (state.load() == Worker::asleep) futex(state, FUTEX_WAIT_PRIVATE, Worker::asleep);
    }
  }
}

void ThreadPool::Crew::run(int threads, Task task, void* context) {
  if (in_use_.exchange(true, std::memory_order_acquire)) {
    task(context, 0);
    return;
  }
  caller_core_.store(sched_getcpu(), std::memory_order_relaxed);
  task_ = task;
  context_ = context;
  const auto helpers = std::span(workers_).first(std::min<std::size_t>(threads - 1, started_));
  for (Worker& worker : helpers) {
    if (worker.state.exchange(Worker::offered) == Worker::asleep) {
      futex(worker.state, FUTEX_WAKE_PRIVATE, 1);
    }
  }
  task(context, 0);
  for (Worker& worker : helpers) {
    const auto is_idle = [&] { return worker.state.load() == Worker::idle; };
    std::uint32_t offered = Worker::offered;
    if (is_idle() || worker.state.compare_exchange_strong(offered, Worker::idle)) continue;
    const auto is_done = [&] { return worker.state.load() != Worker::working; };
    if (spin_until(kCallerSpin, worker.core, is_done)) continue;
    if (kept_awake_.load() > 0 && spin_until(kCallerSpinAwake, worker.core, is_done)) continue;
    while (!is_done()) std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  in_use_.store(false, std::memory_order_release);
}

std::atomic<int>& ThreadPool::Crew::wake(int threads) {
  ++kept_awake_;
  for (Worker& worker : std::span(workers_).first(std::min<std::size_t>(threads - 1, started_))) {
    std::uint32_t asleep = Worker::asleep;
    if (worker.state.load() == asleep && worker.state.compare_exchange_strong(asleep, Worker::idle))
      futex(worker.state, FUTEX_WAKE_PRIVATE, 1);
  }
  return kept_awake_;
}

ThreadPool::Awake::Awake(ThreadPool& pool, int threads) : count_(pool.crew().wake(threads)) {}
ThreadPool::Awake::~Awake() { --count_; }

ThreadPool::ThreadPool(int threads, std::vector<int> cores, std::vector<Seat> seats)
    : threads_(threads), cores_(std::move(cores)), seats_(std::move(seats)) {}

ThreadPool::~ThreadPool() { delete crew_.load(); }

ThreadPool::Crew& ThreadPool::crew() {
  Crew* current = crew_.load();
  if (current != nullptr && !current->is_inherited()) return *current;
  auto fresh = std::make_unique<Crew>(*this);
  if (!crew_.compare_exchange_strong(current, fresh.get())) return *current;
  fresh->succeed(current);
  return *fresh.release();
}

void ThreadPool::run(int threads, Task task, void* context) {
  const Visit visit(cores_);
  if (threads == 1) return task(context, 0);
  crew().run(threads, task, context);
}

}  // namespace hone::internal::cpu
