// Protobuf's wire format is read here, field by field, because its library would copy every weight.
// The numbers are those of onnx.proto.
#include "kernels/onnx/file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_set>

#include "kernels/core/text.hpp"
#include "kernels/onnx/refusal.hpp"

namespace hone::internal::importer {
namespace {

// A field of two bytes can take a hundred once it is parsed.
constexpr Index kMaxFields = 40 * kMaxNodes;

struct Field {
  enum Wire { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

  Index number = 0;
  Index wire = 0;
  Index value = 0;  // Of a varint.
  Extent extent;    // What follows the tag and the length.
};

[[noreturn]] void damaged() { refuse("it is not an ONNX model, or it is cut short or damaged"); }

bool is_onnx_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string full_type(const std::string& domain, const std::string& name,
                      const std::string& overload) {
  return (is_onnx_domain(domain) ? "" : domain + ".") + name + (overload.empty() ? "" : ":") +
         overload;
}

void add_captured(const StoredGraph& graph, std::vector<std::string>& captured) {
  std::unordered_set<std::string_view> seen(graph.inputs.begin(), graph.inputs.end());
  for (const StoredNode& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  const auto add = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (name.empty() || graph.initializers.contains(name)) continue;
      if (seen.insert(name).second) captured.push_back(name);
    }
  };
  for (const StoredNode& node : graph.nodes) {
    add(node.inputs);
    add(node.captured);
  }
  add(graph.outputs);
}

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source) {}

  Field whole() const { return {.wire = Field::delimited, .extent = {0, source_.size()}}; }
  void model(File& file);
  StoredTensor tensor(const Field& message);

 private:
  Index varint(Index& at, Index end);
  std::vector<Field> fields(const Field& message);
  std::string text(const Field& field);
  void integers(const Field& field, std::vector<Index>& list);
  void reals(const Field& field, std::vector<float>& list);
  void locate(const Field& entry, StoredTensor& tensor, Extent& extent);
  void opset(const Field& message, Index& version);
  Declared type(const Field& message);
  std::string declare(const Field& message, StoredGraph& graph, bool is_input);
  StoredAttribute attribute(const Field& message);
  StoredNode node(const Field& message);
  StoredGraph graph(const Field& message);
  void function(const Field& message, File& file);

  const Source& source_;
  std::array<std::byte, 4096> window_{};
  Extent windowed_;
  Index fields_ = 0;
  Index nodes_ = 0;
  int depth_ = 0;
};

Index Parser::varint(Index& at, Index end) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && at < end; shift += 7) {
    if (at < windowed_.offset || at >= windowed_.offset + windowed_.bytes) {
      windowed_ = {at, std::min(std::ssize(window_), source_.size() - at)};
      source_.read(at, std::span(window_).first(windowed_.bytes));
    }
    const auto byte = static_cast<std::uint64_t>(window_[at++ - windowed_.offset]);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return static_cast<Index>(value);
  }
  damaged();
}

std::vector<Field> Parser::fields(const Field& message) {
  if (message.wire != Field::delimited) damaged();
  std::vector<Field> all;
  const Index end = message.extent.offset + message.extent.bytes;
  for (Index at = message.extent.offset; at < end;) {
    const Index tag = varint(at, end);
    Field field{tag >> 3, tag & 7, 0, {at, (tag & 7) == Field::fixed64 ? 8 : 4}};
    if (field.wire == Field::varint) {
      field.value = varint(at, end);
      field.extent.bytes = at - field.extent.offset;
    } else if (field.wire == Field::delimited) {
      field.extent.bytes = varint(at, end);
      field.extent.offset = at;
    } else if (field.wire != Field::fixed32 && field.wire != Field::fixed64) {
      damaged();
    }
    const auto [offset, bytes] = field.extent;
    if (field.number < 1 || bytes < 0 || bytes > end - offset) damaged();
    if (++fields_ > kMaxFields) refuse("it is past the limit of {} fields", kMaxFields);
    at = offset + bytes;
    all.push_back(field);
  }
  return all;
}

std::string Parser::text(const Field& field) {
  if (field.wire != Field::delimited) damaged();
  const Index start = field.extent.offset - windowed_.offset;
  if (start >= 0 && start + field.extent.bytes <= windowed_.bytes) {
    return std::string(reinterpret_cast<const char*>(window_.data()) + start, field.extent.bytes);
  }
  std::string read(field.extent.bytes, 0);
  source_.read(field.extent.offset, std::as_writable_bytes(std::span(read)));
  return read;
}

