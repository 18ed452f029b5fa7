// The part of model.hpp that a build without ONNX has too.
#include <strings.h>

#include <algorithm>

#include "kernels/core/text.hpp"
#include "kernels/onnx/model.hpp"

namespace hone::internal {

bool importer::has_ending(std::string_view path, std::string_view endings) {
  return std::ranges::any_of(split(endings, ' '), [&](std::string_view ending) {
    return path.size() >= ending.size() &&
           strncasecmp(&path[path.size() - ending.size()], ending.data(), ending.size()) == 0;
  });
}

bool Model::is_model_name(std::string_view path) {
  return importer::has_ending(path, ".onnx .tflite .ort .pt .pth");
}

std::vector<std::string> Imported::skipped() const {
  std::map<std::string, Index> types;
  std::map<std::pair<std::string, std::string>, std::pair<std::string, Index>> reasons;
  for (const auto& [type, place, reason] : unsupported) {
    ++(reason.empty() ? types[type]
                      : reasons.try_emplace({type, reason}, place, 0).first->second.second);
  }
  std::vector<std::string> lines;
  lines.reserve(types.size());
  for (const auto& [type, count] : types) lines.push_back(fmt::format("{} {}", count, type));
  if (!lines.empty()) lines = {join(lines, ", ") + ": hone has no such operator"};
  for (const auto& [key, group] : reasons) {
    const std::string more = group.second > 1 ? fmt::format(" and {} more", group.second - 1) : "";
    lines.push_back(fmt::format("{}{}: {}", group.first, more, key.second));
  }
  return lines;
}

Status Imported::whole() const {
  if (unsupported.empty()) return {};
  return bad_input("hone can't run the whole network, because of {}", join(skipped(), ". And "));
}

}  // namespace hone::internal
