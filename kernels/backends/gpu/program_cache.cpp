#include "kernels/backends/gpu/program_cache.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace hone::internal::gpu {
namespace {

namespace fs = std::filesystem;

// An entry's name is the digest of its key and then this. It holds the checksum, then the binary.
constexpr std::string_view kSuffix = ".program";
constexpr std::size_t kDigestSize = 32;

std::string digest(std::string_view text, XXH64_hash_t seed = 0) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(text.data(), text.size(), seed);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// It covers the key too, so an entry under another's name is damaged.
std::string checksum(std::string_view key, std::string_view binary) {
  return digest(binary, XXH3_64bits(key.data(), key.size()));
}

std::string path_of(const std::string& folder, std::string_view key) {
  return fmt::format("{}/{}{}", folder, digest(key), kSuffix);
}

}  // namespace

std::optional<std::string> ProgramCache::find(std::string_view key) const {
  if (!is_enabled()) return std::nullopt;
  const std::string path = path_of(folder_, key);
  std::error_code error;
  const auto size = static_cast<Index>(fs::file_size(path, error));
  if (error || size <= Index{kDigestSize} || size > capacity_) return std::nullopt;
  std::string entry(size, '\0');
  std::ifstream(path, std::ios::binary).read(entry.data(), size);
  std::string binary = entry.substr(kDigestSize);
  if (!entry.starts_with(checksum(key, binary))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return binary;
}

void ProgramCache::store(std::string_view key, std::string_view binary) {
  if (!is_enabled() || binary.empty()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  const std::string path = path_of(folder_, key);
  std::string temporary = path + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const std::string entry = checksum(key, binary).append(binary);
  const bool is_whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
  close(file);
  if (is_whole) fs::rename(temporary, path, error);
  if (!is_whole || error) fs::remove(temporary, error);
  if (room_.fetch_sub(std::ssize(entry)) >= std::ssize(entry)) return;
  room_ = capacity_ / 8;
  trim();
}

// Leaves an eighth of the capacity free. Only entries, and the temporary files of writers that
// died, are counted or removed.
void ProgramCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    Index bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder_, error); it != fs::directory_iterator();
       it.increment(error)) {
    if (it->path().filename().native().find(kSuffix) != kDigestSize) continue;
    Entry entry{it->last_write_time(error), static_cast<Index>(it->file_size(error)), it->path()};
    if (!error) entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  Index total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > capacity_ - capacity_ / 8) fs::remove(entry.path, error);
  }
}

}  // namespace hone::internal::gpu
