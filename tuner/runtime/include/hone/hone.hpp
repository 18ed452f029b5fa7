// libhone runs a network, or one layer, in the way that `hone tune` found fastest on the device.
//
//   auto device = hone::Device::open(hone::Backend::cpu);
//   auto network = hone::Network::open("app.hone");
//   auto session = device->prepare(*network);
//   hone::Status status = session->run({*input}, {*output});
//
// It never tunes, prints or aborts, and holds no global state. A call that returns a Status or a
// Result gives Code::failure when memory runs out. The others throw only std::bad_alloc.
//
// Network, Problem and Database are immutable values, cheap to copy. Device, Buffer, Session and
// Operator are move-only handles, and one that was moved from may only be assigned to or destroyed.
// Each keeps its device alive, so they may be destroyed in any order.
//
// Threads may share a device, and use separate sessions, operators and buffers at once. The
// exception is GLES, where a device and all that it made belong to one thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hone/status.hpp"
#include "hone/types.hpp"

#define HONE_API __attribute__((visibility("default")))

namespace hone {

namespace internal {
struct Access;
struct BufferState;
struct DatabaseState;
struct DeviceState;
struct NetworkState;
struct OperatorState;
struct ProblemState;
struct SessionState;
}  // namespace internal

// Of the library that is linked: "0.1.0".
HONE_API const char* version();

// An operator with its shapes, attributes, layout and data type. It needs no device.
class HONE_API Problem {
 public:
  // `layout` and `dtype` apply unless the line names its own.
  static Result<Problem> parse(std::string_view line, Layout layout = Layout::nchw,
                               DataType dtype = DataType::f32);

  // The canonical line, which is the same for every spelling.
  const std::string& key() const;
  Layout layout() const;
  DataType dtype() const;

  // The shapes of weights or a bias that the operator doesn't have are empty.
  const std::vector<Shape>& input_shapes() const;
  const Shape& weights_shape() const;
  const Shape& bias_shape() const;
  const Shape& output_shape() const;

  // Most operands have dtype(), but indices, conditions and casts differ.
  DataType input_dtype(std::size_t input) const;
  DataType output_dtype() const;

  // Of a dense tensor in this problem's data type. Zero for an empty shape.
  std::int64_t bytes_of(const Shape& shape) const;

 private:
  friend internal::Access;
  Problem() = default;
  std::shared_ptr<const internal::ProblemState> state_;
};

// The choices of any number of files, read once. Opening never fails: a file that is missing,
// damaged, foreign or too new adds a warning and no choices, so that inference goes on.
class HONE_API Database {
 public:
  Database() = default;  // No choices.

  // Neither the file nor the bytes are needed afterwards.
  static Database open(const std::string& path);
  static Database from_memory(std::span<const std::byte> bytes);

  // The choices and warnings of both. Where both have a choice, that of `later` wins.
  Database layered_with(const Database& later) const;

  std::vector<std::string> warnings() const;

 private:
  friend internal::Access;
  std::shared_ptr<const internal::DatabaseState> state_;
};

// The config that a problem gets on a device, and why, as `hone explain` shows them.
struct Selection {
  enum class Source {
    exact,     // Tuned for this problem, device, driver and limit on threads.
    stale,     // Likewise, but under another driver or version of the kernel.
    nearest,   // Tuned for something similar.
    fallback,  // The default, which a rule picks.
    given,     // PrepareOptions::config.
  };

  std::string config;
  Source source = Source::fallback;
  std::string reason;
  double seconds = 0;  // The stored time of one run. Zero unless the source is exact or stale.
};

// "exact", "stale", "nearest", "default" or "given".
HONE_API const char* name_of(Selection::Source source);

// Memory on a device. Tensors in it are dense, with no padding.
class HONE_API Buffer {
 public:
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  std::int64_t bytes() const;

  // Both come after all earlier runs on the device, and are complete on return.
  Status write(std::span<const std::byte> bytes, std::int64_t offset = 0);
  Status read(std::span<std::byte> bytes, std::int64_t offset = 0) const;

  // What the buffer is to its backend; null or zero on another. It stays the buffer's.
  void* host_memory() const;
  void* opencl_memory() const;  // A cl_mem.
  unsigned gles_name() const;

 private:
  friend internal::Access;
  Buffer();
  std::unique_ptr<internal::BufferState> state_;
};

// Where a tensor starts. Like a std::span it owns nothing, and it stays valid if its buffer is
// moved.
class HONE_API View {
 public:
  View() = default;

