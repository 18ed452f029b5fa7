// hone._core: libhone's public API, as hone/_core.pyi declares it. The package's Python files check
// arrays' shapes and types, and see that one thread at a time uses a session or an operator.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "hone/hone.hpp"
#include "hone/onnx.hpp"

namespace hone {
namespace {

namespace nb = nanobind;
using Path = std::filesystem::path;

// Once Python is ending, it unwinds a daemon thread that asks for the GIL, which would abort the
// process from a destructor. Such a thread waits for the end instead.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

using WithoutGil = nb::call_guard<ReleasedGil>;

// The bytes of C-contiguous arrays, which stay where they are while this lasts. It is made and
// destroyed with the GIL.
class Arrays {
 public:
  explicit Arrays(std::size_t most) { views_.reserve(most); }  // A Py_buffer mustn't move.
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays() {
    for (Py_buffer& view : views_) PyBuffer_Release(&view);
  }

  // None has no bytes.
  void add(nb::handle array, int flags = PyBUF_SIMPLE) {
    Py_buffer& view = views_.emplace_back();
    if (array.is_none() || PyObject_GetBuffer(array.ptr(), &view, flags) == 0) return;
    views_.pop_back();
    throw nb::python_error();
  }

  std::size_t size() const { return views_.size(); }
  std::span<std::byte> operator[](std::size_t i) const {
    return {static_cast<std::byte*>(views_[i].buf), static_cast<std::size_t>(views_[i].len)};
  }

