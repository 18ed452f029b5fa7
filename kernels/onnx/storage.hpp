// Where a model's bytes are, and reading a tensor's. These throw a Refusal, but a Loader doesn't.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/graph/graph.hpp"
#include "kernels/onnx/numbers.hpp"

namespace hone::internal::importer {

struct Extent {
  Index offset = 0;
  Index bytes = 0;
};

// A regular file, or memory. A file is read and not mapped, so that weights that were packed take
// no memory, and a file that shrinks gives an error and no signal.
class Source {
 public:
  Source(SharedBytes bytes, std::string name);
  explicit Source(const std::string& path);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  const std::string& name() const { return name_; }
  Index size() const { return size_; }
  void read(Index offset, std::span<std::byte> bytes) const;
  SharedBytes read(std::span<const Extent> extents) const;  // Joined, and aligned for any element.

  // The real path of a file that the model names. It is refused unless it is in the model's folder.
  std::filesystem::path beside(const std::string& location) const;

 private:
  std::string name_;
  SharedBytes memory_;
  int descriptor_ = -1;
  Index size_ = 0;
  std::filesystem::path folder_;
  std::filesystem::path linked_folder_;  // Where the model itself is, if its path is a link.
};

struct StoredTensor {
  std::string name;
  Type type = Type::unknown;
  Shape shape;
  std::vector<Extent> data;  // In the model, or else in the file `location`.
  bool has_varints = false;
  std::optional<std::string> location;
};

// Refuses data that doesn't suit the shape. If there is none to read, it says why.
Status check_data(const Source& source, const StoredTensor& tensor);

SharedBytes read_data(const Source& source, const StoredTensor& tensor);  // In its own type.

// Gives the data as inner_dtype().
Loader loader_of(std::shared_ptr<const Source> source, StoredTensor tensor);

}  // namespace hone::internal::importer