  // `offset` counts bytes, and is a multiple of Device::alignment().
  View(const Buffer& buffer, std::int64_t offset = 0);

 private:
  friend internal::Access;
  const internal::BufferState* buffer_ = nullptr;
  std::int64_t offset_ = 0;
};

// A problem made ready on a device: its weights packed, and its programs compiled.
class HONE_API Operator {
 public:
  Operator(Operator&& other) noexcept;
  Operator& operator=(Operator&& other) noexcept;
  ~Operator();

  const Problem& problem() const;
  const Selection& selection() const;
  std::int64_t workspace_bytes() const;

  // Allocates nothing. On a GPU it only enqueues, and later runs on the device see its output. A
  // view that is too small, misaligned or of another device is refused, as is an output or a
  // workspace that overlaps anything else. Without a `workspace` the operator uses its own.
  Status run(std::span<const View> inputs, View output, View workspace = {});
  Status run(std::initializer_list<View> inputs, View output, View workspace = {}) {
    return run(std::span(inputs.begin(), inputs.size()), output, workspace);
  }

 private:
  friend internal::Access;
  Operator();
  std::unique_ptr<internal::OperatorState> state_;
};

// An input or an output of a network. It is dense and row-major, in the model's own shape and type.
struct Port {
  std::string name;
  Shape shape;  // Empty for a scalar.
  DataType dtype = DataType::f32;
  std::int64_t bytes = 0;
};

// The sizes of a model's symbolic dimensions, by name.
using Dimensions = std::map<std::string, std::int64_t>;

// A whole network at one set of input sizes, from a package that `hone pack` made. It needs no
// device.
class HONE_API Network {
 public:
  // Each gives the package's first size. A package that is damaged, foreign or too new gives
  // Code::bad_input. Its weights are read and checked by Device::prepare(), so the file stays open
  // while a Network from it lasts.
  static Result<Network> open(const std::string& path);

  // The first copies the bytes. The second reads them in place, and keeps `owner` meanwhile, which
  // may be null for bytes that last.
  static Result<Network> from_memory(std::span<const std::byte> bytes);
  static Result<Network> from_memory(std::span<const std::byte> bytes,
                                     std::shared_ptr<const void> owner);

  // In the model's order.
  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  const Dimensions& dimensions() const;

  // Every size that the package holds, or the first that has these dimensions or input shapes.
  std::size_t size_count() const;
  std::vector<Network> sizes() const;
  Result<Network> with_sizes(const Dimensions& sizes) const;
  Result<Network> for_inputs(const std::vector<Shape>& shapes) const;

  // Whether the package has users' kernels; see DeviceOptions::allow_code.
  bool holds_code() const;

  // What a user should know of how the model was imported.
  const std::vector<std::string>& notes() const;

 private:
  friend internal::Access;
  Network() = default;
  std::shared_ptr<const internal::NetworkState> state_;
};

// A network made ready on a device, with memory for one run at a time.
class HONE_API Session {
 public:
  // A problem that the network runs.
  struct Step {
    std::string key;
    std::int64_t count = 1;
    Selection selection;
  };

  struct Binding {
    std::string_view name;
    View view;
  };

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const std::vector<Step>& steps() const;

  // The session's own memory, and that which it shares with the others of its network.
  std::int64_t arena_bytes() const;
  std::int64_t shared_bytes() const;

  // One view for each port, in order. Allocates nothing. On a GPU it only enqueues, and later runs
  // on the device see its outputs. A view that is too small, misaligned or of another device is
  // refused, as is an output that overlaps anything else.
  Status run(std::span<const View> inputs, std::span<const View> outputs);
  Status run(std::initializer_list<View> inputs, std::initializer_list<View> outputs) {
    return run(std::span(inputs), std::span(outputs));
  }

  // The same, with each port named once, in any order.
  Status run_named(std::span<const Binding> inputs, std::span<const Binding> outputs);
  Status run_named(std::initializer_list<Binding> inputs, std::initializer_list<Binding> outputs) {
    return run_named(std::span(inputs), std::span(outputs));
  }

 private:
  friend internal::Access;
  Session();
  std::unique_ptr<internal::SessionState> state_;
};

// An app's thread pool. It calls `task(context, slot)` for slot 0, and for as many of the other
// slots below `threads` as it likes, each at most once, and returns when those calls have. Any one
// call would do all the work, so a busy pool need not wait for a free thread.
using ThreadPool = std::function<void(int threads, void (*task)(void*, int), void* context)>;

struct DeviceOptions {
  Database database = {};

