// One file of this folder defines each of these, and main.cpp lists them.
#pragma once

#include <memory>

#include "suite/cli/command.hpp"

namespace hone::internal {

std::unique_ptr<Command> devices_command();
std::unique_ptr<Command> space_command();

}  // namespace hone::internal
