// The operations of the store on files that travel: exports, packages, and what passes to and from
// a device.
#include <sqlite3.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "kernels/core/text.hpp"
#include "results/package.hpp"
#include "results/schema.hpp"
#include "results/tables.hpp"

namespace hone::internal {
namespace {

// SQLite's own limits on one value, and on a database that it gives as bytes.
constexpr Index kMaxWeightBytes = Index{950} << 20;
constexpr Index kMaxPackageBytes = Index{2000} << 20;

// Hashing this much costs nothing, so the seal covers all of a small package.
constexpr Index kLeastSealedBytes = 1 << 20;

// By their checksums.
using Weights = std::map<Id, SharedBytes>;

// They go in last, so that they lie after all else. Gives how many bytes the seal covers.
Index append_weights(SQLite::Database& memory, Weights weights) {
  const Index sealed_bytes = std::max(
      memory.execAndGet("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
          .getInt64(),
      kLeastSealedBytes);
  execute(memory, "INSERT INTO package VALUES (?, ?)", kPackageFormat, sealed_bytes);
  for (auto& [id, weight] : weights) {
    SQLite::Statement row(memory, "INSERT INTO weights VALUES (?, ?)");
    row.bind(1, id);
    row.bindNoCopy(2, weight.bytes.data(), static_cast<int>(weight.bytes.size()));
    row.exec();
    weight = {};
  }
  return sealed_bytes;
}

// The bytes of a sealed database that `fill` has filled. Only a package has `weights`.
template <typename Fill>
Result<std::string> sealed(const std::string& place, int format, Index page_bytes, Fill fill,
                           std::optional<Weights> weights = {}) {
  return guarded(place, [&]() -> Result<std::string> {
    SQLite::Database memory(":memory:", SQLITE_OPEN_READWRITE);
    memory.exec(fmt::format("PRAGMA page_size = {}", page_bytes));
    migrate(memory, schema_steps().first(format));
    SQLite::Transaction transaction(memory);
    fill(memory);
    transaction.commit();
    // Vacuuming first leaves just one copy of the blank seal in the bytes.
    memory.exec(fmt::format("VACUUM; INSERT INTO seal VALUES ('{}')", kBlankSeal));
    const std::size_t limit =
        weights ? append_weights(memory, *std::move(weights)) : std::string::npos;
    sqlite3_int64 size = 0;
    const std::unique_ptr<unsigned char, void (*)(void*)> data(
        sqlite3_serialize(memory.getHandle(), "main", &size, 0), sqlite3_free);
    if (data == nullptr) return failure("out of memory");
    memory = SQLite::Database(":memory:");  // Frees it, before the copy is made.
    std::string bytes(reinterpret_cast<const char*>(data.get()), size);
    seal(bytes, limit);
    return bytes;
  });
}

void insert_choices(SQLite::Database& memory, const Choices& choices) {
  for (const Choices::Row& row : choices.rows()) insert(memory, choices.setup_of(row), row.choice);
}

std::string json_integers(const std::vector<Index>& numbers) {
  std::string text;
  for (const Index number : numbers) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
  return "[" + text + "]";
}

void insert_network(SQLite::Database& memory, Index id, const SizedGraph& network,
                    const std::map<const Loader*, Id>& checksums) {
  execute(memory, "INSERT INTO networks VALUES (?)", id);
  for (const auto& [name, size] : network.dimensions) {
    execute(memory, "INSERT INTO dimensions VALUES (?, ?, ?)", id, name, size);
  }
  for (Index place = 0; const Tensor& tensor : network.graph.tensors) {
    execute(memory, "INSERT INTO tensors VALUES (?, ?, ?, ?, iif(?, ?, NULL))", id, place++,
            std::string(to_string(tensor.dtype)), tensor.elements, tensor.is_constant() ? 1 : 0,
            tensor.is_constant() ? checksums.at(tensor.loader.get()) : 0);
  }
  for (Index place = 0; const Step& step : network.graph.steps) {
    execute(memory, "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)", id, place, step.problem.key(),
            json_integers(step.inputs), json_integers(step.constants), json_integers(step.outputs));
    for (Index node = 0; const std::string& name : step.nodes) {
      execute(memory, "INSERT INTO nodes VALUES (?, ?, ?, ?)", id, place, node++, name);
    }
    ++place;
  }
  for (const int is_output : {0, 1}) {
    const std::vector<Port>& ports = is_output == 1 ? network.graph.outputs : network.graph.inputs;
    for (Index place = 0; const Port& port : ports) {
      execute(memory, "INSERT INTO ports VALUES (?, ?, ?, ?, ?, ?)", id, is_output, place++,
              port.name, json_integers(port.shape), port.tensor);
    }
  }
}

// The identities of the latest finished runs of its unit and mode, as a list for SQL.
std::string runs_like(SQLite::Database& database, const Run& run) {
  SQLite::Statement row(database,
                        "SELECT id FROM runs WHERE (unit, mode, state) = (?, ?, 'finished')"
                        " ORDER BY started_at DESC LIMIT ?");
  std::vector<std::string> ids;
  for (SQLite::bind(row, run.unit, run.mode, Index{kBaselineRuns}); row.executeStep();) {
    ids.push_back(row.getColumn(0).getString());
  }
  return join(ids, ",");
}

}  // namespace

Status Store::check_replaceable(const std::string& path, bool by_package) {
  if (std::error_code error; std::filesystem::file_size(path, error) == 0 || error) return {};
  HONE_ASSIGN(const Store standing, open(path, Access::read));
  return guarded(path, [&]() -> Status {
    const bool is_sealed = standing.database_->execAndGet("SELECT count(*) FROM seal").getInt() > 0;
    if (is_sealed && is_package(standing.database_->getHandle()) == by_package) return {};
    const auto kind = [](bool package) { return package ? "a package" : "an export"; };
    return bad_input("{}: is {}, which {} would replace; name another file", path,
                     is_sealed ? kind(!by_package) : "a tuning database", kind(by_package));
  });
}

Result<std::string> Store::snapshot(const Choices& choices) {
  return sealed("the export", kExportFormat, 2048,
                [&](SQLite::Database& memory) { insert_choices(memory, choices); });
}

Result<std::string> Store::pack(const Package& package) {
  Weights weights;
  std::map<const Loader*, Id> checksums;
  Index total = 0;
  for (const SizedGraph& network : package.networks) {
    for (const Tensor& tensor : network.graph.tensors) {
      if (!tensor.is_constant() || checksums.contains(tensor.loader.get())) continue;
      HONE_ASSIGN(SharedBytes weight, tensor.load());
      const Id checksum = checksums[tensor.loader.get()] = checksum_of(weight.bytes);
      if (weights.try_emplace(checksum, std::move(weight)).second) total += tensor.bytes();
      if (tensor.bytes() > kMaxWeightBytes || total > kMaxPackageBytes) {
        return bad_input("the weights are past a package's limits of {} MiB each and {} MiB in all",
                         kMaxWeightBytes >> 20, kMaxPackageBytes >> 20);
      }
    }
  }
  // Large pages read faster, but each table takes at least one.
  const Index page_bytes =
      std::clamp<Index>(std::bit_floor<std::uint64_t>(total / 512), 512, 65536);
  const auto fill = [&](SQLite::Database& memory) {
    insert_choices(memory, package.choices);
    memory.exec(kPackageTables);
    for (const std::string& note : package.notes) {
      execute(memory, "INSERT INTO notes (text) VALUES (?)", note);
    }
    if (!package.kernels.empty()) memory.exec(kKernelTable);
    for (const auto& kernel : package.kernels) {
      custom::Declaration declaration = kernel->declaration;
      std::erase_if(declaration.statements, [](const auto& each) { return each.kind == "array"; });
      declaration.file = std::filesystem::path(declaration.file).filename();
      execute(memory, "INSERT INTO kernels (declaration) VALUES (?)", declaration.text());
    }
    for (Index id = 0; const SizedGraph& network : package.networks) {
      insert_network(memory, id++, network, checksums);
    }
  };
  return sealed("the package", kExportFormat, page_bytes, fill, std::move(weights));
}

Result<std::string> Store::excerpt(std::span<const std::string> problems, const Run* run) {
  std::vector<std::string> ids;
  for (const std::string& key : problems) ids.push_back(std::to_string(id_of(key)));
  return sealed(path_, kFormat, 4096, [&](SQLite::Database& memory) {
    const SQLite::Transaction one_moment(*database_);
    for (const MergeRule& rule : kMergeRules) {
      std::string source = rule.table;
      if (source == (run != nullptr ? "samples" : "runs")) break;
      if (source == "runs") source += fmt::format(" WHERE id IN ({})", runs_like(*database_, *run));
      if (source == "measurements") {
        source += fmt::format(" WHERE run IN ({})", runs_like(*database_, *run));
      }
      if (source == "trials" || source == "searches") {
        source += fmt::format(" WHERE problem IN ({})", join(ids, ","));
      }
      merge_rows(rule, *database_, source, memory);
    }
  });
}

Status Store::watch_changes() {
  return guarded(path_, [&] {
    database_->exec("PRAGMA temp_store = MEMORY");
    for (const MergeRule& rule : std::span(kMergeRules).subspan(kKeyTables)) {
      database_->exec(
          fmt::format("CREATE TEMP TABLE new_{0} AS SELECT * FROM {0} WHERE false;"
                      "CREATE TEMP TRIGGER watch_{0} AFTER INSERT ON {0}"
                      " BEGIN INSERT INTO new_{0} VALUES (new.{1}); END",
                      rule.table, join(columns_of(*database_, rule.table), ", new.")));
    }
    return Status{};
  });
}

Result<std::string> Store::take_changes() {
  return sealed(path_, kFormat, 512, [&](SQLite::Database& memory) {
    merge_rows(kMergeRules[0], *database_, "models", memory);
    merge_rows(kMergeRules[1], *database_, "setups", memory);
    merge_rows(kMergeRules[2], *database_,
               "problems WHERE id IN (SELECT problem FROM new_trials UNION"
               " SELECT problem FROM new_choices UNION SELECT problem FROM new_measurements)",
               memory);
    for (const MergeRule& rule : std::span(kMergeRules).subspan(kKeyTables)) {
      merge_rows(rule, *database_, fmt::format("new_{}", rule.table), memory);
      database_->exec(fmt::format("DELETE FROM new_{}", rule.table));
    }
  });
}

Status Store::apply_changes(std::string bytes) {
  return guarded(path_, [&] {
    SQLite::Database memory(":memory:", SQLITE_OPEN_READWRITE);
    sqlite3_deserialize(memory.getHandle(), "main", reinterpret_cast<unsigned char*>(bytes.data()),
                        std::ssize(bytes), std::ssize(bytes), SQLITE_DESERIALIZE_READONLY);
    if (const Status checked = check_file(memory.getHandle()); !checked) {
      return failure("what the device sent {}", checked.message());
    }
    WriteTransaction transaction(*database_);
    RowCounts changed;
    ChoiceMerger choices(*database_);
    merge_tables(memory, *database_, choices, changed);
    choices.elect(changed);
    transaction.commit();
    use_log();
    return Status{};
  });
}

}  // namespace hone::internal
