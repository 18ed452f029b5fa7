#include "tuner/runtime/c_api.hpp"

#include "kernels/core/tensor.hpp"

using namespace hone::internal::c_api;  // NOLINT(google-build-using-namespace)

namespace {

template <typename Change>
hone_status change(hone_options* options, bool has_arguments, Change apply) noexcept {
  return guard(has_arguments && options != nullptr, [&] {
    apply(options->value);
    options->warnings = options->value.database.warnings();
    return Status{};
  });
}

hone::DeviceOptions options_of(const hone_options* options) {
  return options != nullptr ? options->value : hone::DeviceOptions{};
}

hone_shape shape_of(const hone::Shape& shape, hone::DataType dtype) {
  if (shape.empty()) return {};
  return {shape.size(), shape.data(),
          hone::internal::element_count(shape) * hone::internal::element_bytes(dtype)};
}

}  // namespace

const char* hone_version() { return hone::version(); }
const char* hone_error_message() { return last_message.data(); }

hone_status hone_problem_parse(const char* line, hone_layout layout, hone_dtype dtype,
                               hone_problem** problem) {
  return create(problem, line != nullptr, [&] {
    return hone::Problem::parse(line, hone::Layout{layout}, hone::DataType{dtype});
  });
}

void hone_problem_destroy(hone_problem* problem) { delete problem; }
const char* hone_problem_key(const hone_problem* problem) { return problem->value.key().c_str(); }

size_t hone_problem_input_count(const hone_problem* problem) {
  return problem->value.input_shapes().size();
}

hone_shape hone_problem_input(const hone_problem* problem, size_t index) {
  const std::vector<hone::Shape>& shapes = problem->value.input_shapes();
  if (index >= shapes.size()) return {};
  return shape_of(shapes[index], problem->value.input_dtype(index));
}

hone_shape hone_problem_weights(const hone_problem* problem) {
  return shape_of(problem->value.weights_shape(), problem->value.dtype());
}

hone_shape hone_problem_bias(const hone_problem* problem) {
  return shape_of(problem->value.bias_shape(), problem->value.dtype());
}

hone_shape hone_problem_output(const hone_problem* problem) {
  return shape_of(problem->value.output_shape(), problem->value.output_dtype());
}

hone_dtype hone_problem_dtype(const hone_problem* problem) {
  return static_cast<hone_dtype>(problem->value.dtype());
}

hone_dtype hone_problem_input_dtype(const hone_problem* problem, size_t index) {
  return static_cast<hone_dtype>(problem->value.input_dtype(index));
}

hone_dtype hone_problem_output_dtype(const hone_problem* problem) {
  return static_cast<hone_dtype>(problem->value.output_dtype());
}

hone_status hone_options_create(hone_options** options) {
  return create(options, true, [] { return Result(hone::DeviceOptions{}); });
}

void hone_options_destroy(hone_options* options) { delete options; }

hone_status hone_options_add_database(hone_options* options, const char* path) {
  return change(options, path != nullptr, [&](hone::DeviceOptions& value) {
    value.database = value.database.layered_with(hone::Database::open(path));
  });
}

hone_status hone_options_add_database_memory(hone_options* options, const void* bytes,
                                             size_t size) {
  return change(options, is_range(bytes, size), [&](hone::DeviceOptions& value) {
    value.database = value.database.layered_with(hone::Database::from_memory(span_of(bytes, size)));
  });
}

const char* hone_options_warning(const hone_options* options, size_t index) {
  return index < options->warnings.size() ? options->warnings[index].c_str() : nullptr;
}

hone_status hone_options_set_index(hone_options* options, int index) {
  return change(options, true, [&](auto& value) { value.index = index; });
}

hone_status hone_options_set_max_workspace(hone_options* options, int64_t bytes) {
  return change(options, true, [&](auto& value) { value.max_workspace_bytes = bytes; });
}

hone_status hone_options_set_allow_code(hone_options* options, int is_allowed) {
  return change(options, true, [&](auto& value) { value.allow_code = is_allowed != 0; });
}

hone_status hone_options_set_strict_math(hone_options* options, int is_strict) {
  return change(options, true, [&](auto& value) { value.strict_math = is_strict != 0; });
}

hone_status hone_options_set_threads(hone_options* options, int threads) {
  return change(options, true, [&](auto& value) { value.threads = threads; });
}

hone_status hone_options_set_cores(hone_options* options, const int* cores, size_t count) {
  return change(options, is_range(cores, count),
                [&](auto& value) { value.cores.assign(cores, cores + count); });
}

hone_status hone_options_set_thread_pool(hone_options* options, hone_thread_pool run, void* pool) {
  return change(options, run != nullptr,
                [&](auto& value) { value.thread_pool = std::bind_front(run, pool); });
}

hone_status hone_options_set_program_cache(hone_options* options, const char* folder) {
  return change(options, folder != nullptr, [&](auto& value) { value.program_cache = folder; });
}

hone_status hone_device_open(hone_backend backend, const hone_options* options,
                             hone_device** device) {
  return create(device, true,
                [&] { return hone::Device::open(hone::Backend{backend}, options_of(options)); });
}

hone_status hone_device_from_opencl(void* context, void* queue, const hone_options* options,
                                    hone_device** device) {
  return create(device, context != nullptr && queue != nullptr,
                [&] { return hone::Device::from_opencl(context, queue, options_of(options)); });
}

hone_status hone_device_from_current_gles(const hone_options* options, hone_device** device) {
  return create(device, true, [&] { return hone::Device::from_current_gles(options_of(options)); });
}

