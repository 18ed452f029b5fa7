#include "suite/commands/commands.hpp"

#include "suite/peers/network_worker.hpp"

namespace hone::internal {

int run_hone(const Catalog& catalog, int argc, char** argv) {
  // A command with no summary is left out of the help.
  return run_command_line(
      {
          {"devices", "List the devices of each backend", devices_command},
          {"doctor", "Check each backend, and print what a bug report needs", doctor_command},
          {"import", "Print the layers of an ONNX model as a workload", import_command},
          {"space", "Print every legal config of a problem", space_command},
          {"run", "Run a model or one problem on .npy arrays", run_command},
          {"pack", "Write a model and its choices as a package for an app", pack_command},
          {"verify", "Check outputs against the reference", verify_command},
          {"tune", "Find the fastest config for each problem, and store it", tune_command},
          {"worker", "", worker_command},
          {"explain", "Show the config that an app would get, and why", explain_command},
          {"db", "Merge, export, import, list, compare or prune databases"},
          {"db merge", "Add databases to another; the best proven choice wins", db_merge_command},
          {"db export", "Write a small sealed file of choices alone", db_export_command},
          {"db import", "Add the trials in a cache file of Kernel Tuner", db_import_command},
          {"db list", "List the choices", db_list_command},
          {"db diff", "List the choices whose configs differ", db_diff_command},
          {"db prune", "Remove superseded trials, or old runs", db_prune_command},
          {"bench", "Time the configs that an app would get; takes --benchmark_* flags",
           bench_command},
          {"network-worker", "", peers::network_worker_command},
          {"profile", "List a network's steps by time, each against its limit", profile_command},
          {"nightly", "Verify and benchmark a workload, tuned and default, and store the run",
           nightly_command},
          {"compare", "Say what got slower, and why", compare_command},
          {"report", "Write the history, the verdicts and the trials as one HTML page",
           report_command},
      },
      catalog, argc, argv);
}

}  // namespace hone::internal
