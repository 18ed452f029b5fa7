#include "kernels/backends/gpu/kernel.hpp"

#include <algorithm>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/core/sequence.hpp"

namespace hone::internal::gpu {
namespace {

// The dispatches of all the calls, of which a run works out anew only those that aren't fixed.
class CommandSequence final : public Sequence {
 public:
  explicit CommandSequence(std::span<const KernelCall> given)
      : Sequence({given.begin(), given.end()}) {}

  Status prepare(GpuDevice& device) {
    for (const KernelCall& call : calls()) {
      const auto& kernel = static_cast<const PlannedKernel&>(call.prepared->kernel());
      for (std::size_t i = 0; i < kernel.size(); ++i) {
        if (commands_.emplace_back(kernel.command(i, call.arguments)).is_fixed) continue;
        changing_.push_back({commands_.size() - 1, &kernel, i, &call.arguments});
      }
    }
    HONE_ASSIGN(replay_, device.make_replay(commands_));
    return {};
  }

  Status run() override {
    for (const auto& [place, kernel, index, arguments] : changing_) {
      commands_[place].dispatch = kernel->command(index, *arguments).dispatch;
    }
    return replay_->run(commands_);
  }

 private:
  struct Changing {
    std::size_t place;
    const PlannedKernel* kernel;
    std::size_t index;
    const Arguments* arguments;
  };

  std::vector<Command> commands_;
  std::vector<Changing> changing_;
  std::unique_ptr<Replay> replay_;
};

}  // namespace

Result<std::unique_ptr<Sequence>> GpuDevice::make_sequence(std::span<const KernelCall> calls) {
  const auto is_planned = [](const KernelCall& call) {
    return dynamic_cast<const PlannedKernel*>(&call.prepared->kernel()) != nullptr;
  };
  if (!std::ranges::all_of(calls, is_planned)) return Device::make_sequence(calls);
  auto sequence = std::make_unique<CommandSequence>(calls);
  HONE_TRY(sequence->prepare(*this));
  return std::unique_ptr<Sequence>(std::move(sequence));
}

Status PlannedKernel::upload(const Plan::Constant& constant, const HostConstants& given) {
  HONE_ASSIGN(const auto memory, cpu::HostBuffer::allocate(constant.count * Index{sizeof(float)}));
  const std::span values(memory->floats(), constant.count);
  std::ranges::fill(values, 0.0F);
  constant.pack(given, values);
  Stored& stored = constants_.emplace_back();
  if (constant.is_image) {
    HONE_ASSIGN(stored.image, device_.make_image(values));
    return {};
  }
  HONE_ASSIGN(stored.buffer, device_.allocate(constant.count * element_bytes(constant.dtype)));
  if (constant.dtype == DataType::f32) {
    return device_.write({stored.buffer.get()}, std::as_bytes(values));
  }
  std::vector<std::uint16_t> halves(values.size());
  std::ranges::transform(values, halves.begin(), to_half);
  return device_.write({stored.buffer.get()}, std::as_bytes(std::span(halves)));
}

Status PlannedKernel::add(const Launch& launch) {
  Step step{.regions = launch.regions(), .dispatch = launch.dispatch()};
  if (launch.image().place != Region::Place::none) {
    step.dispatch.image = constants_[launch.image().index].image.get();
  }
  const Index groups = launch.dispatch().groups;
  step.dispatch.groups = std::min(groups, device_.limits().groups);
  HONE_ASSIGN(step.program, device_.compile(launch.text(device_.info().backend), &step.dispatch));
  for (Index first = 0; first < groups; first += device_.limits().groups) {
    step.dispatch.groups = std::min(groups - first, device_.limits().groups);
    step.dispatch.parameters[0] = static_cast<std::int32_t>(first);
    steps_.push_back(step);
  }
  return {};
}

Command PlannedKernel::command(std::size_t index, const Arguments& arguments) const {
  const Step& step = steps_[index];
  Command command{step.program.get(), step.dispatch};
  for (int role = 0; role < kRoles; ++role) {
    if (step.regions[role].place == Region::Place::none) continue;
    const BufferView view = view_of(step.regions[role], arguments);
    command.dispatch.windows[role].start.buffer = view.buffer;
    command.dispatch.windows[role].start.offset += view.offset;
    if (view.buffer == nullptr) command.is_fixed = false;
  }
  return command;
}

Status PlannedKernel::run(const Arguments& arguments) {
  for (std::size_t i = 0; i < size(); ++i) {
    const Command each = command(i, arguments);
    HONE_TRY(device_.dispatch(*each.program, each.dispatch));
  }
  return {};
}

BufferView PlannedKernel::view_of(const Region& region, const Arguments& arguments) const {
  switch (region.place) {
    case Region::Place::input:
      return arguments.inputs[region.index];
    case Region::Place::output:
      return arguments.outputs[region.index];
    case Region::Place::workspace:
      return arguments.workspace;
    default:
      return {constants_[region.index].buffer.get()};
  }
}

}  // namespace hone::internal::gpu
