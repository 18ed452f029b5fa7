#include "kernels/backends/gles/device.hpp"

#include <epoxy/gl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/gles/context.hpp"
#include "kernels/backends/gles/user_launch.hpp"
#include "kernels/backends/gpu/device.hpp"

namespace hone::internal::gles {
namespace {

constexpr Index kLargestBuffer =
    (Index{1} << 31) - 4;  // Drivers count a buffer's bytes in 32 bits.
constexpr Index kStagingBytes = Index{16} << 20;

Status check(std::string_view doing) {
  const GLenum error = glGetError();
  if (error == GL_NO_ERROR) return {};
  if (error == GL_CONTEXT_LOST) return unavailable("GLES failed to {}: the device is lost", doing);
  if (error == GL_OUT_OF_MEMORY) return failure("GLES failed to {}: out of memory", doing);
  return failure("GLES failed to {} (error {:#x})", doing, error);
}

Index integer(GLenum name) {
  GLint64 value = 0;
  glGetInteger64v(name, &value);
  return value;
}

Index along_x(GLenum name) {
  GLint value = 0;
  glGetIntegeri_v(name, 0, &value);
  return value;
}

std::string text(GLenum name) { return reinterpret_cast<const char*>(glGetString(name)); }

// Zero where the driver doesn't say. NVIDIA's answers without listing the extension for the query.
Index compute_units() {
  if (!epoxy_has_gl_extension("GL_NV_gpu_shader5")) return 0;
  const Index units = integer(GL_SM_COUNT_NV);
  return glGetError() == GL_NO_ERROR ? units : 0;
}

DeviceInfo describe(const Context& context, int index) {
  // GLES doesn't say how much memory a GPU has. Those of phones share the host's.
  const Index memory = cpu::host_memory();
  std::string traits = fmt::format("{}, groups of {}, {} KiB shared", text(GL_VENDOR),
                                   integer(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
                                   integer(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE) >> 10);
  if (const Index units = compute_units(); units > 0) traits += fmt::format(", {} units", units);
  return {.backend = Backend::gles,
          .index = index,
          .name = text(GL_RENDERER),
          .traits = std::move(traits),
          .driver = text(GL_VERSION),
          .is_software = context.is_software(),
          .extensions = {"fp16"},  // As mediump, which a driver may compute in f32.
          .memory = memory,
          .max_buffer = std::min(memory, kLargestBuffer),
          .alignment = std::max<Index>(integer(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT), 16)};
}

gpu::Limits current_limits() {
  gpu::Limits limits{.group_size = std::min(integer(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
                                            along_x(GL_MAX_COMPUTE_WORK_GROUP_SIZE)),
                     .groups = along_x(GL_MAX_COMPUTE_WORK_GROUP_COUNT),
                     .shared_bytes = integer(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE),
                     .window_bytes = integer(GL_MAX_SHADER_STORAGE_BLOCK_SIZE),
                     .image_height = integer(GL_MAX_TEXTURE_SIZE)};
  limits.compute_units = gpu::usual_compute_units(gpu::architecture_of(text(GL_RENDERER)));
  if (const Index units = compute_units(); units > 0) {
    limits.compute_units = units;
    limits.has_fast_shared_memory = true;
  }
  return limits;
}

// Owns a GL object, unless it has no way to delete it.
class Name {
 public:
  using Deleter = void (*)(GLuint);

  Name(const Context& context, GLuint name, Deleter deleter)
      : context_(context), name_(name), deleter_(deleter) {}
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;
  ~Name() {
    if (deleter_ != nullptr && context_.enter()) deleter_(name_);
  }

  GLuint name() const { return name_; }

 private:
  const Context& context_;
  GLuint name_;
  Deleter deleter_;
};

struct GlBuffer final : Buffer, Name {
  GlBuffer(const Context& context, GLuint name, Index bytes, Deleter deleter)
      : Name(context, name, deleter), size(bytes) {}
  Index bytes() const override { return size; }
  Index size;
};

struct GlImage final : gpu::Image, Name {
  GlImage(const Context& context, GLuint name)
      : Name(context, name, [](GLuint own) { glDeleteTextures(1, &own); }) {}
};

struct GlProgram final : gpu::Program, Name {
  explicit GlProgram(const Context& context)
      : Name(context, glCreateProgram(), [](GLuint own) { glDeleteProgram(own); }) {}

  GLint property(GLenum which) const {
    GLint value = 0;
    glGetProgramiv(name(), which, &value);
    return value;
  }

  // The format, and then the driver's bytes.
  std::string binary() const override {
    const GLint size = property(GL_PROGRAM_BINARY_LENGTH);
    if (size == 0) return {};
    GLenum format = 0;
    std::string bytes(sizeof(format) + size, '\0');
    glGetProgramBinary(name(), size, nullptr, &format, &bytes[sizeof(format)]);
    std::memcpy(bytes.data(), &format, sizeof(format));
    return glGetError() == GL_NO_ERROR ? bytes : std::string();
  }

  // What its uniform holds. That is the program's own state, which no app changes.
  std::array<std::int32_t, gpu::kParameters> parameters{};
  bool has_parameters = false;
};

void bind_texture(GLuint name) {
  glActiveTexture(GL_TEXTURE0);
  glBindTexture(GL_TEXTURE_2D, name);
  glBindSampler(0, 0);
}

// Sets only what differs from the command before, and ends with a barrier. Errors wait for finish()
// or read(), since glGetError may stall the driver's thread.
Status enqueue(const Context& context, std::span<const gpu::Command> commands) {
  HONE_TRY(context.enter());
  std::array<gpu::Dispatch::Window, gpu::kRoles> bound;
  gpu::Barriers barriers;
  for (const gpu::Program* current = nullptr; const gpu::Command& command : commands) {
    const gpu::Dispatch& dispatch = command.dispatch;
    auto& program = static_cast<GlProgram&>(*command.program);
    if (barriers.precedes(dispatch)) glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    if (std::exchange(current, &program) != &program) glUseProgram(program.name());
    for (int role = 0; role < gpu::kRoles; ++role) {
      const auto& [start, bytes] = dispatch.windows[role];
      if (start.buffer == nullptr || dispatch.windows[role] == bound[role]) continue;
      bound[role] = dispatch.windows[role];
      glBindBufferRange(GL_SHADER_STORAGE_BUFFER, role, name_of(*start.buffer), start.offset,
                        round_up(bytes, 4));
    }
    if (dispatch.image != nullptr) {
      bind_texture(static_cast<const GlImage*>(dispatch.image)->name());
    }
    if (!std::exchange(program.has_parameters, true) || program.parameters != dispatch.parameters) {
      program.parameters = dispatch.parameters;
      glUniform4iv(0, gpu::kParameters / 4, dispatch.parameters.data());
    }
    glDispatchCompute(dispatch.groups, 1, 1);
  }
  glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
  return {};
}

class GlReplay final : public gpu::Replay {
 public:
  GlReplay(gpu::GpuDevice& device, const Context& context) : Replay(device), context_(context) {}

  Status run(std::span<const gpu::Command> commands) override {
    return enqueue(context_, commands);
  }

 private:
  const Context& context_;
};

class GlDevice final : public gpu::GpuDevice {
 public:
  GlDevice(std::unique_ptr<Context> context, int index, const DeviceOptions& options)
      : GpuDevice(describe(*context, index), current_limits(), options),
        context_(std::move(context)) {}

  ~GlDevice() override { forget_programs(); }

  Result<std::unique_ptr<Buffer>> allocate(Index bytes) override {
    return make_buffer(bytes, GL_STATIC_COPY);
  }

  Result<std::unique_ptr<Buffer>> wrap(GLuint name) {
    HONE_TRY(context_->enter());
    if (glIsBuffer(name) == GL_FALSE) return bad_input("{} is not the name of a GL buffer", name);
    GLint64 bytes = 0;
    glBindBuffer(GL_COPY_READ_BUFFER, name);
    glGetBufferParameteri64v(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &bytes);
    if (bytes % 4 != 0) {
      return bad_input("GL buffer {} has {} bytes; round that up to a multiple of 4", name, bytes);
    }
    return std::unique_ptr<Buffer>(std::make_unique<GlBuffer>(*context_, name, bytes, nullptr));
  }

  Status write(BufferView target, std::span<const std::byte> bytes) override {
    HONE_TRY(gpu::check_range(target, std::ssize(bytes)));
    HONE_TRY(context_->enter());
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glBindBuffer(GL_COPY_WRITE_BUFFER, name_of(*target.buffer));
    glBufferSubData(GL_COPY_WRITE_BUFFER, target.offset, std::ssize(bytes), bytes.data());
    return check("write a buffer");
  }

  // Through a staging buffer: a driver may move a buffer that is mapped into host memory for good.
  Status read(BufferView source, std::span<std::byte> bytes) override {
    HONE_TRY(gpu::check_range(source, std::ssize(bytes)));
    HONE_TRY(context_->enter());
    const Index piece = std::min(std::ssize(bytes), kStagingBytes);
    if (staging_ == nullptr || staging_->bytes() < piece) {
      HONE_ASSIGN(staging_, make_buffer(piece, GL_STREAM_READ));
    }
    for (Index at = 0; at < std::ssize(bytes); at += piece) {
      const Index size = std::min(piece, std::ssize(bytes) - at);
      HONE_TRY(copy({source.buffer, source.offset + at}, {staging_.get()}, size));
      const void* mapped = glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, size, GL_MAP_READ_BIT);
      if (mapped == nullptr) break;
      std::memcpy(&bytes[at], mapped, size);
      glUnmapBuffer(GL_COPY_WRITE_BUFFER);
    }
    return check("read a buffer");
  }

  Status finish() override {
    HONE_TRY(context_->enter());
    glFinish();
    return check("run");
  }

  Status copy(BufferView source, BufferView target, Index bytes) override {
    HONE_TRY(context_->enter());
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glBindBuffer(GL_COPY_READ_BUFFER, name_of(*source.buffer));
    glBindBuffer(GL_COPY_WRITE_BUFFER, name_of(*target.buffer));
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, source.offset, target.offset,
                        bytes);
    return {};
  }

  Status dispatch(gpu::Program& program, const gpu::Dispatch& dispatch) override {
    const gpu::Command command{&program, dispatch};
    return enqueue(*context_, {&command, 1});
  }

  Result<std::unique_ptr<gpu::Replay>> make_replay(
      std::span<const gpu::Command> /*commands*/) override {
    return std::unique_ptr<gpu::Replay>(std::make_unique<GlReplay>(*this, *context_));
  }

  Result<std::unique_ptr<gpu::BoundLaunch>> bind(const gpu::UserLaunch& launch) override {
    return bind_launch(*context_, static_cast<const GlProgram&>(*launch.program).name(), launch);
  }

  Result<std::unique_ptr<gpu::Image>> make_image(std::span<const float> texels) override {
    HONE_TRY(context_->enter());
    GLuint name = 0;
    glGenTextures(1, &name);
    std::unique_ptr<gpu::Image> image = std::make_unique<GlImage>(*context_, name);
    const auto height = static_cast<GLsizei>(texels.size() / (4 * gpu::kImageWidth));
    bind_texture(name);
    glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    for (const GLenum setting :
         {GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS}) {
      glPixelStorei(setting, 0);
    }
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA32F, gpu::kImageWidth, height);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, gpu::kImageWidth, height, GL_RGBA, GL_FLOAT,
                    texels.data());
    // A float texture that asks for filtering is incomplete, and reads as zeros.
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    HONE_TRY(check("make an image"));
    return image;
  }

