#include "kernels/onnx/import.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "kernels/onnx/folding.hpp"
#include "kernels/onnx/shapes.hpp"

namespace hone::internal {
namespace {

constexpr Index kMaxModelBytes = (Index{2} << 30) - 1;  // Protobuf's own limit.
constexpr rlim_t kMaxSeconds = 60;

class Notes {
 public:
  void skip(const Node& node, const std::string& reason) {
    if (reason.empty()) {
      if (node.type != "Constant") ++types_[node.type];
      return;
    }
    ++reasons_.emplace(std::pair(node.type, reason), Group{node.place}).first->second.count;
  }

  std::vector<std::string> lines() const {
    std::vector<std::string> types;
    types.reserve(types_.size());
    for (const auto& [type, count] : types_) types.push_back(fmt::format("{} {}", count, type));
    std::vector<std::string> lines;
    if (!types.empty())
      lines.push_back("skipped, as hone has no such operator and they can't be folded: " +
                      join(types, ", "));
    for (const auto& [key, group] : reasons_) {
      const std::string more = group.count > 1 ? fmt::format(" and {} more", group.count - 1) : "";
      lines.push_back(fmt::format("skipped {}{}: {}", group.first, more, key.second));
    }
    return lines;
  }

 private:
  struct Group {
    std::string first;
    Index count = 0;
  };

  std::map<std::string, Index> types_;
  std::map<std::pair<std::string, std::string>, Group> reasons_;
};

// The child tells its parent all that it finds, as records of a tag and a text that ends in a zero.
enum Tag : char {
  at_node = 'a',
  layer = 'l',
  remark = 'r',
  dimension = 'd',
  error = 'e',
  done = '.'
};

void send(int pipe, Tag tag, const std::string& text) {
  dprintf(pipe, "%c%s%c", tag, text.c_str(), 0);
}

Status import_in_child(const std::string& bytes, const std::map<std::string, Index>& dimensions,
                       int pipe) {
  HONE_ASSIGN(Graph graph, parse_graph(bytes));
  const auto on_node = [&](const Node& node) { send(pipe, at_node, node.place + ": "); };
  HONE_ASSIGN(const Resolution resolution, resolve_shapes(graph, dimensions, on_node));
  Folder folder(graph);
  Notes notes;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (folder.is_folded(node)) continue;
    if (const Result<ImportedNode>& imported = resolution.nodes[i]) {
      HONE_ASSIGN(const Problem problem, folder.fold_into(node, *imported));
      send(pipe, layer, problem.key());
    } else {
      notes.skip(node, imported.status().message());
    }
  }
  for (const std::string& line : notes.lines()) send(pipe, remark, line);
  for (const std::string& name : resolution.dimensions) send(pipe, dimension, name);
  return {};
}

Result<ImportedModel> read_records(std::string_view records) {
  ImportedModel model;
  std::map<std::string_view, std::size_t> positions;
  std::string_view place;
  for (const std::string_view record : split(records, '\0')) {
    if (record.empty()) continue;
    const std::string_view text = record.substr(1);
    if (record[0] == error) return bad_input("{}", text);
    if (record[0] == done) return model;
    if (record[0] == at_node) place = text;
    if (record[0] == remark) model.notes.emplace_back(text);
    if (record[0] == dimension) model.dimensions.emplace_back(text);
    if (record[0] != layer) continue;
    const auto [known, is_new] = positions.emplace(text, model.layers.size());
    if (is_new) model.layers.push_back({std::string(text), 0});
    ++model.layers[known->second].count;
  }
  return bad_input("{}libonnx crashed or hung on it, so it is malformed; check its attributes",
                   place);
}

}  // namespace

Result<ImportedModel> import_model(const std::string& path,
                                   const std::map<std::string, Index>& dimensions) {
  HONE_ASSIGN(const std::string bytes, read_file(path, kMaxModelBytes, "a model"));
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) return failure("can't start a process for libonnx: {}", std::strerror(errno));
  if (child == 0) {
    close(ends[0]);
    const rlimit none{0, 0};
    const rlimit seconds{kMaxSeconds, kMaxSeconds};
    setrlimit(RLIMIT_CORE, &none);
    setrlimit(RLIMIT_CPU, &seconds);
    try {
      const Status status = import_in_child(bytes, dimensions, ends[1]);
      send(ends[1], status.ok() ? done : error, status.message());
    } catch (const std::exception& thrown) {
      send(ends[1], error, thrown.what());
    }
    _exit(0);
  }
  close(ends[1]);
  std::string records;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;) {
    records.append(piece.data(), count);
  }
  close(ends[0]);
  waitpid(child, nullptr, 0);
  Result<ImportedModel> model = read_records(records);
  if (!model) return model.status().at(path);
  return model;
}

}  // namespace hone::internal
