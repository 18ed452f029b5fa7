#include "kernels/verify/fixture.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/backends/cpu/memory.hpp"

namespace hone::internal {
namespace {

// Repeated, these are a NaN and a huge positive number, in both f32 and f16.
constexpr std::byte kNan{0xff};
constexpr std::byte kHuge{0x7b};

// An operand's pixels, `within` channels apart, with NaNs between.
Bytes spread_out(Bytes dense, const Operand& operand) {
  if (operand.within == 0) return dense;
  const Index size = element_bytes(operand.dtype);
  const Index pixel = operand.shape[1] * size;
  Bytes wide(operand.extent(), kNan);
  for (Index i = 0; i * pixel < std::ssize(dense); ++i)
    std::copy_n(&dense[i * pixel], pixel, &wide[i * operand.within * size]);
  return wide;
}

// The reverse. Any `poison` must still lie between them.
Result<Bytes> gathered(Bytes wide, const Operand& operand, std::optional<std::byte> poison = {}) {
  if (operand.within == 0) return wide;
  const Index size = element_bytes(operand.dtype);
  Bytes dense;
  for (auto at = wide.begin(); at != wide.end();) {
    const auto gap = at + operand.shape[1] * size;
    dense.insert(dense.end(), at, gap);
    at += std::min<Index>(operand.within * size, wide.end() - at);
    if (poison && std::count(gap, at, *poison) != at - gap) {
      return wrong_output("wrote out of bounds, between the output's pixels");
    }
  }
  return dense;
}

}  // namespace

Status Fixture::check_host_memory(const Problem& problem) {
  // The operands twice as given and once as floats, and the output as it is, read back and doubles.
  Index elements = 0;
  Index bytes = 0;
  for (const Operand& operand : problem.operands()) {
    elements += operand.elements();
    bytes += operand.extent();
  }
  const Index needed = 3 * bytes + (problem.op().moves_data() ? 0 : 12 * elements);
  if (needed <= cpu::host_memory()) return {};
  return bad_input("{}: checking it takes {} bytes, past the limit of {} in this machine's memory",
                   problem.key(), needed, cpu::host_memory());
}

Fixture::Fixture(const Problem& problem, Device& device, Operands operands, Index guard_bytes)
    : problem_(problem),
      device_(&device),
      operands_(std::move(operands)),
      guard_bytes_(guard_bytes) {}

Result<Fixture> Fixture::create(const Problem& problem, Device& device, Operands operands,
                                Index guard_bytes) {
  Fixture fixture(problem, device, std::move(operands), guard_bytes);
  for (std::size_t i = 0; i < problem.inputs().size(); ++i) {
    Bytes& input = fixture.operands_[i];
    input = to_layout(std::move(input), problem.input(i).shape, problem.input(i).layout);
    input = spread_out(std::move(input), problem.input(i));
    HONE_ASSIGN(fixture.inputs_.emplace_back(), fixture.allocate(std::ssize(input)));
    fixture.input_views_.push_back({fixture.inputs_.back().buffer.get(), guard_bytes});
  }
  HONE_TRY(fixture.upload_inputs());
  for (const Operand& output : problem.outputs()) {
    HONE_ASSIGN(fixture.outputs_.emplace_back(), fixture.allocate(output.extent()));
    fixture.output_views_.push_back({fixture.outputs_.back().buffer.get(), guard_bytes});
  }
  return fixture;
}

Result<Fixture::Region> Fixture::allocate(Index bytes) {
  HONE_ASSIGN(std::unique_ptr<Buffer> buffer, device_->allocate(bytes + 2 * guard_bytes_));
  return Region{std::move(buffer), bytes};
}

Status Fixture::fill(const Region& region, Index bytes, std::byte value) {
  const Index total = bytes + 2 * guard_bytes_;
  const Bytes piece(std::min(total, Index{4} << 20), value);
  for (Index at = 0; at < total; at += std::ssize(piece)) {
    HONE_TRY(device_->write({region.buffer.get(), at},
                            std::span(piece).first(std::min(total - at, std::ssize(piece)))));
  }
  return {};
}

Status Fixture::upload_inputs() {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    HONE_TRY(fill(inputs_[i], inputs_[i].bytes, kNan));
    HONE_TRY(device_->write(input_views_[i], operands_[i]));
  }
  return {};
}