  // As `hone devices` numbers them. Without it, hardware is preferred to a software device.
  std::optional<int> index = {};

  // Bounds each operator's workspace plus the growth of its weights when packed.
  std::int64_t max_workspace_bytes = std::int64_t{256} << 20;

  // CPU: the most threads (zero for one on each core), and the cores allowed (empty for all). With
  // a `thread_pool`, hone starts no threads.
  int threads = 0;
  std::vector<int> cores = {};
  ThreadPool thread_pool = {};

  // GPU: a folder in which compiled programs are kept. Empty for none.
  std::string program_cache = {};

  // Leaves out the variants, such as Winograd, in which a NaN or an outlier can reach outputs that
  // don't depend on it, even where a database has chosen one.
  bool strict_math = false;

  // Lets a package that holds users' kernels compile and run them. That is any code at all, so it
  // is only for packages that the app trusts. Without it, hone's own kernels take their place.
  bool allow_code = false;
};

// Host memory, row-major whatever the layout, in the problem's data type. It is copied, so it may
// be freed once prepare() returns.
struct Weights {
  std::span<const std::byte> weights = {};
  std::span<const std::byte> bias = {};  // Empty for none.
};

struct PrepareOptions {
  // Allocates no workspace: each run is given one, which operators that run in turn may share.
  bool shared_workspace = false;

  // A line of `hone space`, in place of the database's choice.
  std::string config = {};
};

class HONE_API Device {
 public:
  // Gives Code::unavailable where the backend is not built in, or has no driver or device.
  static Result<Device> open(Backend backend, const DeviceOptions& options = {});

  // On an app's cl_context and in-order cl_command_queue, which are retained.
  static Result<Device> from_opencl(void* context, void* queue, const DeviceOptions& options = {});

  // On the app's GLES 3.1 context that is current now. It must be current at each call, and when
  // the device and all that it made are destroyed.
  static Result<Device> from_current_gles(const DeviceOptions& options = {});

  Device(Device&&) noexcept = default;
  Device& operator=(Device&&) noexcept = default;
  ~Device() = default;

  Backend backend() const;
  const std::string& name() const;

  // Empty, unless a GPU is there but didn't open, and this device runs on the CPU in its place.
  const std::string& warning() const;

  // Any multiple of this is a valid offset for a view.
  std::int64_t alignment() const;

  // The contents start undefined.
  Result<Buffer> allocate(std::int64_t bytes);

  // An app's own memory, with no copy. A cl_mem is retained; the others must outlive the result.
  Result<Buffer> wrap_host(void* memory, std::int64_t bytes);
  Result<Buffer> wrap_opencl(void* memory);
  Result<Buffer> wrap_gles(unsigned name);

  // What prepare() would use, unless the device then can't build or launch that.
  Result<Selection> select(const Problem& problem) const;

  Result<Operator> prepare(const Problem& problem, const Weights& weights = {},
                           const PrepareOptions& options = {});

  // The device's database is layered over the package's choices. While a session of this network,
  // or of a copy of it, lasts on the device, a new one shares its packed weights and programs.
  Result<Session> prepare(const Network& network);

  // Waits for all earlier runs.
  Status finish();

  // The problems and steps prepared so far that had no exact choice, as a workload for `hone tune`.
  // The file is written atomically.
  std::string missed() const;
  Status write_missed(const std::string& path) const;

 private:
  friend internal::Access;
  Device() = default;
  std::shared_ptr<internal::DeviceState> state_;
};

// What a network would cost on one device in one layout, from the stored times of its layers.
struct Estimate {
  std::size_t device = 0;  // Its place among those given to rank().
  Layout layout = Layout::nchw;
  std::int64_t problems = 0;  // Distinct ones.
  std::int64_t covered = 0;   // Those that have a stored time, which are all that `seconds` counts.
  double seconds = 0;
};

// Each device in each layout, best first: the most covered, then the fastest. `lines` are those of
// a workload, so they may have counts; one that names a layout keeps it.
HONE_API Result<std::vector<Estimate>> rank(const std::vector<const Device*>& devices,
                                            const std::vector<std::string>& lines,
                                            DataType dtype = DataType::f32);

}  // namespace hone
