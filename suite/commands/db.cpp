#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "kernels/graph/plan.hpp"
#include "reports/output.hpp"
#include "results/store.hpp"
#include "suite/cli/letters.hpp"
#include "suite/cli/options.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/tune_summary.hpp"

namespace hone::internal {
namespace {

// --backend, --device and --workload.
class Filter {
 public:
  void declare(std::vector<Option>& options) {
    const Setter set_backends = [this](const std::string& text) -> Status {
      const std::string lowered = lower_case(text);
      for (const std::string_view word : split(lowered, ',')) {
        HONE_ASSIGN(const Backend backend, parse_backend(word));
        backends_.insert(backend);
      }
      return {};
    };
    options.insert(
        options.end(),
        {{"--backend", "LIST", "Only these of cpu,opencl,gles", set_backends, false, true},
         {"--device", "TEXT", "Only devices whose name holds this; may be repeated", &names_},
         {"--workload", "WORKLOAD", "Only its problems; may be repeated", &workloads_.sources}});
    workloads_.declare_defaults(options);
    workloads_.declare_for_models(options);
  }

  Result<Choices> read(const std::string& path) const {
    HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
    const LineDefaults& defaults = workloads_.loading.defaults;
    if (workloads.empty() && (defaults.layouts.size() < 2 || defaults.dtype != DataType::f32)) {
      return bad_input("--layout and --dtype apply to a workload; name one with --workload");
    }
    const std::vector<std::string> keys = problem_keys(workloads);
    HONE_ASSIGN(Choices choices, Choices::open(path));
    choices.keep_if([&](const Setup& setup, const Choice& choice) {
      const auto is_in_name = [&](const std::string& text) {
        return lower_case(setup.name).find(lower_case(text)) != std::string::npos;
      };
      return (backends_.empty() || backends_.contains(setup.backend)) &&
             (names_.empty() || std::ranges::any_of(names_, is_in_name)) &&
             (keys.empty() || std::ranges::binary_search(keys, choice.problem));
    });
    return choices;
  }

 private:
  std::set<Backend> backends_;
  std::vector<std::string> names_;
  WorkloadArguments workloads_{WorkloadArguments::Layouts::both};
};

// What a choice is keyed by, in the order in which choices are listed.
using Key =
    std::tuple<Backend, std::string, std::string, std::string, int, std::string, std::string>;

Key key_of(const Setup& setup, const Choice& choice) {
  return {setup.backend, setup.name,  setup.traits,  setup.driver,
          setup.threads, setup.cores, choice.problem};
}

struct Entry {
  const Setup* setup = nullptr;
  const Choice* choice = nullptr;
};

std::map<Key, Entry> sorted(const Choices& choices) {
  std::map<Key, Entry> entries;
  for (const Choices::Row& row : choices.rows()) {
    const Setup& setup = choices.setup_of(row);
    entries[key_of(setup, row.choice)] = {&setup, &row.choice};
  }
  return entries;
}

std::string device_text(const Setup& setup) {
  return fmt::format("{} ({})", setup.name,
                     setup.backend == Backend::cpu
                         ? fmt::format("{}, {}", setup.traits, counted(setup.threads, "thread"))
                         : setup.driver);
}

// A plan's text is too long for a table.
std::string brief_config(const Choice& choice) {
  return choice.is_plan() ? "plan " + NetworkPlan::parse(choice.config).summary() : choice.config;
}

std::vector<Json::Field> key_fields(const Entry& entry) {
  const Setup& setup = *entry.setup;
  return {{"problem", entry.choice->problem},
          {"backend", to_string(setup.backend)},
          {"device", setup.name},
          {"traits", setup.traits},
          {"driver", setup.driver},
          {"threads", setup.threads},
          {"cores", setup.cores}};
}

// A spreadsheet would run a cell that starts as a formula does, even in quotes.
std::string csv_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

void print_counts(std::string_view verb, const RowCounts& counts, bool json) {
  if (json) {
    return Json::object(
               {{"choices", counts.choices}, {"trials", counts.trials}, {"runs", counts.runs}})
        .print();
  }
  print_line(fmt::format("{} {}{} and {}", verb,
                         counts.runs > 0 ? counted(counts.runs, "run") + ", " : "",
                         counted(counts.choices, "choice"), counted(counts.trials, "trial")));
}

class MergeCommand final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"OUT", "", "The database to add to, which is made if need be", &output_, true},
            {"IN", "", "The databases to add", &inputs_, true},
            json_option(json_)};
  }

  Status run() override {
    HONE_ASSIGN(const RowCounts counts, Store::merge(output_, inputs_));
    print_counts("took", counts, json_);
    return {};
  }

 private:
  std::string output_;
  std::vector<std::string> inputs_;
  bool json_ = false;
};

