// count_hone PROBLEM [CONFIG]: runs a config, or the default, on one thread for counter.c.
#include <iostream>

#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/verify/fixture.hpp"
#include "suite/peers/arm/counted.hpp"

namespace hone::internal::peers {
namespace {

Status count(const char* line, const char* named) {
  HONE_ASSIGN(const Problem problem, parse_problem(line));
  HONE_ASSIGN(const std::unique_ptr<Device> device, open_device(Backend::cpu, {.threads = 1}));
  const Catalog catalog = builtin_variants();
  HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, *device));
  HONE_ASSIGN(const Config config,
              named != nullptr ? Config::parse(named) : candidates.default_config());
  HONE_ASSIGN(Fixture fixture, Fixture::create(problem, *device, random_operands(problem, 1)));
  HONE_ASSIGN(Prepared prepared, candidates.prepare(config, fixture.constants()));
  HONE_ASSIGN(const Arguments arguments, fixture.arguments(prepared));
  Status status;
  count_instructions([&] { status = prepared.run(arguments); });
  std::cout << prepared.config().text() << '\n';
  return status;
}

}  // namespace
}  // namespace hone::internal::peers

int main(int count, char** words) try {
  if (count < 2) return std::cerr << "usage: count_hone PROBLEM [CONFIG]\n", 2;
  const hone::Status status = hone::internal::peers::count(words[1], words[2]);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return static_cast<int>(status.code());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