// One element of a list is written as a packed list of one is.
void Parser::integers(const Field& field, std::vector<Index>& list) {
  const Index end = field.extent.offset + field.extent.bytes;
  for (Index at = field.extent.offset; at < end;) list.push_back(varint(at, end));
}

void Parser::reals(const Field& field, std::vector<float>& list) {
  if (field.extent.bytes % 4 != 0) damaged();
  list.resize(list.size() + field.extent.bytes / 4);
  source_.read(field.extent.offset,
               std::as_writable_bytes(std::span(list).last(field.extent.bytes / 4)));
}

void Parser::locate(const Field& entry, StoredTensor& tensor, Extent& extent) {
  std::array<std::string, 3> texts;
  for (const Field& each : fields(entry)) {
    if (each.number <= 2) texts[each.number] = text(each);
  }
  if (texts[1] == "location") tensor.location = texts[2];
  if (texts[1] != "offset" && texts[1] != "length") return;
  const Index number = parse_integer(texts[2]).value_or(-1);
  if (number < 0) refuse("a tensor's {} in its weights file is {}", texts[1], quote(texts[2]));
  (texts[1] == "offset" ? extent.offset : extent.bytes) = number;
}

StoredTensor Parser::tensor(const Field& message) {
  StoredTensor stored;
  std::optional<Extent> raw;
  Extent external{0, -1};
  bool is_external = false;
  for (const Field& field : fields(message)) {
    const Index number = field.number;
    if (number == 1) integers(field, stored.shape);
    if (number == 2) stored.type = static_cast<Type>(std::max(static_cast<int>(field.value), 0));
    if (number == 8) stored.name = text(field);
    if (number == 9) raw = field.extent;
    if (number == 13) locate(field, stored, external);
    if (number == 14) is_external = field.value == 1;
    if (number == 4 || number == 5 || number == 7 || number == 10 || number == 11) {
      stored.has_varints = number != 4 && number != 10;
      stored.data.push_back(field.extent);
    }
  }
  stored.location = is_external ? std::optional(stored.location.value_or("")) : std::nullopt;
  if (is_external || raw) {
    stored.data = {is_external ? external : *raw};
    stored.has_varints = false;
  }
  return stored;
}

void Parser::opset(const Field& message, Index& version) {
  std::string domain;
  Index given = 0;
  for (const Field& field : fields(message)) {
    if (field.number == 1) domain = text(field);
    if (field.number == 2) given = field.value;
  }
  if (is_onnx_domain(domain)) version = given;
}

Declared Parser::type(const Field& message) {
  Declared declared;
  for (const Field& kind : fields(message)) {
    if (kind.number == 4) declared.type = Type::sequence;
    if (kind.number != 1) continue;
    for (const Field& field : fields(kind)) {
      if (field.number == 1) declared.type = static_cast<Type>(field.value);
      if (field.number != 2) continue;
      declared.shape.emplace();
      for (const Field& axis : fields(field)) {
        ModelInput::Dimension& dimension = declared.shape->emplace_back();
        for (const Field& each : fields(axis)) {
          if (each.number == 1) dimension.size = each.value;
          if (each.number == 2) dimension.name = text(each);
        }
      }
    }
  }
  return declared;
}

// What an input says of itself beats what else is stored under its name.
std::string Parser::declare(const Field& message, StoredGraph& graph, bool is_input) {
  std::string name;
  Declared declared;
  for (const Field& field : fields(message)) {
    if (field.number == 1) name = text(field);
    if (field.number == 2) declared = type(field);
  }
  const auto [known, is_new] = graph.declared.emplace(name, declared);
  if (is_input || (declared.shape && !known->second.shape)) known->second = std::move(declared);
  return name;
}

StoredAttribute Parser::attribute(const Field& message) {
  StoredAttribute stored;
  for (const Field& field : fields(message)) {
    const Index number = field.number;
    if (number == 1) stored.name = text(field);
    if (number == 2 || number == 7) reals(field, stored.reals);
    if (number == 3 || number == 8) integers(field, stored.integers);
    if (number == 4) stored.text = text(field);
    if (number == 5) stored.tensor = std::make_shared<StoredTensor>(tensor(field));
    if (number == 6) stored.graph = std::make_shared<StoredGraph>(graph(field));
    if (number == 20) stored.kind = static_cast<StoredAttribute::Kind>(field.value);
    if (number == 21) stored.reference = text(field);
  }
  // Writers that follow proto3 leave out a zero.
  using enum StoredAttribute::Kind;
  if (stored.kind == integer) stored.integers.resize(1);
  if (stored.kind == real) stored.reals.resize(1);
  return stored;
}

