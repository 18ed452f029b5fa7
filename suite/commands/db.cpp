#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "kernels/graph/plan.hpp"
#include "reports/output.hpp"
#include "reports/retention.hpp"
#include "results/store.hpp"
#include "suite/commands/choice_filter.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/kernel_exports.hpp"
#include "suite/commands/tune_summary.hpp"

namespace hone::internal {
namespace {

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

// A plan's text is too long for a table.
std::string brief_config(const Choice& choice) {
  return choice.is_plan() ? "plan " + NetworkPlan::parse(choice.config).summary() : choice.config;
}

std::vector<Json::Field> json_fields(const Entry& entry, std::size_t count = SIZE_MAX) {
  std::vector<Json::Field> fields;
  for (const auto& [name, of] : choice_fields().first(std::min(count, choice_fields().size()))) {
    const auto as_json = []<typename Content>(const Content& content) {
      if constexpr (std::is_same_v<Content, std::monostate>) {
        return Json();
      } else {
        return Json(content);
      }
    };
    fields.emplace_back(name, std::visit(as_json, of(*entry.setup, *entry.choice)));
  }
  return fields;
}

// A spreadsheet would run a cell that starts as a formula does, even in quotes.
std::string csv_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

std::string csv_cell(const ChoiceField::Content& content) {
  if (const auto* text = std::get_if<std::string>(&content)) return csv_cell(*text);
  if (const auto* whole = std::get_if<Index>(&content)) return std::to_string(*whole);
  const auto* real = std::get_if<double>(&content);
  return real != nullptr && *real > 0 ? fmt::format("{:.6g}", *real) : "";
}

std::vector<Json::Field> count_fields(const RowCounts& counts) {
  return {{"choices", counts.choices}, {"trials", counts.trials}, {"runs", counts.runs}};
}

void print_counts(std::string_view verb, const RowCounts& counts) {
  print_line(fmt::format("{} {}{} and {}", verb,
                         counts.runs > 0 ? counted(counts.runs, "run") + ", " : "",
                         counted(counts.choices, "choice"), counted(counts.trials, "trial")));
}

Json conflict_as_json(const Conflict& conflict) {
  const auto side = [&](const Choice& choice) {
    std::vector<Json::Field> fields = json_fields({&conflict.setup, &choice});
    return Json::object({fields.begin() + kKeyFields, fields.end()});
  };
  std::vector<Json::Field> fields = json_fields({&conflict.setup, &conflict.kept}, kKeyFields);
  fields.insert(
      fields.end(),
      {{"kept", side(conflict.kept)}, {"lost", side(conflict.lost)}, {"reason", conflict.reason}});
  return Json::object(fields);
}

// The greatest differences first.
void print_conflicts(std::vector<Conflict> conflicts) {
  constexpr std::size_t kMostShown = 8;
  if (conflicts.empty()) return;
  std::ranges::stable_sort(conflicts, std::greater(), [](const Conflict& each) {
    return std::abs(std::log(each.kept.gain.ratio / each.lost.gain.ratio));
  });
  print_line(counted(std::ssize(conflicts), "conflict") + ":");
  const auto side = [](const Choice& choice) {
    return fmt::format("{} ({}, {})", brief_config(choice), format_gain(choice.gain),
                       format_date(choice.confirmed_at));
  };
  for (const auto& [setup, kept, lost, reason] :
       std::span(conflicts).first(std::min(conflicts.size(), kMostShown))) {
    print_line(printable(fmt::format("{} on {}", kept.problem, device_text(setup))));
    print_line("  kept " + printable(side(kept)));
    print_line(fmt::format("  over {}, as {}", printable(side(lost)), reason));
  }
  if (conflicts.size() > kMostShown) {
    print_line(fmt::format("and {} more; the table `rivals` has all that lost",
                           conflicts.size() - kMostShown));
  }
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
    if (!json_) {
      print_counts("took", counts);
      print_conflicts(counts.conflicts);
      return {};
    }
    std::vector<Json> conflicts(counts.conflicts.size());
    std::ranges::transform(counts.conflicts, conflicts.begin(), conflict_as_json);
    std::vector<Json::Field> fields = count_fields(counts);
    fields.emplace_back("conflicts", Json::list(conflicts));
    Json::object(fields).print();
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
    std::vector<Option> options{
        {"IN", "", "A database", &input_, true},
        {"OUT", "", "The file for an app to bundle; for a kernel, also a .h or a .json", &output_,
         true},
        json_option(json_)};
    filter_.declare(options);
    return options;
  }

