// The part of the API that needs no device.
#include <algorithm>
#include <array>
#include <iterator>

#include "kernels/core/syntax.hpp"
#include "tuner/runtime/state.hpp"

namespace hone {
namespace {

using internal::Access;
using internal::DatabaseState;

Database database_of(Result<internal::Choices> choices) {
  auto state = std::make_shared<DatabaseState>();
  if (choices) {
    state->layers.push_back(*std::move(choices));
  } else {
    state->warnings.push_back(choices.status().message());
  }
  return Access::make<Database>(std::move(state));
}

}  // namespace

internal::ProblemState::ProblemState(Problem problem) : Problem(std::move(problem)) {
  std::ranges::transform(inputs(), std::back_inserter(input_shapes), &Operand::shape);
  const std::size_t count = std::min(constants().size(), constant_shapes.size());
  std::ranges::transform(constants().first(count), constant_shapes.begin(), &Operand::shape);
}

Status internal::check_known(Layout layout, DataType dtype) {
  if (layout != Layout::nchw && layout != Layout::nhwc) {
    return bad_input("{} is not a layout", static_cast<int>(layout));
  }
  if (dtype >= DataType::f32 && dtype <= DataType::boolean) return {};
  return bad_input("{} is not a data type", static_cast<int>(dtype));
}

const char* version() { return HONE_VERSION; }

const char* name_of(Selection::Source source) {
  constexpr std::array kNames{"exact", "stale", "nearest", "default", "given"};
  const auto position = static_cast<std::size_t>(source);
  return position < kNames.size() ? kNames[position] : "unknown";
}

Result<Problem> Problem::parse(std::string_view line, Layout layout, DataType dtype) try {
  HONE_TRY(internal::check_known(layout, dtype));
  HONE_ASSIGN(internal::Problem problem, internal::parse_problem(line, {{layout}, dtype}));
  return Access::make<Problem>(std::make_shared<const internal::ProblemState>(std::move(problem)));
} catch (const std::bad_alloc&) {
  return internal::out_of_memory();
}

const std::string& Problem::key() const { return state_->key(); }
Layout Problem::layout() const { return state_->layout(); }
DataType Problem::dtype() const { return state_->dtype(); }
const std::vector<Shape>& Problem::input_shapes() const { return state_->input_shapes; }
const Shape& Problem::weights_shape() const { return state_->constant_shapes[0]; }
const Shape& Problem::bias_shape() const { return state_->constant_shapes[1]; }
const Shape& Problem::output_shape() const { return state_->output().shape; }
DataType Problem::input_dtype(std::size_t input) const {
  return input < state_->inputs().size() ? state_->input(input).dtype : dtype();
}
DataType Problem::output_dtype() const { return state_->output().dtype; }
std::int64_t Problem::bytes_of(const Shape& shape) const {
  return shape.empty() ? 0 : internal::element_count(shape) * internal::element_bytes(dtype());
}

Database Database::open(const std::string& path) try {
  return database_of(internal::Choices::open(path));
} catch (const std::bad_alloc&) {
  return database_of(internal::out_of_memory());
}

Database Database::from_memory(std::span<const std::byte> bytes) try {
  return database_of(internal::Choices::from_memory(bytes));
} catch (const std::bad_alloc&) {
  return database_of(internal::out_of_memory());
}

Database Database::layered_with(const Database& later) const {
  if (state_ == nullptr) return later;
  if (later.state_ == nullptr) return *this;
  auto both = std::make_shared<DatabaseState>(*state_);
  const auto& [layers, warnings] = *later.state_;
  both->layers.insert(both->layers.end(), layers.begin(), layers.end());
  both->warnings.insert(both->warnings.end(), warnings.begin(), warnings.end());
  return Access::make<Database>(std::move(both));
}

std::vector<std::string> Database::warnings() const {
  return state_ != nullptr ? state_->warnings : std::vector<std::string>{};
}

}  // namespace hone