 private:
  Result<std::unique_ptr<Buffer>> make_buffer(Index bytes, GLenum usage) {
    if (bytes < 0 || bytes > info().max_buffer) {
      return bad_input("{} bytes are past the limit of {} for a buffer on {}", bytes,
                       info().max_buffer, info().name);
    }
    HONE_TRY(context_->enter());
    GLuint name = 0;
    glGenBuffers(1, &name);
    std::unique_ptr<Buffer> buffer = std::make_unique<GlBuffer>(
        *context_, name, bytes, [](GLuint own) { glDeleteBuffers(1, &own); });
    glBindBuffer(GL_COPY_WRITE_BUFFER, name);
    glBufferData(GL_COPY_WRITE_BUFFER, round_up(bytes, 4), nullptr, usage);
    HONE_TRY(check("allocate a buffer"));
    return buffer;
  }

  Result<std::shared_ptr<gpu::Program>> build(const std::string& source) override {
    HONE_TRY(context_->enter());
    const Name shader(*context_, glCreateShader(GL_COMPUTE_SHADER),
                      [](GLuint own) { glDeleteShader(own); });
    const char* start = source.c_str();
    glShaderSource(shader.name(), 1, &start, nullptr);
    glCompileShader(shader.name());
    auto program = std::make_shared<GlProgram>(*context_);
    glProgramParameteri(program->name(), GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
    glAttachShader(program->name(), shader.name());
    glLinkProgram(program->name());
    if (program->property(GL_LINK_STATUS) == GL_TRUE) return std::shared_ptr<gpu::Program>(program);
    std::array<char, 16384> compiled{};
    std::array<char, 2048> linked{};
    glGetShaderInfoLog(shader.name(), compiled.size(), nullptr, compiled.data());
    glGetProgramInfoLog(program->name(), linked.size(), nullptr, linked.data());
    return failure("GLES failed to compile a program: {} {}", compiled.data(), linked.data());
  }

  Result<std::shared_ptr<gpu::Program>> load(const std::string& binary) override {
    HONE_TRY(context_->enter());
    GLenum format = 0;
    if (binary.size() <= sizeof(format)) return failure("the program's binary is empty");
    std::memcpy(&format, binary.data(), sizeof(format));
    auto program = std::make_shared<GlProgram>(*context_);
    glProgramBinary(program->name(), format, &binary[sizeof(format)],
                    static_cast<GLsizei>(binary.size() - sizeof(format)));
    HONE_TRY(check("load a program"));
    if (program->property(GL_LINK_STATUS) != GL_TRUE) return failure("GLES refused a binary");
    return std::shared_ptr<gpu::Program>(program);
  }

  std::unique_ptr<Context> context_;
  std::unique_ptr<Buffer> staging_;
};

struct Survey {
  std::vector<void*> displays;
  std::vector<DeviceInfo> devices;
  Status refusal;  // Of the last display that failed.
};

// The displays that have GLES 3.1.
Result<Survey> survey() {
  HONE_ASSIGN(const std::vector<void*> displays, Context::displays());
  const KeepCurrent keep;
  Survey found;
  for (void* display : displays) {
    const Result<std::unique_ptr<Context>> context = Context::create(display);
    if (!context) {
      found.refusal = context.status();
      continue;
    }
    found.devices.push_back(describe(**context, static_cast<int>(found.displays.size())));
    found.displays.push_back(display);
  }
  if (found.devices.empty()) return found.refusal;
  return found;
}

}  // namespace

