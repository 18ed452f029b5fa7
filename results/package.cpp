#include "results/package.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <climits>
#include <mutex>
#include <unordered_map>

#include "kernels/core/files.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "results/format.hpp"

namespace hone::internal {
namespace {

// What a package's loaders share.
struct WeightSource {
  std::string place;
  std::shared_ptr<const void> memory;  // What the connection reads, unless that is a file.
  Connection connection;
  std::mutex mutex;

  Result<SharedBytes> read(Id id, Index size) {
    const std::scoped_lock lock(mutex);
    sqlite3_blob* raw = nullptr;
    sqlite3_blob_open(connection.get(), "main", "weights", "bytes", id, 0, &raw);
    const std::unique_ptr<sqlite3_blob, SqliteCloser> blob(raw);
    if (raw == nullptr) return sqlite_error(connection.get());
    const int length = sqlite3_blob_bytes(raw);
    if (length != size) return bad_input("is damaged (a weight of {} bytes has {})", size, length);
    // A vector would first fill it.
    const std::shared_ptr<void> bytes(operator new(length),
                                      [](void* own) { operator delete(own); });
    if (sqlite3_blob_read(raw, bytes.get(), length, 0) != SQLITE_OK) {
      return sqlite_error(connection.get());
    }
    return SharedBytes{{static_cast<std::byte*>(bytes.get()), static_cast<std::size_t>(length)},
                       bytes};
  }

  Result<SharedBytes> load(Id id, Index size) {
    Result<SharedBytes> weight = read(id, size);
    if (!weight) return weight.status().at(place);
    if (checksum_of(weight->bytes) == id) return weight;
    return bad_input("{}: is damaged (a weight's checksum is wrong); remove it and pack again",
                     place);
  }
};

Result<std::vector<Index>> parse_integers(std::string_view json) {
  std::vector<Index> numbers;
  if (json == "[]") return numbers;
  const bool is_list = json.starts_with('[') && json.ends_with(']');
  for (const std::string_view word : split(is_list ? json.substr(1, json.size() - 2) : "?", ',')) {
    const std::optional<Index> number = parse_integer(word);
    if (!number) return bad_input("{} is not a list of whole numbers", quote(json));
    numbers.push_back(*number);
  }
  return numbers;
}

Status as_damage(const Status& status) {
  return status.ok() ? status : bad_input("is damaged ({})", status.message());
}

Status check_next(std::string_view what, Index id, std::size_t count) {
  if (std::cmp_equal(id, count)) return {};
  return bad_input("{} {} comes where {} should", what, id, count);
}

class PackageReader {
 public:
  explicit PackageReader(std::shared_ptr<WeightSource> source)
      : source_(std::move(source)), connection_(source_->connection.get()) {}

  Result<Package> read() {
    HONE_TRY(begin());
    HONE_ASSIGN(package_.choices, Choices::read(connection_));
    HONE_TRY(for_each_row(connection_, "SELECT text FROM notes", [&](Columns row) {
      package_.notes.push_back(row.text(0));
      return Status{};
    }));
    HONE_TRY(read_kernels());
    HONE_TRY(for_each_row(connection_, "SELECT id FROM networks", [&](Columns row) {
      package_.networks.emplace_back();
      return as_damage(check_next("network", row.integer(0), package_.networks.size() - 1));
    }));
    if (package_.networks.empty()) return bad_input("is damaged (it holds no network)");
    HONE_TRY(read_table("dimensions", [](SizedGraph& network, Columns row) {
      network.dimensions[row.text(1)] = row.integer(2);
      return Status{};
    }));
    HONE_TRY(read_table("tensors", std::bind_front(&PackageReader::add_tensor, this)));
    HONE_TRY(read_table("steps", std::bind_front(&PackageReader::add_step, this)));
    HONE_TRY(read_table("nodes", add_node));
    HONE_TRY(read_table("ports", add_port));
    for (const SizedGraph& network : package_.networks) HONE_TRY(as_damage(network.graph.check()));
    return std::move(package_);
  }