class ExportCommand final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{{"IN", "", "A database", &input_, true},
                                {"OUT", "", "The file for an app to bundle", &output_, true},
                                json_option(json_)};
    filter_.declare(options);
    return options;
  }

  Status run() override {
    HONE_ASSIGN(const Choices choices, filter_.read(input_));
    if (choices.rows().empty()) {
      return bad_input("{}: has no choice to export; 'hone db list' shows what it has", input_);
    }
    HONE_TRY(Store::check_replaceable(output_));
    HONE_ASSIGN(const std::string bytes, Store::snapshot(choices));
    HONE_TRY(write_output(output_, bytes));
    if (json_) {
      Json::object({{"choices", choices.rows().size()}, {"bytes", bytes.size()}}).print();
    } else {
      print_line(fmt::format("exported {} in {}", counted(std::ssize(choices.rows()), "choice"),
                             format_bytes(std::ssize(bytes))));
    }
    return {};
  }

 private:
  std::string input_;
  std::string output_;
  Filter filter_;
  bool json_ = false;
};

class ListCommand final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{{"FILE", "", "A database", &path_, true},
                                {"--csv", "", "Print CSV", &csv_},
                                json_option(json_)};
    filter_.declare(options);
    return options;
  }

  Status run() override {
    if (csv_ && json_) return bad_input("--csv and --json exclude each other; give one");
    HONE_ASSIGN(const Choices choices, filter_.read(path_));
    const std::map<Key, Entry> entries = sorted(choices);
    csv_ ? print_csv(entries) : json_ ? print_json(entries) : print_table(entries);
    return {};
  }

 private:
  static void print_table(const std::map<Key, Entry>& entries) {
    Table table({"backend", "device", "problem", ">time", ">gain", "config"});
    for (const auto& [key, entry] : entries) {
      const auto& [setup, choice] = entry;
      table.add({std::string(to_string(setup->backend)), device_text(*setup), choice->problem,
                 format_seconds(choice->seconds), format_gain(choice->gain),
                 brief_config(*choice)});
    }
    table.print();
  }

  static void print_json(const std::map<Key, Entry>& entries) {
    std::vector<Json> items;
    for (const auto& [key, entry] : entries) {
      const Choice& choice = *entry.choice;
      std::vector<Json::Field> fields = key_fields(entry);
      fields.insert(fields.end(), {{"config", choice.config},
                                   {"source_hash", choice.source_hash},
                                   {"seconds", choice.seconds},
                                   {"default_seconds",
                                    choice.default_seconds > 0 ? choice.default_seconds : Json()},
                                   {"gain", choice.gain.ratio},
                                   {"gain_low", choice.gain.low},
                                   {"gain_high", choice.gain.high},
                                   {"confirmed", format_date(choice.confirmed_at)}});
      items.push_back(Json::object(fields));
    }
    Json::list(items).print();
  }

  static void print_csv(const std::map<Key, Entry>& entries) {
    print_line(
        "problem,backend,device,traits,driver,threads,cores,config,source_hash,seconds,"
        "default_seconds,gain,gain_low,gain_high,confirmed");
    for (const auto& [key, entry] : entries) {
      const auto& [setup, choice] = entry;
      const auto number = [](double value) {
        return value > 0 ? fmt::format("{:.6g}", value) : "";
      };
      print_line(join(
          {csv_cell(choice->problem), std::string(to_string(setup->backend)), csv_cell(setup->name),
           csv_cell(setup->traits), csv_cell(setup->driver), std::to_string(setup->threads),
           csv_cell(setup->cores), csv_cell(choice->config), csv_cell(choice->source_hash),
           number(choice->seconds), number(choice->default_seconds), number(choice->gain.ratio),
           number(choice->gain.low), number(choice->gain.high), format_date(choice->confirmed_at)},
          ","));
    }
  }

  std::string path_;
  Filter filter_;
  bool csv_ = false;
  bool json_ = false;
};