StoredNode Parser::node(const Field& message) {
  if (++nodes_ > kMaxNodes) refuse("it is past the limit of {} nodes", kMaxNodes);
  StoredNode stored;
  std::string domain;
  std::string overload;
  for (const Field& field : fields(message)) {
    if (field.number == 1) stored.inputs.push_back(text(field));
    if (field.number == 2) stored.outputs.push_back(text(field));
    if (field.number == 3) stored.name = text(field);
    if (field.number == 4) stored.type = text(field);
    if (field.number == 5) stored.attributes.push_back(attribute(field));
    if (field.number == 7) domain = text(field);
    if (field.number == 8) overload = text(field);
  }
  stored.type = full_type(domain, stored.type, overload);
  for (const StoredAttribute& each : stored.attributes) {
    if (each.graph) add_captured(*each.graph, stored.captured);
  }
  return stored;
}

StoredGraph Parser::graph(const Field& message) {
  if (++depth_ > kMaxDepth) refuse("its subgraphs nest past the limit of {}", kMaxDepth);
  StoredGraph stored;
  for (const Field& field : fields(message)) {
    if (field.number == 1) stored.nodes.push_back(node(field));
    if (field.number == 11) stored.inputs.push_back(declare(field, stored, true));
    if (field.number == 12) stored.outputs.push_back(declare(field, stored, false));
    if (field.number == 13) declare(field, stored, false);
    if (field.number == 5) {
      const StoredTensor initializer = tensor(field);
      stored.initializers[initializer.name] = initializer;
    } else if (field.number == 15) {  // Of a sparse one, only the shape is kept.
      StoredTensor values;
      Shape shape;
      for (const Field& each : fields(field)) {
        if (each.number == 1) values = tensor(each);
        if (each.number == 3) integers(each, shape);
      }
      stored.initializers[values.name] = {values.name, values.type, shape};
    }
  }
  --depth_;
  return stored;
}

void Parser::function(const Field& message, File& file) {
  StoredGraph body;
  std::string name;
  std::string domain;
  std::string overload;
  for (const Field& field : fields(message)) {
    if (field.number == 1) name = text(field);
    if (field.number == 4) body.inputs.push_back(text(field));
    if (field.number == 5) body.outputs.push_back(text(field));
    if (field.number == 7) body.nodes.push_back(node(field));
    if (field.number == 9) opset(field, body.opset);
    if (field.number == 10) domain = text(field);
    if (field.number == 11) body.defaults.push_back(attribute(field));
    if (field.number == 12) declare(field, body, false);
    if (field.number == 13) overload = text(field);
  }
  file.functions[full_type(domain, name, overload)] = std::move(body);
}

void Parser::model(File& file) {
  Index version = 0;
  bool has_graph = false;
  bool needs_opset = false;
  bool names_opset = false;
  for (const Field& field : fields(whole())) {
    if (field.number == 1) needs_opset = field.value >= 3;
    if (field.number == 7) file.graph = graph(field);
    if (field.number == 8) opset(field, version);
    if (field.number == 25) function(field, file);
    has_graph |= field.number == 7;
    names_opset |= field.number == 8;
  }
  if (!has_graph) damaged();
  if (needs_opset && !names_opset) refuse("it names no ONNX opset, so it is cut short or damaged");
  file.graph.opset = std::max<Index>(version, 1);
}

}  // namespace

File parse_file(std::shared_ptr<const Source> source) {
  File file{std::move(source)};
  Parser(*file.source).model(file);
  for (const std::string& name : file.graph.inputs) {
    if (file.graph.initializers.contains(name)) continue;
    const Declared& declared = file.graph.declared[name];
    if (declared.shape && std::ssize(*declared.shape) > kMaxAxes) {
      refuse("the input {} is past the limit of {} axes", quote(name), kMaxAxes);
    }
    ModelInput input{name, port_dtype(declared.type), declared.shape};
    for (std::size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      auto& [size, symbol] = (*input.shape)[axis];
      if (size >= 0) symbol.clear();
      if (size < 0 && (symbol.empty() || symbol == "?")) symbol = fmt::format("{}:{}", name, axis);
    }
    file.inputs.push_back(std::move(input));
  }
  return file;
}

StoredTensor parse_tensor(const Source& source) {
  Parser parser(source);
  return parser.tensor(parser.whole());
}

}  // namespace hone::internal::importer
