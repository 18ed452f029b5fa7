#include "suite/commands/kernel_exports.hpp"

#include <algorithm>

#include "kernels/core/files.hpp"
#include "kernels/core/letters.hpp"
#include "reports/output.hpp"
#include "results/store.hpp"
#include "suite/files/c_header.hpp"
#include "suite/files/kernel_tuner.hpp"
#include "suite/workloads/kernel_file.hpp"

namespace hone::internal {
namespace {

bool names_header(const std::string& output) {
  return lower_case(output).ends_with(".h") || lower_case(output).ends_with(".hpp");
}

// Those that run the kernel as it is now.
Result<std::vector<KernelChoice>> current_choices(const UserKernel& kernel,
                                                  const Choices& choices) {
  HONE_ASSIGN(const std::vector<Problem> problems, kernel.problems());
  std::vector<KernelChoice> found;
  for (const Problem& problem : problems) {
    for (const Choices::Row& row : choices.rows_of(problem.key())) {
      const Setup& setup = choices.setup_of(row);
      if (setup.backend != kernel.backend) continue;
      const Result<Config> config = Config::parse(row.choice.config);
      const bool is_own = config && config->variant == kernel.title;
      if (is_own && row.choice.source_hash == kernel.source_hash && kernel.offers(*config)) {
        found.push_back({problem, &setup, &row.choice, *config});
        continue;
      }
      note(printable(fmt::format("warning: left out {} on {}, as {}", problem.key(), setup.name,
                                 is_own ? "the kernel has changed since it was tuned"
                                        : "hone's own " + row.choice.config + " won")));
    }
  }
  if (found.empty()) return bad_input("no choice runs {} as it is now; tune it", kernel.name);
  return found;
}

Result<std::string> trials_as_cache(const std::string& path, const UserKernel& kernel,
                                    const Choices& choices) {
  if (choices.rows().size() != 1) {
    return bad_input(
        "a cache file is of one size on one device, but there are {}; pick one with "
        "--device or --where 'problem~...'",
        choices.rows().size());
  }
  const Choices::Row& row = choices.rows()[0];
  HONE_ASSIGN(const Problem problem,
              parse_problem(row.choice.problem, {.operators = {&kernel.op}}));
  HONE_ASSIGN(Store store, Store::open(path, Store::Access::read));
  HONE_ASSIGN(const std::vector<Trial> trials, store.trials(choices.setup_of(row), problem.key()));
  return TunerCache::of(kernel, problem, choices.setup_of(row).name, trials).text();
}

}  // namespace

bool is_kernel_export(const std::string& output, const std::vector<std::string>& workloads,
                      const Choices& choices) {
  const auto runs_kernel = [](const Choices::Row& row) {
    return row.choice.config.starts_with(kKernelPrefix);
  };
  return (names_header(output) || lower_case(output).ends_with(".json")) &&
         (std::ranges::any_of(workloads, is_kernel_file) ||
          std::ranges::any_of(choices.rows(), runs_kernel));
}

Result<std::string> kernel_export(const std::string& path, const std::string& output,
                                  const std::vector<std::string>& workloads,
                                  const Choices& choices) {
  if (workloads.size() != 1 || !is_kernel_file(workloads[0])) {
    return bad_input("{} is of one kernel; name its file with --workload", output);
  }
  HONE_ASSIGN(const std::shared_ptr<const UserKernel> kernel, load_kernel(workloads[0]));
  if (!names_header(output)) return trials_as_cache(path, *kernel, choices);
  const Result<std::string> old = read_file(output, Index{1} << 30, "a header");
  if (is_regular_file(output) && !(old && (old->empty() || old->starts_with(kHeaderMark)))) {
    return bad_input("{}: is not a header that hone wrote, so it is left as it is", output);
  }
  HONE_ASSIGN(const std::vector<KernelChoice> current, current_choices(*kernel, choices));
  return c_header(*kernel, current);
}

}  // namespace hone::internal
