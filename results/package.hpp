// A package is a sealed file that holds an export, and a model's networks with their weights.
// Store::pack() writes one, and docs/database.md has its tables.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/custom/user_kernel.hpp"
#include "kernels/graph/graph.hpp"
#include "results/choices.hpp"

namespace hone::internal {

// A model at one set of sizes.
struct SizedGraph {
  std::map<std::string, Index> dimensions;  // The symbolic ones.
  Graph graph;                              // From optimise().

  std::string size_text() const;  // "batch=1 seq=32"
};

struct Package {
  std::vector<SizedGraph> networks;  // At least one.
  Choices choices;
  std::vector<std::string> notes;  // The importer's.
  UserKernels kernels;             // They are code, which reading a package doesn't run.

  // All of them, or none. A package can't do without those that are its steps' own operators, so
  // then `how` completes the message "to run it, ...".
  Result<UserKernels> usable_kernels(bool allows_code, std::string_view how) const;

  // The file is untrusted: any fault gives Code::bad_input, and the graphs have passed check().
  // Their loaders keep the file or the bytes, and read and check a weight each time.
  static Result<Package> open(const std::string& path);
  static Result<Package> from_memory(SharedBytes bytes);

  // The place of the first network whose inputs have these shapes. An error lists those it has.
  Result<std::size_t> place_of(std::span<const Shape> input_shapes) const;

  // The places of the networks that have all these sizes. There is at least one.
  Result<std::vector<std::size_t>> places_of(const std::map<std::string, Index>& sizes) const;
};

// A weight's identity.
inline Id checksum_of(std::span<const std::byte> bytes) {
  return id_of(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

}  // namespace hone::internal
