// A command declares its arguments as data, and command.cpp hands them to CLI11, which is too slow
// to compile in every file.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "kernels/core/variant.hpp"

namespace hone::internal {

// Takes one value as typed. An error is shown after the option's name.
using Setter = std::function<Status(const std::string& text)>;

// What becomes of an option when --target runs its command on another machine.
enum class Forwarding {
  as_typed,
  stays,
  workload,  // It goes as text or a package, so the device needs no importer.
  kernel,    // It goes with its source.
  input,     // A file that goes.
  output,    // A file that comes back.
  choices,   // A database whose choices go.
  database,  // One that is written: an excerpt goes, and new rows come back.
};

struct Option {
  // A flag, one value, any number of values, or a function that is called for each value.
  using Target = std::variant<bool*, std::string*, std::vector<std::string>*, Setter>;

  std::string name;  // "--db", or "WORKLOAD" for a positional argument.
  std::string value_name;
  std::string help;  // Empty to leave it out of the help.
  Target target;
  bool is_required = false;
  bool is_repeatable = false;  // For a Setter.
  Forwarding forwarding = Forwarding::as_typed;
};

// An option as the user gave it, once for each value.
struct GivenOption {
  std::string name;
  std::string value;  // Empty for a flag.
  Forwarding forwarding;

  std::string word() const {
    return !name.starts_with('-') ? value : (value.empty() ? name : name + "=" + value);
  }
};

class Command {
 public:
  virtual ~Command() = default;

  // The targets are members, which are set before run().
  virtual std::vector<Option> options() = 0;

  // Arguments that start with this and are not declared go to `passed`, and are no error.
  virtual std::string_view passed_prefix() const { return {}; }

  // The code is the exit status. The message, if there is one, goes to standard error.
  virtual Status run() = 0;

  // These are set before run() too.
  std::string name;
  Catalog* catalog = nullptr;  // It gains the kernels that the arguments name.
  std::vector<GivenOption> given;
  std::vector<std::string> passed;
};

struct CommandEntry {
  std::string name;  // "db merge" is a subcommand of "db", which comes earlier.
  std::string summary;
  std::unique_ptr<Command> (*make)() = nullptr;  // Null for a group of subcommands.
};

// Parses the arguments, runs the command that they name, and gives the exit status.
int run_command_line(const std::vector<CommandEntry>& commands, const Catalog& catalog, int argc,
                     char** argv);

Option json_option(bool& json);

Result<Index> parse_in_range(std::string_view text, Index lowest, Index highest);

template <typename Integer>
Setter integer_setter(Integer& target, Index lowest, Index highest) {
  return [&target, lowest, highest](const std::string& text) -> Status {
    HONE_ASSIGN(target, parse_in_range(text, lowest, highest));
    return {};
  };
}

}  // namespace hone::internal
