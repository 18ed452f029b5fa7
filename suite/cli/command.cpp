#include "suite/cli/command.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <csignal>
#include <map>

#include "kernels/core/text.hpp"
#include "reports/output.hpp"

namespace hone::internal {
namespace {

CLI::Option* declare(CLI::App& app, const Option& option, std::vector<GivenOption>& given) {
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    const auto set = [flag = *flag, option, &given] {
      *flag = true;
      given.push_back({option.name, "", option.forwarding});
    };
    return app.add_flag_callback(option.name, set, option.help);
  }
  const auto take = [option, &given](const CLI::results_t& values) {
    for (const std::string& value : values) {
      if (value.empty()) throw CLI::ValidationError(option.name, "the value is empty");
      given.push_back({option.name, value, option.forwarding});
      if (const auto* one = std::get_if<std::string*>(&option.target)) {
        **one = value;
      } else if (const auto* many = std::get_if<std::vector<std::string>*>(&option.target)) {
        (*many)->push_back(value);
      } else if (const Status status = std::get<Setter>(option.target)(value); !status) {
        throw CLI::ValidationError(option.name, status.message());
      }
    }
    return true;
  };
  CLI::Option* added = app.add_option(option.name, take, option.help);
  added->type_name(option.value_name)->required(option.is_required);
  if (option.is_repeatable || std::holds_alternative<std::vector<std::string>*>(option.target)) {
    // A named option takes one value each time, so that it swallows no positional argument.
    if (added->get_positional()) added->expected(1, -1)->allow_extra_args();
    added->take_all();
  }
  return added;
}

Status parse_and_run(const std::vector<CommandEntry>& entries, Catalog catalog,
                     std::vector<std::string> arguments) {
  CLI::App root("Finds the fastest correct way to run each layer of a neural network.", "hone");
  root.set_version_flag("--version", "hone " HONE_VERSION);
  root.require_subcommand(0, 1);
  std::map<const CLI::App*, std::unique_ptr<Command>> commands;
  for (const CommandEntry& entry : entries) {
    const std::vector<std::string_view> words = split(entry.name, ' ');
    CLI::App* parent = words.size() == 1 ? &root : root.get_subcommand(std::string(words[0]));
    CLI::App* app = parent->add_subcommand(std::string(words.back()), entry.summary);
    if (entry.summary.empty()) app->group("");
    if (entry.make == nullptr) continue;
    Command& command = *(commands[app] = entry.make());
    command.name = entry.name;
    command.catalog = &catalog;
    for (const Option& option : command.options()) {
      CLI::Option* added = declare(*app, option, command.given);
      if (option.help.empty()) added->group("");
    }
    const std::string_view prefix = command.passed_prefix();
    if (prefix.empty() || arguments.empty() || arguments[0] != entry.name) continue;
    const auto is_passed = [&](const std::string& each) { return each.starts_with(prefix); };
    std::ranges::copy_if(arguments, std::back_inserter(command.passed), is_passed);
    std::erase_if(arguments, is_passed);
  }

  std::ranges::reverse(arguments);  // As CLI11 takes them.
  std::string mistake;
  try {
    root.parse(arguments);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return {};
  } catch (const CLI::ParseError& error) {
    mistake = error.what();
  }
  const CLI::App* chosen = &root;
  std::string path = "hone";
  while (!chosen->get_subcommands().empty()) {
    chosen = chosen->get_subcommands()[0];
    path += " " + chosen->get_name();
  }
  if (mistake.empty() && !commands.contains(chosen)) mistake = "name a command";
  if (!mistake.empty()) return bad_input("{}; see '{} --help'", mistake, path);
  return commands[chosen]->run();
}

}  // namespace

int run_command_line(const std::vector<CommandEntry>& commands, const Catalog& catalog, int argc,
                     char** argv) {
  // A write past the limit on a file's size then fails, as on a full disk. Blocking, unlike
  // ignoring, holds against a GPU driver's own handler, and leaves a trace.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  Status status;
  try {
    status = parse_and_run(commands, catalog, {argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    status = failure("out of memory");
  } catch (const std::exception& error) {
    status = failure("{}", error.what());
  }
  const Status flushed = flush_results();
  for (const Status& each : {status, flushed}) {
    if (!each.message().empty()) note("hone: " + each.message());
  }
  if (!(status && flushed) && sigpending(&signals) == 0 && sigismember(&signals, SIGXFSZ) == 1) {
    note("hone: a file reached this process's limit on file size; see `ulimit -f`");
  }
  return static_cast<int>(status.ok() ? flushed.code() : status.code());
}

}  // namespace hone::internal
