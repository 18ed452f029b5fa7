/* libhone for C. It mirrors hone/hone.hpp, where the contracts are.
 *
 * A call that can fail returns a hone_status, and on failure sets its result to null. No exception
 * crosses this interface. Each *_destroy takes null, and handles may be destroyed in any order. A
 * function that returns no status needs a handle that is not null, and what it gives lasts as long
 * as that handle.
 */
#ifndef HONE_HONE_H
#define HONE_HONE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum hone_status {
  HONE_OK = 0,
  HONE_FAILURE = 1,
  HONE_BAD_INPUT = 2,
  HONE_UNAVAILABLE = 5
} hone_status;

/* These are plain numbers, so that a wrong one can be refused. */
typedef int hone_backend;
enum { HONE_BACKEND_CPU, HONE_BACKEND_OPENCL, HONE_BACKEND_GLES };
typedef int hone_layout;
enum { HONE_NCHW, HONE_NHWC };
typedef int hone_dtype;
enum { HONE_F32, HONE_F16, HONE_U8, HONE_I8, HONE_I32, HONE_I64, HONE_BOOL };

typedef struct hone_problem hone_problem;
typedef struct hone_options hone_options;
typedef struct hone_device hone_device;
typedef struct hone_buffer hone_buffer;
typedef struct hone_operator hone_operator;
typedef struct hone_network hone_network;
typedef struct hone_session hone_session;

const char* hone_version(void);

/* Of the last call that failed on this thread. */
const char* hone_error_message(void);

/* Problems. */

/* `bytes` is in the operand's own type. One that the problem doesn't have has rank 0 and none. */
typedef struct hone_shape {
  size_t rank;
  const int64_t* sizes;
  int64_t bytes;
} hone_shape;

hone_status hone_problem_parse(const char* line, hone_layout layout, hone_dtype dtype,
                               hone_problem** problem);
void hone_problem_destroy(hone_problem* problem);
const char* hone_problem_key(const hone_problem* problem);
size_t hone_problem_input_count(const hone_problem* problem);
hone_shape hone_problem_input(const hone_problem* problem, size_t index);
hone_shape hone_problem_weights(const hone_problem* problem);
hone_shape hone_problem_bias(const hone_problem* problem);
hone_shape hone_problem_output(const hone_problem* problem);

/* Most operands have the problem's type, but indices, conditions and casts differ. */
hone_dtype hone_problem_dtype(const hone_problem* problem);
hone_dtype hone_problem_input_dtype(const hone_problem* problem, size_t index);
hone_dtype hone_problem_output_dtype(const hone_problem* problem);

/* Options, with the databases. One set may open any number of devices, which don't need it after.
 */

typedef void (*hone_task)(void* context, int slot);
typedef void (*hone_thread_pool)(void* pool, int threads, hone_task task, void* context);

hone_status hone_options_create(hone_options** options);
void hone_options_destroy(hone_options* options);

/* The later database wins. One that can't be used gives HONE_OK and a warning. */
hone_status hone_options_add_database(hone_options* options, const char* path);
hone_status hone_options_add_database_memory(hone_options* options, const void* bytes, size_t size);

/* Null past the last. It lasts until the next database is added. */
const char* hone_options_warning(const hone_options* options, size_t index);

hone_status hone_options_set_index(hone_options* options, int index);
hone_status hone_options_set_max_workspace(hone_options* options, int64_t bytes);
hone_status hone_options_set_strict_math(hone_options* options, int is_strict);
hone_status hone_options_set_allow_code(hone_options* options, int is_allowed);
hone_status hone_options_set_threads(hone_options* options, int threads);
hone_status hone_options_set_cores(hone_options* options, const int* cores, size_t count);
hone_status hone_options_set_thread_pool(hone_options* options, hone_thread_pool run, void* pool);
hone_status hone_options_set_program_cache(hone_options* options, const char* folder);

/* Devices. `options` may be null. */

hone_status hone_device_open(hone_backend backend, const hone_options* options,
                             hone_device** device);
hone_status hone_device_from_opencl(void* context, void* queue, const hone_options* options,
                                    hone_device** device);
hone_status hone_device_from_current_gles(const hone_options* options, hone_device** device);
void hone_device_destroy(hone_device* device);
const char* hone_device_name(const hone_device* device);
int64_t hone_device_alignment(const hone_device* device);
hone_status hone_device_finish(hone_device* device);
hone_status hone_device_write_missed(const hone_device* device, const char* path);

typedef struct hone_estimate {
  size_t device;
  hone_layout layout;
  int64_t problems;
  int64_t covered;
  double seconds;
} hone_estimate;

