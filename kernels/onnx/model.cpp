#include "kernels/onnx/model.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "kernels/onnx/walk.hpp"

namespace hone::internal {
namespace {

using importer::File, importer::has_ending, importer::refuse, importer::Source;

constexpr Index kMaxModelBytes = (Index{2} << 30) - 1;  // Protobuf's own limit.

// Files that are taken for models, by the bytes that they have at an offset.
struct OtherFormat {
  std::size_t offset = 0;
  std::string_view magic;
  std::string_view advice;
};

constexpr std::string_view kPyTorchAdvice =
    "it is a PyTorch file, or another archive, and hone reads ONNX; load it in PyTorch, and export "
    "it with torch.onnx.export(model, example_inputs, 'model.onnx')";

constexpr std::array<OtherFormat, 5> kOtherFormats{{
    {0, "version https://git-lfs", "it is a Git LFS pointer, not the model; run 'git lfs pull'"},
    {4, "TFL3",
     "it is a TensorFlow Lite model, and hone reads ONNX; convert it with 'python -m "
     "tf2onnx.convert --tflite model.tflite --output model.onnx'"},
    {4, "ORTM",
     "it is in ONNX Runtime's own format, and hone reads ONNX; use the .onnx file that it was "
     "converted from"},
    {0, "PK\x03\x04", kPyTorchAdvice},
    {0, "\x80\x02", kPyTorchAdvice},
}};

Result<std::shared_ptr<const File>> parse_model(
    const std::string& name, const std::function<std::shared_ptr<Source>()>& open) {
  Result<std::shared_ptr<const File>> file =
      importer::guarded([&]() -> std::shared_ptr<const File> {
        const std::shared_ptr<const Source> source = open();
        if (source->size() > kMaxModelBytes) {
          refuse(
              "it is past the limit of 2048 MiB for a model; store its weights as external data");
        }
        std::string start(32, 0);
        source->read(
            0, std::as_writable_bytes(std::span(start)).first(std::min<Index>(32, source->size())));
        for (const auto& [offset, magic, advice] : kOtherFormats) {
          if (start.substr(offset).starts_with(magic)) refuse("{}", advice);
        }
        return std::make_shared<File>(importer::parse_file(source));
      });
  if (file) return file;
  std::string_view advice = file.status().message();
  if (has_ending(name, ".tflite")) advice = kOtherFormats[1].advice;
  if (has_ending(name, ".ort")) advice = kOtherFormats[2].advice;
  if (has_ending(name, ".pt .pth")) advice = kPyTorchAdvice;
  return Status(file.status().code(), std::string(advice)).at(name);
}

}  // namespace

Result<Model> Model::open(const std::string& path) {
  SharedBytes piped;
  if (!is_regular_file(path)) {
    HONE_ASSIGN(std::string text, read_file(path, kMaxModelBytes, "a model"));
    const auto kept = std::make_shared<const std::string>(std::move(text));
    piped = {std::as_bytes(std::span(*kept)), kept};
  }
  HONE_ASSIGN(auto file, parse_model(path, [&] {
                return piped.owner ? std::make_shared<Source>(piped, path)
                                   : std::make_shared<Source>(path);
              }));
  return Model(std::move(file));
}

Result<Model> Model::from_memory(SharedBytes bytes) {
  const std::string name = "the model";
  HONE_ASSIGN(auto file,
              parse_model(name, [&] { return std::make_shared<Source>(std::move(bytes), name); }));
  return Model(std::move(file));
}

const std::vector<ModelInput>& Model::inputs() const { return file_->inputs; }
std::vector<std::string> Model::output_names() const { return file_->graph.outputs; }

std::vector<std::string> Model::dimension_names() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const ModelInput& input : inputs()) {
    if (!input.shape) continue;
    for (const auto& [size, name] : *input.shape) {
      if (size < 0 && seen.insert(name).second) names.push_back(name);
    }
  }
  return names;
}

Result<Imported> Model::import(const Dimensions& sizes) const {
  HONE_ASSIGN(const auto shapes, input_shapes(*file_, sizes));
  return walk(*file_, shapes);
}

// Inputs that share a dimension's name may differ in it, as ONNX Runtime allows: exporters reuse
// names. Where that matters, a node is refused.
Result<Imported> Model::import_for(std::span<const Shape> shapes) const {
  const std::string& name = file_->source->name();
  if (shapes.size() != inputs().size()) {
    return bad_input("{}: it has {} inputs, but {} are given", name, inputs().size(),
                     shapes.size());
  }
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const ModelInput& input = inputs()[i];
    const auto allows = [](const ModelInput::Dimension& own, Index size) {
      return own.size < 0 || own.size == size;
    };
    if (!input.shape || std::ranges::equal(*input.shape, shapes[i], allows)) continue;
    std::vector<std::string> sizes;
    for (const auto& [size, symbol] : *input.shape) {
      sizes.push_back(size < 0 ? quote(symbol) : std::to_string(size));
    }
    return bad_input("{}: the input {} is [{}], but is given as [{}]", name, quote(input.name),
                     join(sizes, "x"), to_string(shapes[i]));
  }
  return walk(*file_, std::vector<std::optional<Shape>>(shapes.begin(), shapes.end()));
}

}  // namespace hone::internal