class DiffCommand final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{{"A", "", "A database", &paths_[0], true},
                                {"B", "", "Another", &paths_[1], true},
                                json_option(json_)};
    filter_.declare(options);
    return options;
  }

  Status run() override {
    std::array<Choices, 2> sides;
    std::map<Key, std::array<Entry, 2>> pairs;
    for (const std::size_t side : {0, 1}) {
      HONE_ASSIGN(sides[side], filter_.read(paths_[side]));
      for (const auto& [key, entry] : sorted(sides[side])) pairs[key][side] = entry;
    }
    Table table({"change", "backend", "device", "problem", ">time in A", ">time in B",
                 "config in A", "config in B"});
    std::vector<Json> items;
    for (const auto& [key, pair] : pairs) {
      const Choice* a = pair[0].choice;
      const Choice* b = pair[1].choice;
      if (a != nullptr && b != nullptr && a->config == b->config) continue;
      const char* change = a == nullptr ? "added" : b == nullptr ? "removed" : "changed";
      const Entry& entry = pair[a == nullptr ? 1 : 0];
      const auto time = [](const Choice* c) {
        return c != nullptr ? format_seconds(c->seconds) : "-";
      };
      const auto config = [](const Choice* c) { return c != nullptr ? brief_config(*c) : "-"; };
      const auto json = [](const Choice* c) {
        return c != nullptr ? Json::object({{"config", c->config}, {"seconds", c->seconds}})
                            : Json();
      };
      table.add({change, std::string(to_string(entry.setup->backend)), device_text(*entry.setup),
                 entry.choice->problem, time(a), time(b), config(a), config(b)});
      std::vector<Json::Field> fields = key_fields(entry);
      fields.insert(fields.end(), {{"change", change}, {"a", json(a)}, {"b", json(b)}});
      items.push_back(Json::object(fields));
    }
    if (json_) {
      Json::list(items).print();
    } else if (!items.empty()) {
      table.print();
    }
    note(fmt::format("{} of {} differ", items.size(), counted(std::ssize(pairs), "choice")));
    return {};
  }

 private:
  std::array<std::string, 2> paths_;
  Filter filter_;
  bool json_ = false;
};

class PruneCommand final : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", "", "A database", &path_, true},
            {"--old-drivers", "", "Also remove what a newer choice under another driver supersedes",
             &pruning_.old_drivers},
            {"--all-trials", "", "Remove every trial, and keep the choices and runs",
             &pruning_.all_trials},
            {"--dry-run", "", "Only count what would go", &pruning_.dry_run},
            json_option(json_)};
  }

  Status run() override {
    HONE_ASSIGN(Store store, Store::open(path_, Store::Access::write));
    HONE_ASSIGN(const RowCounts counts, store.prune(pruning_));
    print_counts(pruning_.dry_run ? "would remove" : "removed", counts, json_);
    return {};
  }

 private:
  std::string path_;
  PruneOptions pruning_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> db_merge_command() { return std::make_unique<MergeCommand>(); }
std::unique_ptr<Command> db_export_command() { return std::make_unique<ExportCommand>(); }
std::unique_ptr<Command> db_list_command() { return std::make_unique<ListCommand>(); }
std::unique_ptr<Command> db_diff_command() { return std::make_unique<DiffCommand>(); }
std::unique_ptr<Command> db_prune_command() { return std::make_unique<PruneCommand>(); }

}  // namespace hone::internal