void hone_device_destroy(hone_device* device) { delete device; }
const char* hone_device_name(const hone_device* device) { return device->value.name().c_str(); }
int64_t hone_device_alignment(const hone_device* device) { return device->value.alignment(); }

hone_status hone_device_finish(hone_device* device) {
  return guard(device != nullptr, [&] { return device->value.finish(); });
}

hone_status hone_device_write_missed(const hone_device* device, const char* path) {
  return guard(device != nullptr && path != nullptr,
               [&] { return device->value.write_missed(path); });
}

hone_status hone_rank(hone_device* const* devices, size_t device_count, const char* const* lines,
                      size_t line_count, hone_dtype dtype, hone_estimate* estimates) {
  const bool has_arguments = devices != nullptr && lines != nullptr && estimates != nullptr;
  return guard(has_arguments, [&]() -> Status {
    std::vector<const hone::Device*> handles;
    for (const hone_device* device : std::span(devices, device_count)) {
      handles.push_back(device != nullptr ? &device->value : nullptr);
    }
    std::vector<std::string> texts;
    for (const char* line : std::span(lines, line_count)) {
      texts.emplace_back(line != nullptr ? line : "");
    }
    HONE_ASSIGN(const auto ranked, hone::rank(handles, texts, hone::DataType{dtype}));
    for (const hone::Estimate& each : ranked) {
      *estimates++ = {each.device, static_cast<hone_layout>(each.layout), each.problems,
                      each.covered, each.seconds};
    }
    return {};
  });
}

hone_status hone_buffer_allocate(hone_device* device, int64_t bytes, hone_buffer** buffer) {
  return create(buffer, device != nullptr, [&] { return device->value.allocate(bytes); });
}

hone_status hone_buffer_wrap_host(hone_device* device, void* memory, int64_t bytes,
                                  hone_buffer** buffer) {
  return create(buffer, device != nullptr, [&] { return device->value.wrap_host(memory, bytes); });
}

hone_status hone_buffer_wrap_opencl(hone_device* device, void* memory, hone_buffer** buffer) {
  return create(buffer, device != nullptr && memory != nullptr,
                [&] { return device->value.wrap_opencl(memory); });
}

hone_status hone_buffer_wrap_gles(hone_device* device, unsigned name, hone_buffer** buffer) {
  return create(buffer, device != nullptr, [&] { return device->value.wrap_gles(name); });
}

void hone_buffer_destroy(hone_buffer* buffer) { delete buffer; }

hone_status hone_buffer_write(hone_buffer* buffer, int64_t offset, const void* bytes, size_t size) {
  return guard(buffer != nullptr && is_range(bytes, size),
               [&] { return buffer->value.write(span_of(bytes, size), offset); });
}

hone_status hone_buffer_read(const hone_buffer* buffer, int64_t offset, void* bytes, size_t size) {
  return guard(buffer != nullptr && is_range(bytes, size),
               [&] { return buffer->value.read({static_cast<std::byte*>(bytes), size}, offset); });
}

void* hone_buffer_host_memory(const hone_buffer* buffer) { return buffer->value.host_memory(); }
void* hone_buffer_opencl_memory(const hone_buffer* buffer) { return buffer->value.opencl_memory(); }
unsigned hone_buffer_gles_name(const hone_buffer* buffer) { return buffer->value.gles_name(); }

hone_status hone_operator_prepare(hone_device* device, const hone_problem* problem,
                                  const hone_weights* weights, const char* config, unsigned flags,
                                  hone_operator** op) {
  const hone_weights given = weights != nullptr ? *weights : hone_weights{};
  const bool has_arguments = device != nullptr && problem != nullptr &&
                             is_range(given.weights, given.weights_bytes) &&
                             is_range(given.bias, given.bias_bytes);
  if (op != nullptr) *op = nullptr;
  return guard(has_arguments && op != nullptr, [&]() -> Status {
    if (flags > HONE_SHARED_WORKSPACE) return bad_input("the flags {} are not known", flags);
    HONE_ASSIGN(
        hone::Operator prepared,
        device->value.prepare(
            problem->value,
            {span_of(given.weights, given.weights_bytes), span_of(given.bias, given.bias_bytes)},
            {flags == HONE_SHARED_WORKSPACE, config != nullptr ? config : ""}));
    *op = new hone_operator{std::move(prepared),
                            std::vector<hone::View>(hone_problem_input_count(problem))};
    return {};
  });
}

void hone_operator_destroy(hone_operator* op) { delete op; }

const char* hone_operator_config(const hone_operator* op) {
  return op->value.selection().config.c_str();
}

const char* hone_operator_source(const hone_operator* op) {
  return hone::name_of(op->value.selection().source);
}

const char* hone_operator_reason(const hone_operator* op) {
  return op->value.selection().reason.c_str();
}

int64_t hone_operator_workspace_bytes(const hone_operator* op) {
  return op->value.workspace_bytes();
}

hone_status hone_operator_run(hone_operator* op, const hone_view* inputs, size_t input_count,
                              hone_view output, const hone_view* workspace) {
  return guard(op != nullptr && inputs != nullptr, [&] {
    op->inputs.resize(input_count);
    for (size_t i = 0; i < input_count; ++i) op->inputs[i] = view_of(inputs[i]);
    return op->value.run(op->inputs, view_of(output),
                         workspace != nullptr ? view_of(*workspace) : hone::View());
  });
}
