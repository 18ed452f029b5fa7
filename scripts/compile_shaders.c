// Compiles GLES compute shaders, and prints what the driver says of each. It is small, as it runs
// under an emulator. It prints the renderer and its limits, and then takes shaders on its standard
// input, each ended by a zero byte. An answer is the driver's messages, and then an empty line.
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl32.h>
#include <stdio.h>
#include <stdlib.h>

static void print_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                          const GLchar* text, const void* context) {
  printf("%.*s\n", length > 0 && text[length - 1] == '\n' ? length - 1 : length, text);
}

int main(void) {
  const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION,
                            3,
                            EGL_CONTEXT_MINOR_VERSION,
                            1,
                            EGL_CONTEXT_OPENGL_DEBUG,
                            EGL_TRUE,
                            EGL_NONE};
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
  eglInitialize(display, NULL, NULL);
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
  if (!eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) || !context) return 1;
  GLint group_size = 0;
  GLint shared_bytes = 0;
  glGetIntegerv(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS, &group_size);
  glGetIntegerv(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE, &shared_bytes);
  printf("%s\n%d\n%d\n\n", glGetString(GL_RENDERER), group_size, shared_bytes);
  glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
  glDebugMessageControl(GL_DONT_CARE, GL_DONT_CARE, GL_DONT_CARE, 0, NULL, GL_TRUE);
  glDebugMessageCallback(print_message, NULL);
  char* text = NULL;
  size_t room = 0;
  while (fflush(stdout) == 0 && getdelim(&text, &room, 0, stdin) > 0) {
    const char* const texts[] = {text};
    glDeleteProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, texts));
    puts("");
  }
  free(text);
  return 0;
}
