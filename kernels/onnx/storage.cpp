#include "kernels/onnx/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "kernels/onnx/refusal.hpp"

namespace hone::internal::importer {
namespace {

std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  return error ? std::filesystem::path() : std::filesystem::weakly_canonical(whole, error);
}

bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

Index bytes_wanted(const StoredTensor& tensor) {
  return element_count(tensor.shape) * stored_bytes(tensor.type);
}

// An external tensor may leave out its length.
Extent extent_in(const Source& file, const StoredTensor& tensor) {
  const Extent extent{tensor.data.back().offset, bytes_wanted(tensor)};
  if (extent.offset >= 0 && extent.offset <= file.size() - extent.bytes) return extent;
  refuse("{} takes {} bytes from {} on, but {} has only {}", quote(tensor.name), extent.bytes,
         extent.offset, quote(*tensor.location), file.size());
}

Bytes without_varints(std::span<const std::byte> packed, const StoredTensor& tensor) {
  Bytes bytes;
  std::uint64_t value = 0;
  for (int shift = 0; const std::byte each : packed) {
    if (shift < 64) value |= (std::to_integer<std::uint64_t>(each) & 0x7f) << shift;
    shift = each >= std::byte{0x80} ? std::min(shift + 7, 64) : 0;
    if (shift > 0) continue;
    const auto* low = reinterpret_cast<const std::byte*>(&value);
    bytes.insert(bytes.end(), low, low + stored_bytes(tensor.type));
    value = 0;
  }
  if (std::ssize(bytes) == bytes_wanted(tensor)) return bytes;
  refuse("{} has {} values, which don't suit its shape {}", quote(tensor.name),
         bytes.size() / stored_bytes(tensor.type), to_string(tensor.shape));
}

}  // namespace

Source::Source(SharedBytes bytes, std::string name)
    : name_(std::move(name)), memory_(std::move(bytes)), size_(std::ssize(memory_.bytes)) {}

Source::Source(const std::string& path)
    : name_(path),
      folder_(resolved(std::filesystem::path(path).parent_path() / ".")),
      linked_folder_(resolved(path).parent_path()) {
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) refuse("{}", std::strerror(errno));
  struct stat facts{};
  if (fstat(descriptor_, &facts) == 0) size_ = facts.st_size;
}

Source::~Source() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Source::read(Index offset, std::span<std::byte> bytes) const {
  if (descriptor_ < 0) {
    std::ranges::copy(memory_.bytes.subspan(offset, bytes.size()), bytes.begin());
    return;
  }
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) refuse("{}", count < 0 ? std::strerror(errno) : "it was cut short while open");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

SharedBytes Source::read(std::span<const Extent> extents) const {
  if (descriptor_ < 0 && extents.size() == 1) {
    const auto bytes = memory_.bytes.subspan(extents[0].offset, extents[0].bytes);
    if (reinterpret_cast<std::uintptr_t>(bytes.data()) % 8 == 0) return {bytes, memory_.owner};
  }
  std::size_t total = 0;
  for (const Extent& extent : extents) total += extent.bytes;
  const std::shared_ptr<std::byte[]> own = std::make_unique_for_overwrite<std::byte[]>(total);
  for (std::byte* to = own.get(); const Extent& extent : extents) {
    read(extent.offset, std::span(to, extent.bytes));
    to += extent.bytes;
  }
  return {{own.get(), total}, own};
}

std::filesystem::path Source::beside(const std::string& location) const {
  if (folder_.empty()) return {};
  std::filesystem::path path = resolved(folder_ / location);
  const bool is_relative = !location.starts_with('/') && location.find('\0') == std::string::npos;
  if (is_relative && (is_inside(path, folder_) || is_inside(path, linked_folder_))) return path;
  refuse("its weights file {} is outside the model's folder; move the file itself there",
         quote(location));
}

Status check_data(const Source& source, const StoredTensor& tensor) {
  const Index wanted = bytes_wanted(tensor);
  Index bytes = 0;
  for (const Extent& extent : tensor.data) bytes += extent.bytes;
  if (wanted > 0 && tensor.data.empty()) {
    return bad_input("the weights {} are sparse, or have no data", quote(tensor.name));
  }
  const bool suits = tensor.has_varints ? bytes >= element_count(tensor.shape)
                                        : bytes == wanted || (tensor.location && bytes < 0);
  if (!suits) {
    refuse("{} has {} bytes of data, which don't suit its shape {}", quote(tensor.name), bytes,
           to_string(tensor.shape));
  }
  if (!tensor.location) return {};
  const std::filesystem::path path = source.beside(*tensor.location);
  if (!is_regular_file(path)) {
    return bad_input("its weights file {} is not there; open the model by a path beside it",
                     quote(*tensor.location));
  }
  extent_in(Source(path), tensor);
  return {};
}

SharedBytes read_data(const Source& source, const StoredTensor& tensor) {
  if (const Status status = check_data(source, tensor); !status) throw Refusal(status);
  if (tensor.location) {
    const Source file(source.beside(*tensor.location));
    return file.read(std::array{extent_in(file, tensor)});
  }
  SharedBytes data = source.read(tensor.data);
  return tensor.has_varints ? SharedBytes::of(without_varints(data.bytes, tensor)) : data;
}

Loader loader_of(std::shared_ptr<const Source> source, StoredTensor tensor) {
  return [source = std::move(source), tensor = std::move(tensor)]() -> Result<SharedBytes> {
    Result<SharedBytes> loaded = guarded([&] {
      SharedBytes data = read_data(*source, tensor);
      const DataType dtype = *inner_dtype(tensor.type);
      if (dtype == port_dtype(tensor.type) && dtype != DataType::boolean) return data;
      return SharedBytes::of(encode_numbers(decode_numbers(data.bytes, tensor.type), dtype));
    });
    return loaded ? loaded : loaded.status().at(source->name());
  };
}

}  // namespace hone::internal::importer
