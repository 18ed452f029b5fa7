#include "results/rivals.hpp"

#include <algorithm>
#include <tuple>

#include "kernels/graph/plan.hpp"
#include "results/tables.hpp"

namespace hone::internal {
namespace {

constexpr const char* kChoiceColumns =
    "problem, setup, id, config, source_hash, seconds, default_seconds, gain, gain_low, gain_high,"
    " confirmed_at";

constexpr const char* kContenders = R"sql(
SELECT id, config, source_hash, seconds, default_seconds, gain, gain_low, gain_high, confirmed_at,
  max(retired), max(stands)
FROM (SELECT *, 0 AS retired, 1 AS stands FROM choices WHERE (problem, setup) = (?1, ?2)
      UNION ALL SELECT *, 0 FROM rivals WHERE (problem, setup) = (?1, ?2))
GROUP BY id)sql";

std::string_view variant_of(std::string_view config) { return config.substr(0, config.find(' ')); }

struct Contender {
  Id id = 0;
  Choice choice;
  bool is_retired = false;
  bool stands = false;

  bool is_wrong = false;     // In a later trial.
  bool is_outdated = false;  // Its variant has been tried from a later source.
  std::size_t in_f32 = 0;    // The steps that a plan keeps in f32, for the error's sake.

  auto rank() const {
    return std::tuple(!is_wrong, !is_outdated, in_f32, choice.gain.low, choice.confirmed_at, id);
  }

  const char* why_it_lost_to(const Contender& winner) const {
    return is_wrong != winner.is_wrong                ? "it later gave a wrong result"
           : is_outdated != winner.is_outdated        ? "its source has changed since"
           : in_f32 != winner.in_f32                  ? "it keeps fewer steps in f32"
           : choice.gain.low < winner.choice.gain.low ? "its confirmed gain is smaller"
                                                      : "it is older";
  }
};

std::vector<Contender> contenders_for(SQLite::Statement& row, Id problem, Id setup) {
  std::vector<Contender> contenders;
  for (row.reset(), SQLite::bind(row, problem, setup); row.executeStep();) {
    const auto real = [&](int column) { return row.getColumn(column).getDouble(); };
    contenders.push_back({row.getColumn(0).getInt64(),
                          {"",
                           row.getColumn(1).getString(),
                           row.getColumn(2).getString(),
                           real(3),
                           real(4),
                           {real(5), real(6), real(7)},
                           row.getColumn(8).getInt64()},
                          real(9) != 0,
                          real(10) != 0});
  }
  return contenders;
}

// A plan's own hash is of its steps, so only its trials can be held against later ones.
void weigh(SQLite::Database& database, Id problem, Id setup, std::vector<Contender>& contenders) {
  std::vector<Trial> trials;
  SQLite::Statement row(database,
                        "SELECT config, source_hash, outcome, tried_at FROM trials"
                        " WHERE (problem, setup) = (?, ?)");
  for (SQLite::bind(row, problem, setup); row.executeStep();) {
    trials.push_back({.config = row.getColumn(0).getString(),
                      .source_hash = row.getColumn(1).getString(),
                      .outcome = parse_outcome(row.getColumn(2).getText()),
                      .tried_at = row.getColumn(3).getInt64()});
  }
  for (const Contender& each : contenders) {
    if (variant_of(each.choice.config) == "plan") continue;
    trials.push_back({.config = each.choice.config,
                      .source_hash = each.choice.source_hash,
                      .tried_at = each.choice.confirmed_at});
  }
  std::ranges::sort(trials, {}, [](const Trial& t) { return std::tie(t.tried_at, t.source_hash); });
  for (Contender& each : contenders) {
    const Choice& choice = each.choice;
    const bool is_plan = variant_of(choice.config) == "plan";
    std::string_view own = is_plan ? std::string_view() : choice.source_hash;
    for (const Trial& trial : trials) {
      if (variant_of(trial.config) != variant_of(choice.config)) continue;
      if (trial.tried_at <= choice.confirmed_at) {
        if (is_plan) own = trial.source_hash;
        continue;
      }
      each.is_outdated = !own.empty() && trial.source_hash != own;
      if (trial.config == choice.config) each.is_wrong = trial.outcome == Outcome::wrong;
    }
    if (is_plan) each.in_f32 = NetworkPlan::parse(choice.config).in_f32.size();
  }
}

Conflict conflict_between(SQLite::Database& database, Id problem, Id setup, const Contender& winner,
                          const Contender& loser) {
  SQLite::Statement row(database,
                        "SELECT key, backend, name, traits, driver, threads, cores"
                        " FROM problems, setups JOIN models ON models.id = model"
                        " WHERE (problems.id, setups.id) = (?, ?)");
  SQLite::bind(row, problem, setup);
  row.executeStep();
  const auto text = [&](int column) { return row.getColumn(column).getString(); };
  const Result<Backend> backend = parse_backend(text(1));
  Conflict conflict{Setup::from_row({backend ? *backend : Backend::cpu, text(2), text(3), text(4),
                                     row.getColumn(5).getInt(), text(6)}),
                    winner.choice, loser.choice, loser.why_it_lost_to(winner)};
  conflict.kept.problem = conflict.lost.problem = text(0);
  return conflict;
}

}  // namespace

