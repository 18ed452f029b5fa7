/* Times each size of a package, from C:
 *   hone-example-network APP.hone [--backend NAME] [--db FILE] [--cache FOLDER] [--code allow] */
#define _POSIX_C_SOURCE 200809L
#include <hone/hone.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kMostPorts = 64, kRuns = 5 };

static void require(int is_fine, int status, const char* message) {
  if (is_fine) return;
  fputs(message, stderr);
  fputs("\n", stderr);
  exit(status);
}

static void check(hone_status status) {
  require(status == HONE_OK, (int)status, hone_error_message());
}

static double milliseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

/* Zeros are valid in every type, as token ids too. */
static hone_buffer* zeros_for(hone_device* device, const char* role, hone_port port) {
  printf("%s %s:", role, port.name);
  for (size_t axis = 0; axis < port.shape.rank; ++axis) {
    printf("%s%lld", axis == 0 ? " " : "x", (long long)port.shape.sizes[axis]);
  }
  puts(port.shape.rank == 0 ? " a scalar" : "");
  hone_buffer* buffer = NULL;
  check(hone_buffer_allocate(device, port.shape.bytes, &buffer));
  void* zeros = calloc(1, (size_t)port.shape.bytes);
  require(zeros != NULL, 1, "out of memory");
  check(hone_buffer_write(buffer, 0, zeros, (size_t)port.shape.bytes));
  free(zeros);
  return buffer;
}

static void time_network(hone_device* device, const hone_network* network) {
  const size_t inputs = hone_network_input_count(network);
  const size_t outputs = hone_network_output_count(network);
  require(inputs + outputs <= kMostPorts, 2, "this example takes 64 inputs and outputs at most");
  hone_buffer* buffers[kMostPorts] = {NULL};
  hone_view views[kMostPorts] = {{NULL, 0}};
  for (size_t i = 0; i < inputs + outputs; ++i) {
    buffers[i] = i < inputs ? zeros_for(device, "input", hone_network_input(network, i))
                            : zeros_for(device, "output", hone_network_output(network, i - inputs));
    views[i].buffer = buffers[i];
  }

  double times[kRuns + 2] = {milliseconds()};
  hone_session* session = NULL;
  check(hone_session_prepare(device, network, &session));
  times[1] = milliseconds();
  for (int run = 0; run < kRuns; ++run) {
    check(hone_session_run(session, views, inputs, views + inputs, outputs));
    check(hone_device_finish(device));
    times[run + 2] = milliseconds();
  }

  hone_step step;
  for (size_t i = 0; (step = hone_session_step(session, i)).key != NULL; ++i) {
    printf("  %-7s  %s  [%s]\n", step.source, step.key, step.config);
  }
  printf("preparing took %.1f ms, the first run %.3f ms, and each later one %.3f ms\n",
         times[1] - times[0], times[2] - times[1], (times[kRuns + 1] - times[2]) / (kRuns - 1));
  hone_session_destroy(session);
  for (size_t i = 0; i < inputs + outputs; ++i) hone_buffer_destroy(buffers[i]);
}

int main(int argc, char** argv) {
  const char* usage =
      "usage: APP.hone [--backend cpu|opencl|gles] [--db FILE] [--cache FOLDER] [--code allow]";
  const char* backends[] = {"cpu", "opencl", "gles"};
  require(argc % 2 == 0, 2, usage);
  hone_backend backend = HONE_BACKEND_CPU;
  hone_options* options = NULL;
  check(hone_options_create(&options));
  for (int i = 2; i < argc; i += 2) {
    if (strcmp(argv[i], "--db") == 0) {
      check(hone_options_add_database(options, argv[i + 1]));
    } else if (strcmp(argv[i], "--cache") == 0) {
      check(hone_options_set_program_cache(options, argv[i + 1]));
    } else if (strcmp(argv[i], "--code") == 0) {
      check(hone_options_set_allow_code(options, strcmp(argv[i + 1], "allow") == 0));
    } else {
      backend = HONE_BACKEND_GLES;
      while (backend >= 0 && strcmp(argv[i + 1], backends[backend]) != 0) --backend;
      require(strcmp(argv[i], "--backend") == 0 && backend >= 0, 2, usage);
    }
  }
  for (size_t i = 0; hone_options_warning(options, i) != NULL; ++i) {
    printf("warning: %s\n", hone_options_warning(options, i));
  }

  hone_network* package = NULL;
  hone_device* device = NULL;
  check(hone_network_open(argv[1], &package));
  check(hone_device_open(backend, options, &device));
  for (size_t i = 0; i < hone_network_size_count(package); ++i) {
    hone_network* network = NULL;
    check(hone_network_size(package, i, &network));
    time_network(device, network);
    hone_network_destroy(network);
  }
  hone_device_destroy(device);
  hone_network_destroy(package);
  hone_options_destroy(options);
  return 0;
}
