#include "suite/commands/samples.hpp"

#include <algorithm>
#include <filesystem>

#include "kernels/core/files.hpp"
#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "suite/files/npy.hpp"

namespace hone::internal {
namespace {

// As a file's name, in which a port's slashes are underscores.
std::string file_for(const std::filesystem::path& folder, std::string name) {
  std::ranges::replace(name, '/', '_');
  return (folder / (name + ".npy")).string();
}

std::string shapes_of(std::span<const Shape> shapes) {
  std::vector<std::string> words;
  for (const Shape& shape : shapes) words.push_back(shape.empty() ? "a scalar" : to_string(shape));
  return join(words, ", ");
}

std::vector<Shape> input_shapes_of(const Graph& graph) {
  std::vector<Shape> shapes(graph.inputs.size());
  std::ranges::transform(graph.inputs, shapes.begin(), &Port::shape);
  return shapes;
}

}  // namespace

Result<std::vector<std::string>> sample_files(const std::string& folder, const Graph& graph) {
  if (graph.inputs.empty()) return bad_input("--samples: the model has no inputs");
  std::error_code error;
  std::vector<std::filesystem::directory_entry> entries(
      std::filesystem::directory_iterator(folder, error), {});
  if (error) return bad_input("--samples: {}: {}", folder, error.message());
  std::ranges::sort(entries);
  const bool has_one_input = graph.inputs.size() == 1;
  if (!has_one_input && is_regular_file(file_for(folder, graph.inputs[0].name)))
    entries.emplace_back(folder, error);
  std::vector<std::string> files;
  for (const std::filesystem::directory_entry& entry : entries) {
    // Such as what macOS and notebooks leave behind.
    const std::string name = entry.path().filename().string();
    if (entry.path() != folder && (name.starts_with('.') || name == "__MACOSX")) continue;
    if (entry.is_directory(error)) {
      for (const Port& port : graph.inputs) files.push_back(file_for(entry, port.name));
    } else if (has_one_input && lower_case(name).ends_with(".npy")) {
      files.push_back(entry.path().string());
    }
  }
  if (!files.empty()) return files;
  return bad_input("--samples: {} has no {}", folder,
                   has_one_input ? ".npy file"
                                 : "folder with a file for each input, such as " +
                                       quote(file_for("1", graph.inputs[0].name)));
}

Result<std::vector<std::vector<Sample>>> read_samples(std::span<const std::string> files,
                                                      std::span<const Graph* const> graphs) {
  std::vector<std::vector<Sample>> samples(graphs.size());
  for (const std::size_t count = graphs[0]->inputs.size(); files.size() >= count;
       files = files.subspan(count)) {
    std::vector<NpyFile> arrays;
    std::vector<Shape> shapes;
    for (const std::string& path : files.first(count)) {
      HONE_ASSIGN(arrays.emplace_back(), NpyFile::read(path));
      shapes.push_back(arrays.back().shape);
    }
    const auto suited =
        std::ranges::find(graphs, shapes, [](const Graph* each) { return input_shapes_of(*each); });
    if (suited == graphs.end()) {
      return bad_input("{}: the sample is {}, but the model takes {}", files[0], shapes_of(shapes),
                       shapes_of(input_shapes_of(*graphs[0])));
    }
    const Graph& graph = **suited;
    Sample& sample = samples[suited - graphs.begin()].emplace_back();
    for (const Port& port : graph.inputs) {
      const NpyFile& array = arrays[sample.size()];
      HONE_ASSIGN(sample.emplace_back(), array.elements(graph.tensors[port.tensor].dtype,
                                                        "the input " + quote(port.name)));
    }
  }
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    if (samples[i].empty())
      return bad_input("--samples: none is for the size {}",
                       shapes_of(input_shapes_of(*graphs[i])));
  }
  return samples;
}

}  // namespace hone::internal
