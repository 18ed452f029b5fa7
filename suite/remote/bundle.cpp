#include "suite/remote/bundle.hpp"

#include <filesystem>
#include <set>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "results/records.hpp"

namespace hone::internal {

namespace files = std::filesystem;

Result<Bundle> Bundle::open(const std::string& path) {
  Bundle bundle{path, !is_regular_file(path)};
  if (bundle.has_launcher &&
      !(is_regular_file(path + "/hone") && is_regular_file(path + "/bin/hone"))) {
    return bad_input("{} is neither a bundle, which `make` leaves in build/bundles, nor a program",
                     quote(path));
  }
  std::set<files::path> parts{path};
  if (bundle.has_launcher) parts = {files::recursive_directory_iterator(path), {}};
  std::string digests;
  for (const files::path& part : parts) {
    if (!is_regular_file(part)) continue;
    HONE_ASSIGN(const std::string bytes, read_file(part, Index{1} << 30, "a bundle's file"));
    digests += fmt::format("{} {}\n", part.lexically_relative(path).string(), id_of(bytes));
  }
  bundle.hash = fmt::format("{:016x}", static_cast<std::uint64_t>(id_of(digests)));
  return bundle;
}

Result<Bundle> Bundle::built_for(const std::string& architecture) {
  const files::path folder =
      files::read_symlink("/proc/self/exe").parent_path().parent_path() / "bundles" / architecture;
  if (files::exists(folder)) return open(folder);
  return bad_input("there is no bundle for {} at {}; {}name one with --bundle", quote(architecture),
                   folder.string(),
                   architecture == "aarch64" ? "build it with `make bundle-aarch64`, or " : "");
}

void Bundle::copy_to(const std::string& folder) const {
  files::create_directory(folder);
  files::copy(path, has_launcher ? folder : folder + "/hone", files::copy_options::recursive);
}

}  // namespace hone::internal
