#include "kernels/backends/gles/user_launch.hpp"

#include <epoxy/gl.h>

#include "kernels/backends/gles/device.hpp"

namespace hone::internal::gles {
namespace {

// A driver may drop a write past the range that is bound. So a range takes in this much of what
// follows its tensor, where a check has its guard zone.
constexpr Index kOverreach = 4096;

class GlLaunch final : public gpu::BoundLaunch {
 public:
  GlLaunch(const Context& context, GLuint program, gpu::UserLaunch launch,
           std::array<GLuint, 3> groups)
      : context_(context), program_(program), launch_(std::move(launch)), groups_(groups) {}

  // Programs are shared, so each run sets the numbers.
  void set_numbers() const {
    glUseProgram(program_);
    for (GLint location = 0; const auto& argument : launch_.arguments) {
      if (const auto* integer = std::get_if<std::int32_t>(&argument))
        glUniform1i(location++, *integer);
      if (const auto* real = std::get_if<float>(&argument)) glUniform1f(location++, *real);
    }
  }

  Status run(const std::function<BufferView(Index)>& view_of) override {
    HONE_TRY(context_.enter());
    set_numbers();
    for (GLuint binding = 0; const auto& argument : launch_.arguments) {
      const auto* tensor = std::get_if<gpu::UserLaunch::Tensor>(&argument);
      if (tensor == nullptr) continue;
      const auto [buffer, offset] = view_of(tensor->place);
      const Index bytes = std::min(tensor->bytes + kOverreach, buffer->bytes() - offset);
      glBindBufferRange(GL_SHADER_STORAGE_BUFFER, binding++, name_of(*buffer), offset,
                        round_up(bytes, 4));
    }
    glDispatchCompute(groups_[0], groups_[1], groups_[2]);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    return {};
  }

 private:
  const Context& context_;
  GLuint program_;
  gpu::UserLaunch launch_;
  std::array<GLuint, 3> groups_;
};

}  // namespace

Result<std::unique_ptr<gpu::BoundLaunch>> bind_launch(const Context& context, unsigned program,
                                                      gpu::UserLaunch launch) {
  HONE_TRY(context.enter());
  std::array<GLint, 3> own{};
  glGetProgramiv(program, GL_COMPUTE_WORK_GROUP_SIZE, own.data());
  launch.local.resize(3, 1);
  launch.global.resize(3, 1);
  if (!std::ranges::equal(own, launch.local)) {
    return failure("the shader's work group is {}, but `local` is {}; declare it with LOCAL_X",
                   to_string(Shape(own.begin(), own.end())), to_string(launch.local));
  }
  std::array<GLuint, 3> groups{};
  for (GLuint axis = 0; axis < groups.size(); ++axis) {
    GLint most = 0;
    glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis, &most);
    const Index count = launch.global[axis] / launch.local[axis];
    if (count > most) return failure("{} work groups are past the limit of {}", count, most);
    groups[axis] = static_cast<GLuint>(count);
  }
  auto bound = std::make_unique<GlLaunch>(context, program, std::move(launch), groups);
  bound->set_numbers();
  if (glGetError() != GL_NO_ERROR) {
    return failure("the shader needs an int or a float uniform for each number, from location 0");
  }
  return std::unique_ptr<gpu::BoundLaunch>(std::move(bound));
}

}  // namespace hone::internal::gles
