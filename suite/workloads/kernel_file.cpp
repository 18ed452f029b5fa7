#include "suite/workloads/kernel_file.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <fstream>

#include "kernels/core/files.hpp"
#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "kernels/custom/pattern.hpp"
#include "suite/files/npy.hpp"
#include "suite/workloads/kernel_source.hpp"

namespace hone::internal {
namespace {

constexpr Index kMaxDeclarationBytes = Index{1} << 30;  // With its arrays.

bool is_declaration(const std::string& path) {
  std::string start(custom::Declaration::kHead.size(), ' ');
  if (is_regular_file(path)) std::ifstream(path).read(start.data(), std::ssize(start));
  return start == custom::Declaration::kHead;
}

// It knows the file's tables and keys. What their values mean is for UserKernel::make() to check.
class KernelFileReader {
 public:
  explicit KernelFileReader(const std::string& path)
      : folder_(std::filesystem::path(path).parent_path()), declaration_{path} {}

  Result<std::shared_ptr<const UserKernel>> read() {
    HONE_ASSIGN(const std::string text, read_text_file(declaration_.file, "a kernel file"));
    try {
      file_ = toml::parse(text);
    } catch (const toml::parse_error& error) {
      return bad_input("{}:{}: {}", declaration_.file, error.source().begin.line,
                       error.description());
    }
    HONE_TRY(add_heading());
    for (const toml::table* sweep : tables_of(file_["sizes"].node())) {
      add("sizes", "", {}, *sweep);
      for (const auto& [name, node] : entries_of(*sweep)) HONE_TRY(add_list("size", name, node));
    }
    for (const auto& [key, kind] :
         {std::pair{"inputs", "input"}, {"outputs", "output"}, {"workspace", "workspace"}}) {
      for (const auto& [name, node] : entries_in(key)) HONE_TRY(add_tensor(kind, name, *node));
    }
    for (const auto& [name, node] : entries_in("parameters")) HONE_TRY(add_parameter(name, *node));
    for (const toml::table* launch : tables_of(file_["launch"].node()))
      HONE_TRY(add_launch(*launch));
    if (const toml::table* check = file_["check"].as_table()) HONE_TRY(add_check(*check));
    HONE_ASSIGN(std::shared_ptr<const UserKernel> kernel, UserKernel::make(declaration_));
    if (kernel->check != UserKernel::Check::files) return kernel;
    HONE_TRY(add_arrays(*kernel, *file_["check"]["files"].as_table()));
    return UserKernel::make(std::move(declaration_));
  }

 private:
  using Entries = std::vector<std::pair<std::string, const toml::node*>>;

  // In the file's order.
  static Entries entries_of(const toml::table& table) {
    Entries entries;
    for (const auto& [key, node] : table) entries.emplace_back(key.str(), &node);
    std::ranges::sort(entries, {}, [](const auto& each) {
      return std::pair(each.second->source().begin.line, each.second->source().begin.column);
    });
    return entries;
  }

  Entries entries_in(std::string_view key) const {
    return file_.contains(key) ? entries_of(*file_[key].as_table()) : Entries{};
  }

  // Of [name], or of each [[name]].
  static std::vector<const toml::table*> tables_of(const toml::node* node) {
    if (node == nullptr) return {};
    if (node->is_table()) return {node->as_table()};
    std::vector<const toml::table*> tables;
    for (const toml::node& each : *node->as_array()) tables.push_back(each.as_table());
    return tables;
  }

  Status at(const toml::node& node, const Status& status) const {
    return status.at(fmt::format("{}:{}", declaration_.file, node.source().begin.line));
  }

  Status check_keys(const toml::node& node, std::string_view what,
                    const std::vector<std::string>& known) const {
    if (!node.is_table()) {
      return at(node, bad_input("{} must be a table, with {}", what, join(known, ", ")));
    }
    for (const auto& [key, value] : entries_of(*node.as_table())) {
      if (std::ranges::count(known, key) > 0) continue;
      return at(*value,
                bad_input("{} has no key {}; it takes {}", what, quote(key), join(known, ", ")));
    }
    return {};
  }