Result<std::vector<DeviceInfo>> list_devices() {
  HONE_ASSIGN(Survey found, survey());
  return std::move(found.devices);
}

Result<std::unique_ptr<Device>> open_device(const DeviceOptions& options) {
  HONE_ASSIGN(const Survey found, survey());
  HONE_ASSIGN(const int index, gpu::choose_device(found.devices, options));
  HONE_ASSIGN(std::unique_ptr<Context> context,
              Context::create(found.displays[index], options.minimum_limits));
  auto device = std::make_unique<GlDevice>(std::move(context), index, options);
  if (!options.index) device->warn_if_software(found.refusal.message());
  return std::unique_ptr<Device>(std::move(device));
}

Result<std::unique_ptr<Device>> adopt_device(const DeviceOptions& options) {
  HONE_ASSIGN(std::unique_ptr<Context> context, Context::adopt_current());
  return std::unique_ptr<Device>(std::make_unique<GlDevice>(std::move(context), 0, options));
}

Result<std::unique_ptr<Buffer>> wrap_buffer(Device& device, unsigned name) {
  if (device.info().backend != Backend::gles) {
    return bad_input("a GL buffer needs a gles device, not {}", to_string(device.info().backend));
  }
  return static_cast<GlDevice&>(device).wrap(name);
}

unsigned name_of(const Buffer& buffer) { return static_cast<const GlBuffer&>(buffer).name(); }

}  // namespace hone::internal::gles