 private:
  std::vector<Py_buffer> views_;
};

struct Failure : std::runtime_error {
  explicit Failure(const Status& status) : runtime_error(status.message()), code(status.code()) {}
  Code code;
};

void check(const Status& status) {
  if (!status) throw Failure(status);
}

template <typename T>
T value_of(Result<T> result) {
  check(result.status());
  return *std::move(result);
}

void translate(const std::exception_ptr& thrown, void* /*context*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure& failure) {
    const nb::object error =
        nb::module_::import_("hone._errors")
            .attr("error_of")(static_cast<int>(failure.code), nb::bytes(failure.what()));
    PyErr_SetObject(error.type().ptr(), error.ptr());
  }
}

// A session or an operator that runs on arrays: in place on the CPU, and on a GPU through buffers
// that it keeps.
template <typename Prepared>
class Runner {
 public:
  // `device` outlives it.
  Runner(Device& device, Prepared prepared) : device_(&device), prepared_(std::move(prepared)) {}

  const Prepared& prepared() const { return prepared_; }

  void run(const nb::list& inputs, const nb::list& outputs) {
    const std::size_t count = inputs.size();
    Arrays arrays(count + outputs.size());
    for (const nb::handle each : inputs) arrays.add(each);
    for (const nb::handle each : outputs) arrays.add(each, PyBUF_WRITABLE);

    const ReleasedGil released;
    buffers_.resize(arrays.size());
    views_.clear();
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      views_.push_back(view_of(arrays[i], buffers_[i]));
      if (i < count && is_staged(i)) check(buffers_[i]->write(arrays[i]));
    }
    if constexpr (std::is_same_v<Prepared, Session>) {
      check(prepared_.run(std::span(views_).first(count), std::span(views_).subspan(count)));
    } else {
      check(prepared_.run(std::span(views_).first(count), views_.at(count)));
    }
    for (std::size_t i = count; i < arrays.size(); ++i) {
      if (is_staged(i)) check(buffers_[i]->read(arrays[i]));
    }
  }

 private:
  bool is_staged(std::size_t i) const { return buffers_[i] && device_->backend() != Backend::cpu; }

  View view_of(std::span<std::byte> array, std::optional<Buffer>& buffer) {
    if (array.empty()) {
      buffer.reset();
      return {};
    }
    if (device_->backend() == Backend::cpu) {
      buffer = value_of(device_->wrap_host(array.data(), std::ssize(array)));
    } else if (!buffer) {
      buffer = value_of(device_->allocate(std::ssize(array)));
    }
    return *buffer;
  }

  Device* device_;
  Prepared prepared_;
  std::vector<std::optional<Buffer>> buffers_;
  std::vector<View> views_;
};

Database open_databases(const std::vector<Path>& paths) {
  Database all;
  for (const Path& path : paths) all = all.layered_with(Database::open(path));
  if (!all.warnings().empty()) check({Code::bad_input, all.warnings()[0]});
  return all;
}

void add_values(nb::module_& module) {
  nb::enum_<Backend>(module, "Backend")
      .value("cpu", Backend::cpu)
      .value("opencl", Backend::opencl)
      .value("gles", Backend::gles);
  nb::enum_<Layout>(module, "Layout").value("nchw", Layout::nchw).value("nhwc", Layout::nhwc);
  nb::enum_<DataType>(module, "DataType")
      .value("f32", DataType::f32)
      .value("f16", DataType::f16)
      .value("u8", DataType::u8)
      .value("i8", DataType::i8)
      .value("i32", DataType::i32)
      .value("i64", DataType::i64)
      .value("bool", DataType::boolean);

  nb::class_<Port>(module, "Port")
      .def_ro("name", &Port::name)
      .def_ro("shape", &Port::shape)
      .def_ro("dtype", &Port::dtype);
  nb::class_<Session::Step>(module, "Step")
      .def_ro("key", &Session::Step::key)
      .def_ro("count", &Session::Step::count)
      .def_ro("selection", &Session::Step::selection);
  nb::class_<Selection>(module, "Selection")
      .def_ro("config", &Selection::config)
      .def_ro("reason", &Selection::reason)
      .def_ro("seconds", &Selection::seconds)
      .def_prop_ro("source", [](const Selection& self) { return name_of(self.source); });
  nb::class_<Database>(module, "Database").def_static("open", open_databases, WithoutGil());

  nb::class_<Problem>(module, "Problem")
      .def_static("parse",
                  [](const std::string& line, Layout layout, DataType dtype) {
                    return value_of(Problem::parse(line, layout, dtype));
                  })
      .def("key", &Problem::key)
      .def("layout", &Problem::layout)
      .def("dtype", &Problem::dtype)
      .def("input_shapes", &Problem::input_shapes)
      .def("weights_shape", &Problem::weights_shape)
      .def("bias_shape", &Problem::bias_shape)
      .def("output_shape", &Problem::output_shape)
      .def("input_dtype", &Problem::input_dtype)
      .def("output_dtype", &Problem::output_dtype);
}

// A package's network and an ONNX model give their other sizes alike.
template <typename Source>
nb::class_<Source> add_source(nb::module_& module, const char* name) {
  return nb::class_<Source>(module, name)
      .def(
          "with_sizes",
          [](const Source& self, const Dimensions& sizes) {
            return value_of(self.with_sizes(sizes));
          },
          WithoutGil())
      .def(
          "for_inputs",
          [](const Source& self, const std::vector<Shape>& shapes) {
            return value_of(self.for_inputs(shapes));
          },
          WithoutGil());
}

void add_networks(nb::module_& module) {
  add_source<Network>(module, "Network")
      .def_static(
          "open", [](const Path& path) { return value_of(Network::open(path)); }, WithoutGil())
      .def("inputs", &Network::inputs)
      .def("outputs", &Network::outputs)
      .def("size_count", &Network::size_count)
      .def("notes", &Network::notes);
  add_source<OnnxModel>(module, "OnnxModel")
      .def_static(
          "open",
          [](const Path& path, DataType math) { return value_of(OnnxModel::open(path, math)); },
          WithoutGil())
      .def("input_names", &OnnxModel::input_names)
      .def("output_names", &OnnxModel::output_names)
      .def("has_fixed_sizes", &OnnxModel::has_fixed_sizes);
}

void add_devices(nb::module_& module) {
  nb::class_<DeviceOptions>(module, "DeviceOptions")
      .def(nb::init())
      .def_rw("database", &DeviceOptions::database)
      .def_rw("index", &DeviceOptions::index)
      .def_rw("max_workspace_bytes", &DeviceOptions::max_workspace_bytes)
      .def_rw("threads", &DeviceOptions::threads)
      .def_rw("cores", &DeviceOptions::cores)
      .def_rw("program_cache", &DeviceOptions::program_cache)
      .def_rw("strict_math", &DeviceOptions::strict_math)
      .def_rw("allow_code", &DeviceOptions::allow_code);
  nb::class_<Runner<Session>>(module, "Session")
      .def("steps", [](const Runner<Session>& self) { return self.prepared().steps(); })
      .def("run", &Runner<Session>::run);
  nb::class_<Runner<Operator>>(module, "Operator")
      .def("selection", [](const Runner<Operator>& self) { return self.prepared().selection(); })
      .def("run", &Runner<Operator>::run);

  nb::class_<Device>(module, "Device")
      .def_static(
          "open",
          [](Backend backend, const DeviceOptions& options) {
            return value_of(Device::open(backend, options));
          },
          WithoutGil())
      .def("name", &Device::name)
      .def("warning", &Device::warning)
      .def(
          "prepare_network",
          [](Device& self, const Network& network) {
            return std::make_unique<Runner<Session>>(self, value_of(self.prepare(network)));
          },
          WithoutGil(), nb::keep_alive<0, 1>())
      .def(
          "prepare_problem",
          [](Device& self, const Problem& problem, nb::handle weights, nb::handle bias,
             const std::string& config) {
            Arrays constants(2);
            constants.add(weights);
            constants.add(bias);
            const ReleasedGil released;
            return std::make_unique<Runner<Operator>>(
                self,
                value_of(self.prepare(problem, {constants[0], constants[1]}, {.config = config})));
          },
          nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::keep_alive<0, 1>());
}

}  // namespace
}  // namespace hone

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it
NB_MODULE(_core, module) {
  nanobind::set_leak_warnings(false);  // A daemon thread may hold a network to the end.
  nanobind::register_exception_translator(hone::translate);
  module.def("version", hone::version);
  hone::add_values(module);
  hone::add_networks(module);
  hone::add_devices(module);
}