  Status run() override {
    HONE_ASSIGN(const Choices choices, filter_.read(input_));
    if (choices.rows().empty()) {
      return bad_input("{}: has no choice to export; 'hone db list' shows what it has", input_);
    }
    const bool is_text = is_kernel_export(output_, filter_.workloads(), choices);
    if (!is_text) HONE_TRY(Store::check_replaceable(output_));
    HONE_ASSIGN(const std::string bytes,
                is_text ? kernel_export(input_, output_, filter_.workloads(), choices)
                        : Store::snapshot(choices));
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
  ChoiceFilter filter_;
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
    items.reserve(entries.size());
    for (const auto& [key, entry] : entries) items.push_back(Json::object(json_fields(entry)));
    Json::list(items).print();
  }

  static void print_csv(const std::map<Key, Entry>& entries) {
    std::vector<std::string> cells;
    for (const ChoiceField& field : choice_fields()) cells.emplace_back(field.name);
    print_line(join(cells, ","));
    for (const auto& [key, entry] : entries) {
      std::ranges::transform(choice_fields(), cells.begin(),
                             [&own = entry](const ChoiceField& field) {
                               return csv_cell(field.of(*own.setup, *own.choice));
                             });
      print_line(join(cells, ","));
    }
  }

  std::string path_;
  ChoiceFilter filter_;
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
      std::vector<Json::Field> fields = json_fields(entry, kKeyFields);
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
  ChoiceFilter filter_;
  bool json_ = false;
};

class PruneCommand final : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"FILE", "", "A database", &path_, true},
        {"--old-drivers", "", "Also remove what a newer choice under another driver supersedes",
         &pruning_.old_drivers},
        {"--all-trials", "", "Remove every trial, and keep the choices and runs",
         &pruning_.all_trials},
        {"--older-than", "TIME", "Remove the runs that are older, as in 90d",
         duration_setter(age_)},
        {"--keep", "N", "Remove all but each unit's latest N runs",
         integer_setter(keep_, 1, 1'000'000)},
        {"--thin", "", "Of the runs that those two would remove, keep one night a week", &thins_},
        {"--dry-run", "", "Only count what would go", &pruning_.dry_run},
        json_option(json_)};
  }

  Status run() override {
    const bool prunes_runs = age_ > 0 || keep_ > 0;
    if (thins_ && !prunes_runs) return bad_input("--thin goes with --older-than or --keep");
    HONE_ASSIGN(Store store, Store::open(path_, Store::Access::write));
    HONE_ASSIGN(const History history, prunes_runs ? store.history() : History{});
    HONE_ASSIGN(const reports::Comparison comparison, reports::compare(history, {}));
    const auto before =
        static_cast<Timestamp>(std::max(static_cast<double>(timestamp_now()) - age_ * 1e6, 1.0));
    pruning_.runs = reports::runs_to_remove(
        history, comparison, {age_ > 0 ? before : 0, std::max<std::size_t>(keep_, 1), thins_});
    HONE_ASSIGN(const RowCounts counts, store.prune(pruning_));
    json_ ? Json::object(count_fields(counts)).print()
          : print_counts(pruning_.dry_run ? "would remove" : "removed", counts);
    return {};
  }

 private:
  std::string path_;
  PruneOptions pruning_;
  double age_ = 0;
  std::size_t keep_ = 0;
  bool thins_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> db_merge_command() { return std::make_unique<MergeCommand>(); }
std::unique_ptr<Command> db_export_command() { return std::make_unique<ExportCommand>(); }
std::unique_ptr<Command> db_list_command() { return std::make_unique<ListCommand>(); }
std::unique_ptr<Command> db_diff_command() { return std::make_unique<DiffCommand>(); }
std::unique_ptr<Command> db_prune_command() { return std::make_unique<PruneCommand>(); }

}  // namespace hone::internal