  Result<std::string> word_of(const toml::node& node) const {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
    if (const auto* truth = node.as_boolean()) return std::string(truth->get() ? "1" : "0");
    if (const auto* real = node.as_floating_point()) return fmt::format("{:#}", real->get());
    return at(node, bad_input("a number or a text in quotes belongs here"));
  }

  // One value stands for a list of it.
  static std::vector<const toml::node*> items_of(const toml::node& node) {
    if (!node.is_array()) return {&node};
    std::vector<const toml::node*> items;
    for (const toml::node& each : *node.as_array()) items.push_back(&each);
    return items;
  }

  void add(std::string kind, std::string name, std::vector<std::string> values,
           const toml::node& node) {
    declaration_.statements.push_back(
        {std::move(kind), std::move(name), std::move(values), node.source().begin.line});
  }

  Status add_list(const std::string& kind, const std::string& name, const toml::node* node,
                  std::vector<std::string> values = {}) {
    if (node == nullptr) return {};
    for (const toml::node* item : items_of(*node)) {
      HONE_ASSIGN(const std::string word, word_of(*item));
      const bool is_real = kind == "arguments" && item->is_floating_point();
      values.push_back(is_real ? fmt::format("float({:.9f})", item->value_or(0.0)) : word);
    }
    add(kind, name, std::move(values), *node);
    return {};
  }

  Status add_one(const std::string& kind, const std::string& name, const toml::node* node) {
    if (node != nullptr) HONE_TRY(word_of(*node).status());
    return add_list(kind, name, node);
  }

  Status add_constraints(const toml::node* node) {
    if (node == nullptr) return {};
    for (const toml::node* each : items_of(*node)) HONE_TRY(add_one("constraint", "", each));
    return {};
  }

  Status add_heading() {
    HONE_TRY(check_keys(file_, "a kernel file",
                        {"name", "source", "flags", "operator", "flops", "sizes", "inputs",
                         "outputs", "workspace", "parameters", "constraints", "launch", "check"}));
    for (const std::string key :
         {"sizes", "inputs", "outputs", "workspace", "parameters", "launch", "check"}) {
      const toml::node* node = file_.get(key);
      const bool may_repeat = key == "sizes" || key == "launch";
      if (node == nullptr || node->is_table() || (may_repeat && node->is_array_of_tables()))
        continue;
      return at(*node, bad_input("{0} must be a table: write [{0}]", key));
    }
    const toml::node* source = file_.get("source");
    if (source == nullptr) return bad_input("{}: it names no `source`", declaration_.file);
    name_ = std::filesystem::path(declaration_.file).stem();
    if (const toml::node* name = file_.get("name")) {
      HONE_ASSIGN(name_, word_of(*name));
    }
    add("kernel", name_, {}, file_.contains("name") ? *file_.get("name") : file_);

    HONE_ASSIGN(const std::string path, word_of(*source));
    const std::optional<Backend> backend = backend_of_source(path);
    if (!backend)
      return at(*source, bad_input("{} must end in .cl, .comp, .glsl or .c", quote(path)));
    is_shader_ = backend == Backend::gles;
    Result<std::string> text = read_source(folder_ / path, *backend);
    if (!text) return at(*source, text.status());
    add("source", std::string(to_string(*backend)),
        {std::filesystem::path(path).filename(), *std::move(text)}, *source);
    HONE_TRY(add_list("flags", "", file_.get("flags")));
    for (const char* key : {"operator", "flops"}) HONE_TRY(add_one(key, "", file_.get(key)));
    return add_constraints(file_.get("constraints"));
  }

  // A shape alone stands for one of f32.
  Status add_tensor(const std::string& kind, const std::string& name, const toml::node& node) {
    const toml::table* table = node.as_table();
    if (table == nullptr) return add_list(kind, name, &node, {"f32"});
    HONE_TRY(check_keys(node, name, {"shape", "type", "range"}));
    if (!table->contains("shape")) return at(node, bad_input("{} needs a shape", name));
    HONE_ASSIGN(const std::string type,
                table->contains("type") ? word_of(*table->get("type")) : std::string("f32"));
    HONE_TRY(add_list(kind, name, table->get("shape"), {type}));
    return add_list("range", name, table->get("range"));
  }

