#include "kernels/backends/cpu/device.hpp"

#include <algorithm>

#include "kernels/backends/cpu/estimate.hpp"
#include "kernels/backends/cpu/memory.hpp"
#include "kernels/core/device_names.hpp"
#include "kernels/core/sequence.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal::cpu {
namespace {

Result<Isa> choose_isa(const std::string& wanted, const Topology& topology) {
  std::vector<std::string> names;
  for (const Isa isa : topology.isas) {
    if (wanted.empty() || wanted == to_string(isa)) return isa;
    names.emplace_back(to_string(isa));
  }
  return unavailable("this CPU has no instruction set {}; it has {}", quote(wanted),
                     join(names, ", "));
}

Status check_range(BufferView view, std::size_t bytes) {
  if (view.offset >= 0 && view.offset <= view.buffer->bytes() - static_cast<Index>(bytes))
    return {};
  return bad_input("{} bytes at offset {} don't fit in a buffer of {}", bytes, view.offset,
                   view.buffer->bytes());
}

class AwakeSequence final : public Sequence {
 public:
  AwakeSequence(std::span<const KernelCall> calls, ThreadPool& pool, int threads)
      : Sequence({calls.begin(), calls.end()}), pool_(pool), threads_(threads) {}

  Status run() override {
    const ThreadPool::Awake awake(pool_, threads_);
    return Sequence::run();
  }

 private:
  ThreadPool& pool_;
  int threads_;
};

}  // namespace

Result<std::unique_ptr<CpuDevice>> CpuDevice::open(const DeviceOptions& options,
                                                   const Topology& topology, Executor* executor) {
  if (options.index.value_or(0) != 0) {
    return unavailable("there is no cpu device {}; the only one is 0", *options.index);
  }
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return bad_input("threads is {}, but must be from 1 to {}", options.threads, kMaxThreads);
  }
  auto device = std::make_unique<CpuDevice>();
  HONE_ASSIGN(device->isa_, choose_isa(options.isa, topology));
  device->clock_ = topology.clock;

  bool is_restricted = false;  // To fewer cores than the process may use.
  std::vector<int> allowed;
  std::vector<std::string> designs;
  std::vector<std::string> counts;
  std::vector<ThreadPool::Seat> seats;
  for (const Topology::Kind& kind : topology.kinds) {
    const std::size_t before = allowed.size();
    for (const int core : kind.cores) {
      if (options.cores.empty() || std::ranges::count(options.cores, core) > 0) {
        allowed.push_back(core);
      } else {
        is_restricted = true;
      }
    }
    designs.push_back(kind.name);
    counts.push_back(std::to_string(allowed.size() - before));
    if (allowed.size() == before) continue;
    device->has_in_order_cores_ |= is_in_order(kind.name);
    // Where Linux rates none, an in-order core is about a third as fast as the others.
    const double speed =
        kind.capacity > 0 ? static_cast<double>(kind.capacity) : (is_in_order(kind.name) ? 1 : 3);
    seats.resize(allowed.size(),
                 {{allowed.begin() + static_cast<Index>(before), allowed.end()}, speed});
    const std::size_t kinds = device->core_sets_.size() + 1;
    device->core_sets_.push_back(
        {kinds == 1 ? "fastest" : fmt::format("fastest{}", kinds), allowed});
  }
  for (const int core : options.cores) {
    if (std::ranges::count(allowed, core) > 0) continue;
    return bad_input("core {} is not one that this process may use", core);
  }
  if (allowed.empty()) return unavailable("this process may use none of the CPU's cores");
  device->core_sets_.back().name = "all";
  // An app's threads run where the app put them.
  if (executor != nullptr) device->core_sets_ = {device->core_sets_.back()};
  device->app_executor_ = executor;

  std::ranges::sort(designs);
  const Index memory = host_memory();
  const int cores = std::min(static_cast<int>(allowed.size()), kMaxThreads);
  const int threads = options.threads > 0 ? options.threads : cores;
  device->info_ = {.name = full_name(topology.name, join(designs, " "), ""),
                   .traits = fmt::format("{} {}", to_string(device->isa_), join(designs, " ")),
                   .isa = std::string(to_string(device->isa_)),
                   .threads = threads,
                   .cores = join(counts, "+"),
                   .memory = memory,
                   .max_buffer = memory,
                   .max_workspace = options.max_workspace,
                   .strict_math = options.strict_math,
                   .rates = rates_of(device->isa_, threads, topology.clock)};
  for (const Topology::Extension& each : topology.extensions) {
    if (each.isa == device->isa_) device->info_.extensions.push_back(each.name);
  }
  for (const CoreSet& set : device->core_sets_) {
    const bool is_all = set.name == "all";
    const bool is_mixed = &set != device->core_sets_.data();
    device->pools_.push_back(std::make_unique<ThreadPool>(
        is_all ? threads : std::min(threads, static_cast<int>(set.cores.size())),
        is_all && !is_restricted ? std::vector<int>{} : set.cores,
        std::vector(seats.begin(), seats.begin() + (is_mixed ? std::ssize(set.cores) : 0))));
  }
  return device;
}

Result<std::unique_ptr<Buffer>> CpuDevice::allocate(Index bytes) {
  HONE_ASSIGN(std::unique_ptr<Buffer> buffer, HostBuffer::allocate(bytes));
  return buffer;
}

Status CpuDevice::write(BufferView target, std::span<const std::byte> bytes) {
  HONE_TRY(check_range(target, bytes.size()));
  std::ranges::copy(bytes, address_of(target));
  return {};
}

Status CpuDevice::read(BufferView source, std::span<std::byte> bytes) {
  HONE_TRY(check_range(source, bytes.size()));
  std::copy_n(address_of(source), bytes.size(), bytes.begin());
  return {};
}

ThreadPool& CpuDevice::pool_for(std::string_view core_set) {
  const auto set = std::find_if(core_sets_.begin(), core_sets_.end() - 1,
                                [&](const CoreSet& each) { return each.name == core_set; });
  return *pools_[set - core_sets_.begin()];
}

Executor& CpuDevice::executor(std::string_view core_set) {
  if (app_executor_ != nullptr) return *app_executor_;
  ThreadPool& pool = pool_for(core_set);
  pool.start();
  return pool;
}

Result<std::unique_ptr<Sequence>> CpuDevice::make_sequence(std::span<const KernelCall> calls) {
  // Pools share cores, so one that spun through another's steps would slow them.
  ThreadPool* pool = nullptr;
  Index threads = 1;
  for (const KernelCall& call : calls) {
    const Config& config = call.prepared->config();
    if (config.number("threads") <= 1) continue;
    ThreadPool* const own = &pool_for(config.word("cores"));
    if (pool != nullptr && own != pool) return Device::make_sequence(calls);
    pool = own;
    threads = std::max(threads, config.number("threads"));
  }
  if (pool == nullptr || app_executor_ != nullptr) return Device::make_sequence(calls);
  return std::unique_ptr<Sequence>(
      std::make_unique<AwakeSequence>(calls, *pool, static_cast<int>(threads)));
}

Result<std::unique_ptr<Device>> open_device(const DeviceOptions& options, Executor* executor) {
  HONE_ASSIGN(const Topology topology, Topology::detect());
  HONE_ASSIGN(std::unique_ptr<Device> device, CpuDevice::open(options, topology, executor));
  return device;
}

}  // namespace hone::internal::cpu