 private:
  Status begin() {
    HONE_TRY(check_file(connection_));
    if (!is_package(connection_)) {
      return bad_input("is a database, not a package; `hone pack` makes one");
    }
    // Each weight is read once, so a cache would only take memory. One transaction spares each read
    // its locking.
    if (sqlite3_exec(connection_, "PRAGMA cell_size_check = ON; PRAGMA cache_size = 8; BEGIN",
                     nullptr, nullptr, nullptr) != SQLITE_OK) {
      return sqlite_error(connection_);
    }
    HONE_ASSIGN(const std::string size, first_text(connection_,
                                                   "SELECT page_count * page_size"
                                                   " FROM pragma_page_count, pragma_page_size"));
    file_bytes_ = parse_integer(size).value_or(0);
    // Pages that point to each other many times can give a small file any number of rows.
    sqlite3_progress_handler(
        connection_, static_cast<int>(std::min<Index>(file_bytes_, INT_MAX)),
        [](void* /*context*/) { return 1; }, nullptr);
    return {};
  }

  Status read_kernels() {
    HONE_ASSIGN(
        const std::string tables,
        first_text(connection_, "SELECT count(*) FROM sqlite_schema WHERE name = 'kernels'"));
    if (tables == "0") return {};
    return for_each_row(connection_, "SELECT declaration FROM kernels", [&](Columns row) {
      const Result<std::shared_ptr<const UserKernel>> kernel = UserKernel::parse(row.text(0));
      if (kernel) package_.kernels.push_back(*kernel);
      return as_damage(kernel.status());
    });
  }

  // The first column of each table names the network, and its rows come in the order of its key.
  Status read_table(std::string_view table,
                    const std::function<Status(SizedGraph&, Columns)>& add) {
    return for_each_row(
        connection_, fmt::format("SELECT * FROM {}", table).c_str(), [&](Columns row) {
          const Index id = row.integer(0);
          return as_damage(
              id >= 0 && id < std::ssize(package_.networks)
                  ? add(package_.networks[id], row)
                  : bad_input("a row of {} is for network {}, which it lacks", table, id));
        });
  }

  Status add_tensor(SizedGraph& network, Columns row) {
    HONE_TRY(check_next("tensor", row.integer(1), network.graph.tensors.size()));
    HONE_ASSIGN(const DataType dtype, parse_dtype(row.text(2)));
    Tensor tensor{dtype, row.integer(3)};
    const bool is_weight = !row.is_null(4);
    if (tensor.elements < 0 || tensor.elements > kMaxElements ||
        (is_weight && tensor.bytes() > file_bytes_)) {
      return bad_input("tensor {} can't have {} elements", row.integer(1), tensor.elements);
    }
    if (is_weight) {
      tensor = Tensor::constant(dtype, tensor.elements,
                                [source = source_, id = row.integer(4), size = tensor.bytes()] {
                                  return source->load(id, size);
                                });
    }
    network.graph.add(std::move(tensor));
    return {};
  }

  Status add_step(SizedGraph& network, Columns row) {
    HONE_TRY(check_next("step", row.integer(1), network.graph.steps.size()));
    const std::string line = row.text(2);
    if (!problems_.contains(line)) {
      HONE_ASSIGN(std::vector<Layer> layers,
                  parse_sweep(line, with_operators(package_.kernels), 1));
      problems_.emplace(line, std::move(layers[0].problem));
    }
    Step step{problems_.at(line)};
    if (!step.problem.is_dense()) return bad_input("only a plan may place a tensor within another");
    HONE_ASSIGN(step.inputs, parse_integers(row.text(3)));
    HONE_ASSIGN(step.constants, parse_integers(row.text(4)));
    HONE_ASSIGN(step.outputs, parse_integers(row.text(5)));
    network.graph.steps.push_back(std::move(step));
    return {};
  }

