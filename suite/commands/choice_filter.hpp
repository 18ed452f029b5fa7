// The fields of a stored choice, and the options that select by them.
#pragma once

#include <set>
#include <span>
#include <variant>

#include "results/choices.hpp"
#include "suite/cli/options.hpp"

namespace hone::internal {

struct ChoiceField {
  // A time that is unknown is none.
  using Content = std::variant<std::monostate, std::string, Index, double>;

  std::string_view name;
  Content (*of)(const Setup&, const Choice&);
};

// As JSON and CSV list them. The first kKeyFields tell a choice from all others.
std::span<const ChoiceField> choice_fields();
inline constexpr std::size_t kKeyFields = 7;

// "Mali-G78 (r32)", or "Cortex-A76 (neon, 4 threads)".
std::string device_text(const Setup& setup);

// Whether `text` is a part of the device's name, or the start of its device_text().
bool is_device_named(const Setup& setup, const std::string& text);

// --backend, --device, --where and --workload.
class ChoiceFilter {
 public:
  void declare(std::vector<Option>& options);
  Result<Choices> read(const std::string& path) const;
  const std::vector<std::string>& workloads() const { return workloads_.sources; }

 private:
  struct Condition {
    const ChoiceField* field;
    std::string relation;
    std::string text;
    double number = 0;

    static Result<Condition> parse(const std::string& typed);
    bool holds(const Setup& setup, const Choice& choice) const;
  };

  std::set<Backend> backends_;
  std::vector<std::string> names_;
  std::vector<Condition> conditions_;
  WorkloadArguments workloads_{WorkloadArguments::Layouts::both};
};

}  // namespace hone::internal