void retire_choices(SQLite::Database& database, Id problem, Id setup) {
  execute(database,
          fmt::format("INSERT OR REPLACE INTO rivals"
                      " SELECT *, 1 FROM choices WHERE (problem, setup) = (?1, ?2) UNION ALL"
                      " SELECT {}, 1 FROM rivals WHERE (problem, setup, retired) = (?1, ?2, 0)",
                      kChoiceColumns)
              .c_str(),
          problem, setup);
}

void ChoiceMerger::add(SQLite::Database& from) {
  SQLite::Statement target(
      into_,
      "INSERT INTO rivals SELECT ?1, ?2, ?3, ?, ?, ?, ?, ?, ?, ?, ?, ?12"
      " WHERE ?12 OR NOT EXISTS (SELECT 1 FROM choices WHERE (problem, setup, id) = (?1, ?2, ?3))"
      " ON CONFLICT DO UPDATE SET retired = 1 WHERE excluded.retired > retired");
  for (SQLite::Statement row(from, from.tableExists("rivals")
                                       ? "SELECT *, 0 FROM choices UNION ALL SELECT * FROM rivals"
                                       : "SELECT *, 0 FROM choices");
       row.executeStep();) {
    if (copy_row(row, target) == 0) continue;
    with_arrivals_.emplace(row.getColumn(0).getInt64(), row.getColumn(1).getInt64());
  }
}

void ChoiceMerger::elect(RowCounts& changed) {
  // New trials can change a contest too.
  std::set<Key> keys = with_arrivals_;
  for (SQLite::Statement row(into_, "SELECT DISTINCT problem, setup FROM rivals WHERE NOT retired");
       changed.trials > 0 && row.executeStep();) {
    keys.emplace(row.getColumn(0).getInt64(), row.getColumn(1).getInt64());
  }
  const std::string promotion = fmt::format(
      "INSERT INTO choices SELECT {} FROM rivals WHERE (problem, setup, id) = (?, ?, ?)",
      kChoiceColumns);
  SQLite::Statement all(into_, kContenders);
  for (const auto& [problem, setup] : keys) {
    std::vector<Contender> contenders = contenders_for(all, problem, setup);
    if (contenders.size() > 1) weigh(into_, problem, setup, contenders);
    std::erase_if(contenders, [](const Contender& each) { return each.is_retired; });
    std::ranges::sort(contenders, std::greater(), &Contender::rank);
    const bool stays = !contenders.empty() && contenders[0].stands;
    const auto loser = std::ranges::find_if(contenders, [&](const Contender& each) {
      return each.choice.config != contenders[0].choice.config;
    });
    if (loser != contenders.end() && (!stays || with_arrivals_.contains({problem, setup}))) {
      changed.conflicts.push_back(conflict_between(into_, problem, setup, contenders[0], *loser));
    }
    if (stays) continue;
    execute(into_,
            "INSERT OR IGNORE INTO rivals SELECT *, 0 FROM choices WHERE (problem, setup) = (?, ?)",
            problem, setup);
    execute(into_, "DELETE FROM choices WHERE (problem, setup) = (?, ?)", problem, setup);
    if (contenders.empty()) continue;
    execute(into_, promotion.c_str(), problem, setup, contenders[0].id);
    execute(into_, "DELETE FROM rivals WHERE (problem, setup, id) = (?, ?, ?)", problem, setup,
            contenders[0].id);
    ++changed.choices;
  }
}

}  // namespace hone::internal
