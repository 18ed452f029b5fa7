// One file of this folder defines each of these, and main.cpp lists them.
#pragma once

#include <memory>

#include "kernels/core/variant.hpp"
#include "suite/cli/command.hpp"

namespace hone::internal {

std::unique_ptr<Command> devices_command();
std::unique_ptr<Command> import_command();
std::unique_ptr<Command> space_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> verify_command_for(Catalog catalog);
std::unique_ptr<Command> bench_command();

std::unique_ptr<Command> tune_command();
std::unique_ptr<Command> worker_command();
std::unique_ptr<Command> explain_command();
std::unique_ptr<Command> db_merge_command();
std::unique_ptr<Command> db_export_command();
std::unique_ptr<Command> db_list_command();
std::unique_ptr<Command> db_diff_command();
std::unique_ptr<Command> db_prune_command();

}  // namespace hone::internal