/* `estimates` has room for two for each device. */
hone_status hone_rank(hone_device* const* devices, size_t device_count, const char* const* lines,
                      size_t line_count, hone_dtype dtype, hone_estimate* estimates);

/* Buffers. */

hone_status hone_buffer_allocate(hone_device* device, int64_t bytes, hone_buffer** buffer);
hone_status hone_buffer_wrap_host(hone_device* device, void* memory, int64_t bytes,
                                  hone_buffer** buffer);
hone_status hone_buffer_wrap_opencl(hone_device* device, void* memory, hone_buffer** buffer);
hone_status hone_buffer_wrap_gles(hone_device* device, unsigned name, hone_buffer** buffer);
void hone_buffer_destroy(hone_buffer* buffer);
hone_status hone_buffer_write(hone_buffer* buffer, int64_t offset, const void* bytes, size_t size);
hone_status hone_buffer_read(const hone_buffer* buffer, int64_t offset, void* bytes, size_t size);
void* hone_buffer_host_memory(const hone_buffer* buffer);
void* hone_buffer_opencl_memory(const hone_buffer* buffer);
unsigned hone_buffer_gles_name(const hone_buffer* buffer);

/* Operators. */

typedef struct hone_weights {
  const void* weights;
  size_t weights_bytes;
  const void* bias; /* Null, with no bytes, for none. */
  size_t bias_bytes;
} hone_weights;

typedef struct hone_view {
  const hone_buffer* buffer;
  int64_t offset;
} hone_view;

enum { HONE_SHARED_WORKSPACE = 1 };

/* `weights` is null for data movement, and `config` is null for the database's choice. */
hone_status hone_operator_prepare(hone_device* device, const hone_problem* problem,
                                  const hone_weights* weights, const char* config, unsigned flags,
                                  hone_operator** op);
void hone_operator_destroy(hone_operator* op);
const char* hone_operator_config(const hone_operator* op);
const char* hone_operator_source(const hone_operator* op);
const char* hone_operator_reason(const hone_operator* op);
int64_t hone_operator_workspace_bytes(const hone_operator* op);

/* `workspace` is null for the operator's own. */
hone_status hone_operator_run(hone_operator* op, const hone_view* inputs, size_t input_count,
                              hone_view output, const hone_view* workspace);

/* Networks. */

/* Past the last, the name is null. */
typedef struct hone_port {
  const char* name;
  hone_shape shape;
  hone_dtype dtype;
} hone_port;

typedef struct hone_dimension {
  const char* name;
  int64_t size;
} hone_dimension;

/* The bytes are not copied, and must outlive each network that comes of them. */
enum { HONE_BORROW_BYTES = 1 };

hone_status hone_network_open(const char* path, hone_network** network);
hone_status hone_network_from_memory(const void* bytes, size_t size, unsigned flags,
                                     hone_network** network);
void hone_network_destroy(hone_network* network);
size_t hone_network_input_count(const hone_network* network);
size_t hone_network_output_count(const hone_network* network);
hone_port hone_network_input(const hone_network* network, size_t index);
hone_port hone_network_output(const hone_network* network, size_t index);

/* Past the last, the name or the note is null. */
hone_dimension hone_network_dimension(const hone_network* network, size_t index);
const char* hone_network_note(const hone_network* network, size_t index);

/* Another size from the same package: by its place, or the first with these dimensions. */
size_t hone_network_size_count(const hone_network* network);
hone_status hone_network_size(const hone_network* network, size_t index, hone_network** sized);
hone_status hone_network_with_sizes(const hone_network* network, const hone_dimension* sizes,
                                    size_t count, hone_network** sized);

/* Sessions. */

/* Past the last, the key is null. */
typedef struct hone_step {
  const char* key;
  int64_t count;
  const char* config;
  const char* source;
  const char* reason;
} hone_step;

typedef struct hone_binding {
  const char* name;
  hone_view view;
} hone_binding;

hone_status hone_session_prepare(hone_device* device, const hone_network* network,
                                 hone_session** session);
void hone_session_destroy(hone_session* session);
hone_step hone_session_step(const hone_session* session, size_t index);
int64_t hone_session_arena_bytes(const hone_session* session);
int64_t hone_session_shared_bytes(const hone_session* session);
hone_status hone_session_run(hone_session* session, const hone_view* inputs, size_t input_count,
                             const hone_view* outputs, size_t output_count);
hone_status hone_session_run_named(hone_session* session, const hone_binding* inputs,
                                   size_t input_count, const hone_binding* outputs,
                                   size_t output_count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
