#include "suite/commands/choice_filter.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "reports/output.hpp"

namespace hone::internal {
namespace {

using Content = ChoiceField::Content;

constexpr std::array<ChoiceField, 15> kChoiceFields{{
    {"problem", [](const Setup&, const Choice& c) -> Content { return c.problem; }},
    {"backend",
     [](const Setup& s, const Choice&) -> Content { return std::string(to_string(s.backend)); }},
    {"device", [](const Setup& s, const Choice&) -> Content { return s.name; }},
    {"traits", [](const Setup& s, const Choice&) -> Content { return s.traits; }},
    {"driver", [](const Setup& s, const Choice&) -> Content { return s.driver; }},
    {"threads", [](const Setup& s, const Choice&) -> Content { return Index{s.threads}; }},
    {"cores", [](const Setup& s, const Choice&) -> Content { return s.cores; }},
    {"config", [](const Setup&, const Choice& c) -> Content { return c.config; }},
    {"source_hash", [](const Setup&, const Choice& c) -> Content { return c.source_hash; }},
    {"seconds", [](const Setup&, const Choice& c) -> Content { return c.seconds; }},
    {"default_seconds",
     [](const Setup&, const Choice& c) -> Content {
       return c.default_seconds > 0 ? c.default_seconds : Content();
     }},
    {"gain", [](const Setup&, const Choice& c) -> Content { return c.gain.ratio; }},
    {"gain_low", [](const Setup&, const Choice& c) -> Content { return c.gain.low; }},
    {"gain_high", [](const Setup&, const Choice& c) -> Content { return c.gain.high; }},
    {"confirmed",
     [](const Setup&, const Choice& c) -> Content { return format_date(c.confirmed_at); }},
}};

// Each comes before those that it starts with.
constexpr std::array<std::string_view, 9> kRelations{
    "!=", "!~", "<=", ">=", "==", "=", "~", "<", ">"};

}  // namespace

std::span<const ChoiceField> choice_fields() { return kChoiceFields; }

std::string device_text(const Setup& setup) {
  return fmt::format("{} ({})", setup.name,
                     setup.backend == Backend::cpu
                         ? fmt::format("{}, {}", setup.traits, counted(setup.threads, "thread"))
                         : setup.driver);
}

bool is_device_named(const Setup& setup, const std::string& text) {
  return lower_case(setup.name).find(lower_case(text)) != std::string::npos ||
         lower_case(device_text(setup)).starts_with(lower_case(text));
}

Result<ChoiceFilter::Condition> ChoiceFilter::Condition::parse(const std::string& typed) {
  const std::string text = lower_case(typed);
  const std::size_t at = std::min(text.find_first_of("=!~<>"), text.size());
  const std::string name = boost::trim_copy(text.substr(0, at));
  const auto* field =
      std::ranges::find(kChoiceFields, name == "time" ? "seconds" : name, &ChoiceField::name);
  const auto* relation = std::ranges::find_if(
      kRelations, [&](std::string_view each) { return text.substr(at).starts_with(each); });
  if (field == kChoiceFields.end() || relation == kRelations.end()) {
    std::vector<std::string> names;
    names.reserve(kChoiceFields.size());
    for (const ChoiceField& each : kChoiceFields) names.emplace_back(each.name);
    return bad_input(
        "{} is not a field, one of = != ~ !~ < <= > >=, and a value; the fields are {}",
        quote(typed), join(names, ", "));
  }
  Condition condition{field, std::string(*relation),
                      boost::trim_copy(text.substr(at + relation->size()))};
  if (std::holds_alternative<std::string>(field->of({}, {}))) return condition;
  if (relation->ends_with('~'))
    return bad_input("{} is a number, so it takes no {}", name, *relation);
  char* rest = nullptr;
  condition.number = std::strtod(condition.text.c_str(), &rest);
  const std::string_view unit = rest;
  if (rest != condition.text.c_str() &&
      (unit.empty() || (unit == "x" && name.starts_with("gain")))) {
    return condition;
  }
  if (!field->name.ends_with("seconds"))
    return bad_input("{} is not a number", quote(condition.text));
  HONE_TRY(duration_setter(condition.number)(condition.text));
  return condition;
}

bool ChoiceFilter::Condition::holds(const Setup& setup, const Choice& choice) const {
  const Content content = field->of(setup, choice);
  std::partial_ordering order = std::partial_ordering::unordered;
  if (const auto* words = std::get_if<std::string>(&content)) {
    std::string own = lower_case(*words);
    if (relation.ends_with('~')) return (own.find(text) != std::string::npos) == (relation == "~");
    if (field->name == "confirmed")
      own.resize(std::min(own.size(), text.size()));  // A day will do.
    order = own <=> text;
  } else if (const auto* whole = std::get_if<Index>(&content)) {
    order = static_cast<double>(*whole) <=> number;
  } else if (const auto* real = std::get_if<double>(&content)) {
    order = *real <=> number;
  }
  if (relation == "!=") return !std::is_eq(order);
  return (std::is_eq(order) && relation.ends_with('=')) ||
         (std::is_lt(order) && relation[0] == '<') || (std::is_gt(order) && relation[0] == '>');
}

void ChoiceFilter::declare(std::vector<Option>& options) {
  const Setter set_backends = [this](const std::string& text) -> Status {
    const std::string lowered = lower_case(text);
    for (const std::string_view word : split(lowered, ',')) {
      HONE_ASSIGN(const Backend backend, parse_backend(word));
      backends_.insert(backend);
    }
    return {};
  };
  const Setter add_condition = [this](const std::string& text) -> Status {
    HONE_ASSIGN(Condition condition, Condition::parse(text));
    conditions_.push_back(std::move(condition));
    return {};
  };
  options.insert(
      options.end(),
      {{"--backend", "LIST", "Only these of cpu,opencl,gles", set_backends, false, true},
       {"--device", "TEXT", "Only devices whose name holds this; may be repeated", &names_},
       {"--where", "CONDITION",
        "On any field of the list, as in 'threads=4', 'gain>1.1' or 'driver~r32'; all must hold",
        add_condition, false, true},
       {"--workload", "WORKLOAD", "Only its problems; may be repeated", &workloads_.sources}});
  workloads_.declare_defaults(options);
  workloads_.declare_for_models(options);
}

Result<Choices> ChoiceFilter::read(const std::string& path) const {
  HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
  const LineDefaults& defaults = workloads_.loading.defaults;
  if (workloads.empty() && (defaults.layouts.size() < 2 || defaults.dtype != DataType::f32)) {
    return bad_input("--layout and --dtype apply to a workload; name one with --workload");
  }
  const std::vector<std::string> keys = problem_keys(workloads);
  HONE_ASSIGN(Choices choices, Choices::open(path));
  choices.keep_if([&](const Setup& setup, const Choice& choice) {
    return (backends_.empty() || backends_.contains(setup.backend)) &&
           (names_.empty() ||
            std::ranges::any_of(names_, std::bind_front(is_device_named, setup))) &&
           (keys.empty() || std::ranges::binary_search(keys, choice.problem)) &&
           std::ranges::all_of(conditions_,
                               [&](const Condition& each) { return each.holds(setup, choice); });
  });
  return choices;
}

}  // namespace hone::internal