  Status add_parameter(const std::string& name, const toml::node& node) {
    if (name == "constraints") return add_constraints(&node);
    const toml::table* table = node.as_table();
    if (table == nullptr) return add_list("parameter", name, &node);
    HONE_TRY(check_keys(node, name, {"values", "default"}));
    if (!table->contains("values")) return at(node, bad_input("{} needs values", name));
    HONE_TRY(add_list("parameter", name, table->get("values")));
    return add_one("default", name, table->get("default"));
  }

  Status add_launch(const toml::table& table) {
    HONE_TRY(check_keys(table, "a launch", {"function", "global", "local", "arguments"}));
    std::string function = is_shader_ ? "main" : name_;
    if (const toml::node* named = table.get("function")) {
      HONE_ASSIGN(function, word_of(*named));
    }
    add("launch", function, {}, table);
    for (const char* key : {"global", "local", "arguments"})
      HONE_TRY(add_list(key, "", table.get(key)));
    return {};
  }

  Status add_check(const toml::table& table) {
    HONE_TRY(check_keys(table, "[check]", {"config", "files", "problem", "tolerance"}));
    for (const auto& [key, node] : entries_of(table)) {
      if (key != "tolerance") add("check", key, {}, *node);
      if (key == "tolerance" || key == "problem") {
        HONE_TRY(add_one(key, "", node));
      } else if (!node->is_table()) {
        return at(*node, bad_input("{} must be a table, as in {{ NAME = ... }}", key));
      } else if (key == "config") {
        for (const auto& [name, value] : entries_of(*node->as_table())) {
          HONE_TRY(add_one("plain", name, value));
        }
      }
    }
    return {};
  }

  Status add_arrays(const UserKernel& kernel, const toml::table& files) {
    HONE_ASSIGN(const std::vector<Problem> problems, kernel.problems());
    HONE_TRY(check_keys(files, "files", kernel.operand_names(problems[0])));
    for (std::size_t i = 0; i < problems.size(); ++i) {
      for (const Operand& operand : problems[i].operands()) {
        const toml::node* node = files.get(operand.name);
        if (node == nullptr) return at(files, bad_input("files has none for {}", operand.name));
        HONE_ASSIGN(const std::string path, word_of(*node));
        const Result<Bytes> elements =
            read_npy(folder_ / custom::filled_in(path, kernel.size_names, kernel.sizes[i]),
                     operand.shape, operand.dtype);
        if (!elements) return at(*node, elements.status());
        add("array", std::string(operand.name),
            {problems[i].key(),
             {reinterpret_cast<const char*>(elements->data()), elements->size()}},
            *node);
      }
    }
    return {};
  }

  std::filesystem::path folder_;
  custom::Declaration declaration_;
  toml::table file_;
  std::string name_;
  bool is_shader_ = false;
};

}  // namespace

bool is_kernel_file(const std::string& path) {
  if (!is_regular_file(path)) return false;
  return lower_case(path).ends_with(".toml") || backend_of_source(path) || is_declaration(path);
}

Result<std::shared_ptr<const UserKernel>> load_kernel(const std::string& path) {
  if (backend_of_source(path)) {
    return bad_input(
        "{}: a kernel's source needs a TOML file that gives its operands and parameters, such as "
        "{}; see docs/kernels.md",
        path, std::filesystem::path(path).replace_extension("toml").string());
  }
  if (!is_declaration(path)) return KernelFileReader(path).read();
  HONE_ASSIGN(const std::string text, read_file(path, kMaxDeclarationBytes, "a kernel"));
  return UserKernel::parse(text);
}

Result<UserKernels> load_kernels(const std::vector<std::string>& paths) {
  UserKernels kernels;
  for (const std::string& path : paths) {
    HONE_ASSIGN(kernels.emplace_back(), load_kernel(path));
    if (!kernels.back()->competes) {
      return bad_input("--kernel: {} declares no `operator`, so no network can use it", path);
    }
  }
  return kernels;
}

}  // namespace hone::internal
