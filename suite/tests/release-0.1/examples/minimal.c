/* One convolution from C: hone-example-minimal [--backend NAME] [--layout NAME] [--db FILE] */
#define _POSIX_C_SOURCE 200809L
#include <hone/hone.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kChannels = 16, kSide = 32, kOutSide = kSide - 2, kRuns = 20 };

static float input[kChannels * kSide * kSide];
static float filters[kChannels * kChannels * 3 * 3];
static float output[kChannels * kOutSide * kOutSide];

static void check(hone_status status) {
  if (status == HONE_OK) return;
  fputs(hone_error_message(), stderr);
  fputs("\n", stderr);
  exit((int)status);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void convolve(hone_backend backend, const hone_options* options,
                     const hone_problem* problem) {
  hone_device* device = NULL;
  hone_operator* conv = NULL;
  hone_buffer* x = NULL;
  hone_buffer* y = NULL;
  const hone_weights weights = {filters, sizeof filters, NULL, 0};
  check(hone_device_open(backend, options, &device));
  check(hone_operator_prepare(device, problem, &weights, NULL, 0, &conv));
  check(hone_buffer_allocate(device, hone_problem_input(problem, 0).bytes, &x));
  check(hone_buffer_allocate(device, hone_problem_output(problem).bytes, &y));
  check(hone_buffer_write(x, 0, input, sizeof input));

  const hone_view from = {x, 0};
  const hone_view to = {y, 0};
  check(hone_operator_run(conv, &from, 1, to, NULL));
  check(hone_buffer_read(y, 0, output, sizeof output));
  for (size_t i = 0; i < sizeof output / sizeof *output; ++i) {
    if (output[i] > 71.99F && output[i] < 72.01F) continue; /* 16 x 3 x 3 halves. */
    fputs("the output is wrong\n", stderr);
    exit(4);
  }

  const double start = now();
  for (int i = 0; i < kRuns; ++i) check(hone_operator_run(conv, &from, 1, to, NULL));
  check(hone_device_finish(device));
  printf("%8.1f us  %-7s  %s\n", (now() - start) / kRuns * 1e6, hone_operator_source(conv),
         hone_operator_config(conv));

  hone_operator_destroy(conv);
  hone_buffer_destroy(x);
  hone_buffer_destroy(y);
  hone_device_destroy(device);
}

int main(int argc, char** argv) {
  hone_backend backend = HONE_BACKEND_CPU;
  hone_layout layout = HONE_NCHW;
  hone_options* tuned = NULL;
  check(hone_options_create(&tuned));
  for (int i = 1; i < argc; i += 2) {
    const char* value = i + 1 < argc ? argv[i + 1] : "";
    const int is_backend = strcmp(argv[i], "--backend") == 0;
    const int is_layout = strcmp(argv[i], "--layout") == 0;
    if (strcmp(argv[i], "--db") == 0) {
      check(hone_options_add_database(tuned, value));
    } else if (is_backend && strcmp(value, "opencl") == 0) {
      backend = HONE_BACKEND_OPENCL;
    } else if (is_backend && strcmp(value, "gles") == 0) {
      backend = HONE_BACKEND_GLES;
    } else if (is_layout && strcmp(value, "nhwc") == 0) {
      layout = HONE_NHWC;
    } else if (!(is_backend && strcmp(value, "cpu") == 0) &&
               !(is_layout && strcmp(value, "nchw") == 0)) {
      fputs("options: --backend cpu|opencl|gles, --layout nchw|nhwc, --db FILE\n", stderr);
      return 2;
    }
  }
  for (size_t i = 0; hone_options_warning(tuned, i) != NULL; ++i) {
    printf("warning: %s\n", hone_options_warning(tuned, i));
  }

  for (size_t i = 0; i < sizeof input / sizeof *input; ++i) input[i] = 1;
  for (size_t i = 0; i < sizeof filters / sizeof *filters; ++i) filters[i] = 0.5F;
  hone_problem* problem = NULL;
  check(hone_problem_parse("conv input=1x16x32x32 out=16 kernel=3", layout, HONE_F32, &problem));
  puts(hone_problem_key(problem));
  convolve(backend, NULL, problem);
  convolve(backend, tuned, problem);
  hone_problem_destroy(problem);
  hone_options_destroy(tuned);
  return 0;
}