Result<Bytes> Fixture::read(const Region& region) {
  Bytes bytes(region.bytes);
  HONE_TRY(device_->read({region.buffer.get(), guard_bytes_}, bytes));
  return bytes;
}

Status Fixture::check_guards(const Region& region, Index bytes, std::byte value,
                             std::string_view what) {
  if (guard_bytes_ == 0) return {};
  Bytes zone(guard_bytes_);
  for (const Index offset : {Index{0}, guard_bytes_ + bytes}) {
    HONE_TRY(device_->read({region.buffer.get(), offset}, zone));
    if (std::ranges::count(zone, value) == guard_bytes_) continue;
    return wrong_output("wrote out of bounds, {} {}", offset == 0 ? "before" : "after", what);
  }
  return {};
}

Status Fixture::check_inputs() {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    Status status = check_guards(inputs_[i], inputs_[i].bytes, kNan, "an input");
    HONE_ASSIGN(const Bytes now, read(inputs_[i]));
    if (std::memcmp(now.data(), operands_[i].data(), now.size()) != 0) {
      status = wrong_output("wrote to input {}", i);
    }
    if (status.ok()) continue;
    HONE_TRY(upload_inputs());
    return status;
  }
  return {};
}

Constants Fixture::constants() const {
  return {operands_.begin() + std::ssize(inputs_), operands_.end()};
}

Result<Arguments> Fixture::arguments(const Prepared& prepared) {
  if (const Index needed = prepared.footprint().workspace; needed > workspace_.bytes) {
    workspace_ = {};
    HONE_ASSIGN(workspace_, allocate(needed));
  }
  return Arguments{input_views_, output_views_, {workspace_.buffer.get(), guard_bytes_}};
}

Result<std::vector<Bytes>> Fixture::run(Prepared& prepared) {
  HONE_ASSIGN(const Arguments bound, arguments(prepared));
  HONE_TRY(prepared.run(bound));
  std::vector<Bytes> outputs;
  for (const Operand& operand : problem_.outputs()) {
    HONE_ASSIGN(Bytes output, read(outputs_[outputs.size()]));
    HONE_ASSIGN(output, gathered(std::move(output), operand));
    outputs.push_back(from_layout(std::move(output), operand.shape, operand.layout));
  }
  return outputs;
}

Result<double> Fixture::check(Prepared& prepared, const Reference& reference) {
  HONE_ASSIGN(const Arguments bound, arguments(prepared));
  const Index workspace = prepared.footprint().workspace;
  std::vector<Bytes> passed(outputs_.size());  // The second run nearly always gives the same bits.
  double worst = 0;
  const auto attempt = [&](std::byte poison) -> Result<double> {
    for (const Region& output : outputs_) HONE_TRY(fill(output, output.bytes, poison));
    if (workspace > 0) HONE_TRY(fill(workspace_, workspace, poison));
    HONE_TRY(prepared.run(bound));
    if (workspace > 0) HONE_TRY(check_guards(workspace_, workspace, poison, "the workspace"));
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      HONE_TRY(check_guards(outputs_[i], outputs_[i].bytes, poison, "the output"));
      HONE_ASSIGN(Bytes output, read(outputs_[i]));
      HONE_ASSIGN(output, gathered(std::move(output), problem_.output(i), poison));
      if (!passed[i].empty() && std::memcmp(passed[i].data(), output.data(), output.size()) == 0)
        continue;
      HONE_ASSIGN(const double error, reference.compare(output, i));
      passed[i] = std::move(output);
      worst = std::max(worst, error);
    }
    return worst;
  };
  Result<double> error = attempt(kNan);
  if (error.ok()) error = attempt(kHuge);
  HONE_TRY(check_inputs());
  return error;
}

}  // namespace hone::internal
