// One file of this folder defines each command, and commands.cpp lists them.
#pragma once

#include <memory>

#include "kernels/core/variant.hpp"
#include "suite/cli/command.hpp"

namespace hone::internal {

// All of `hone`, with these variants. Gives the exit status.
int run_hone(const Catalog& catalog, int argc, char** argv);

std::unique_ptr<Command> devices_command();
std::unique_ptr<Command> doctor_command();
std::unique_ptr<Command> import_command();
std::unique_ptr<Command> space_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> pack_command();
std::unique_ptr<Command> verify_command();

std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> profile_command();

std::unique_ptr<Command> tune_command();
std::unique_ptr<Command> worker_command();
std::unique_ptr<Command> explain_command();
std::unique_ptr<Command> db_merge_command();
std::unique_ptr<Command> db_export_command();
std::unique_ptr<Command> db_import_command();
std::unique_ptr<Command> db_list_command();
std::unique_ptr<Command> db_diff_command();
std::unique_ptr<Command> db_prune_command();

std::unique_ptr<Command> nightly_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> report_command();

}  // namespace hone::internal