  static Status add_node(SizedGraph& network, Columns row) {
    const Index step = row.integer(1);
    if (step < 0 || step >= std::ssize(network.graph.steps)) {
      return bad_input("a node is of step {}, which it lacks", step);
    }
    network.graph.steps[step].nodes.push_back(row.text(3));
    return {};
  }

  static Status add_port(SizedGraph& network, Columns row) {
    std::vector<Port>& ports = row.integer(1) != 0 ? network.graph.outputs : network.graph.inputs;
    HONE_TRY(check_next("port", row.integer(2), ports.size()));
    HONE_ASSIGN(Shape shape, parse_integers(row.text(4)));
    ports.push_back({row.text(3), std::move(shape), row.integer(5)});
    return {};
  }

  std::shared_ptr<WeightSource> source_;
  sqlite3* connection_;
  Index file_bytes_ = 0;
  std::unordered_map<std::string, Problem> problems_;
  Package package_;
};

Result<Package> read_package(const std::string& place, Result<Connection> connection,
                             std::shared_ptr<const void> memory = {}) {
  if (!connection) return connection.status().at(place);
  auto source = std::make_shared<WeightSource>();
  source->place = place;
  source->memory = std::move(memory);
  source->connection = *std::move(connection);
  Result<Package> package = PackageReader(std::move(source)).read();
  if (!package) return package.status().at(place);
  return package;
}

std::string shapes_text(std::span<const Shape> shapes) {
  std::vector<std::string> words;
  for (const Shape& shape : shapes) words.push_back(shape.empty() ? "a scalar" : to_string(shape));
  return "(" + join(words, ", ") + ")";
}

std::string sizes_text(const std::map<std::string, Index>& sizes) {
  std::vector<std::string> words;
  words.reserve(sizes.size());
  for (const auto& [name, size] : sizes) words.push_back(fmt::format("{}={}", name, size));
  return join(words, " ");
}

}  // namespace

std::string SizedGraph::size_text() const { return sizes_text(dimensions); }

Result<Package> Package::open(const std::string& path) {
  if (!is_regular_file(path)) return bad_input("{}: is not a file", path);
  return read_package(path, connect_to_file(path));
}

Result<Package> Package::from_memory(SharedBytes bytes) {
  return read_package("the package in memory", connect_to_memory(bytes.bytes),
                      std::move(bytes.owner));
}

Result<UserKernels> Package::usable_kernels(bool allows_code, std::string_view how) const {
  if (allows_code) return kernels;
  for (const auto& kernel : kernels) {
    if (kernel->competes) continue;
    return bad_input("the package holds code, the kernel {}; to run it, {}", kernel->name, how);
  }
  return UserKernels{};
}

Result<std::size_t> Package::place_of(std::span<const Shape> input_shapes) const {
  std::vector<std::string> known;
  for (std::size_t place = 0; place < networks.size(); ++place) {
    std::vector<Shape> shapes;
    for (const Port& port : networks[place].graph.inputs) shapes.push_back(port.shape);
    if (std::ranges::equal(shapes, input_shapes)) return place;
    known.push_back(shapes_text(shapes));
  }
  return bad_input("the network takes inputs of {}, not {}", join(known, " or "),
                   shapes_text(input_shapes));
}

Result<std::vector<std::size_t>> Package::places_of(
    const std::map<std::string, Index>& sizes) const {
  std::vector<std::size_t> places;
  std::vector<std::string> known;
  for (std::size_t place = 0; place < networks.size(); ++place) {
    const SizedGraph& network = networks[place];
    if (std::ranges::includes(network.dimensions, sizes)) places.push_back(place);
    known.push_back(network.dimensions.empty() ? "fixed sizes" : quote(network.size_text()));
  }
  if (!places.empty()) return places;
  return bad_input("the network has {}, not {}", join(known, " or "), quote(sizes_text(sizes)));
}

}  // namespace hone::internal
