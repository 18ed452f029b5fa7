#include "suite/commands/commands.hpp"

int main(int argc, char** argv) {
  using namespace hone::internal;
  // A command with no summary is left out of the help.
  return run_command_line(
      {
          {"devices", "List the devices of each backend", devices_command},
          {"space", "Print every legal config of a problem", space_command},
      },
      argc, argv);
}
