#include "suite/files/c_header.hpp"

#include <algorithm>

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "kernels/custom/instance.hpp"

namespace hone::internal {
namespace {

constexpr const char* kHeader = R"c({mark} Don't edit it. */
#ifndef {macro}_CHOICES_H
#define {macro}_CHOICES_H

#include <stddef.h>
#include <string.h>
{macros}
typedef struct {name}_choice {{
  const char* device;
  const char* driver;
  int threads; /* The limit that it was tuned under, or zero on a GPU. */
  double seconds;
  const char* options;     /* For a compiler's command line, or clBuildProgram. */
  const char* definitions; /* The same macros as lines, for after a shader's #version. */
  struct {{
{sizes}  }} sizes;
  struct {{
{parameters}  }} parameters;
  size_t workspace_bytes[{workspaces}];
  struct {{
    const char* function;
    unsigned dimensions;
    size_t global[3];
    size_t local[3]; /* Zeros where the file gives none. */
  }} launches[{launches}];
}} {name}_choice;

/* The latest come first. */
static const {name}_choice {name}_choices[] = {{
{rows}}};

/* Null if nothing was tuned there. `device` is as `hone devices` names it. */
static inline const {name}_choice* {name}_choice_for(const char* device{arguments}) {{
  for (size_t i = 0; i < sizeof {name}_choices / sizeof {name}_choices[0]; ++i) {{
    const {name}_choice* each = &{name}_choices[i];
    if (strcmp(each->device, device) == 0{tests}) return each;
  }}
  return NULL;
}}

#endif
)c";

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool is_safe = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal += c == '\n' ? "\\n" : is_safe ? std::string(1, c) : fmt::format("\\{:03o}", c & 255);
  }
  return literal + '"';
}

// C has no empty list.
std::string c_list(const std::vector<std::string>& items) {
  return '{' + (items.empty() ? "0" : join(items, ", ")) + '}';
}

std::string c_list(std::span<const Index> numbers) {
  std::vector<std::string> items;
  for (const Index number : numbers) items.push_back(std::to_string(number));
  return c_list(items);
}

bool is_numeric(const UserKernel::Parameter& parameter) {
  return std::ranges::all_of(parameter.axis.values, &Value::is_number);
}

Result<std::string> row_of(const UserKernel& kernel, const KernelChoice& own) {
  HONE_ASSIGN(const auto instance, custom::Instance::of(kernel, own.problem, own.config));
  std::vector<std::string> options = kernel.flags;
  for (const auto& [name, value] : instance.macros)
    options.push_back(fmt::format("-D{}={}", name, value));
  std::vector<std::string> parameters;
  for (const UserKernel::Parameter& parameter : kernel.parameters) {
    const std::string& spelling = parameter.spelling_in(own.config);
    parameters.push_back(is_numeric(parameter) ? spelling : c_string(spelling));
  }
  std::vector<std::string> launches;
  launches.reserve(instance.launches.size());
  for (const custom::Instance::Launch& launch : instance.launches) {
    launches.push_back(c_list({c_string(launch.function), std::to_string(launch.global.size()),
                               c_list(launch.global), c_list(launch.local)}));
  }
  return fmt::format(
      "  {{{}, {}, {}, {:.6e},\n   {},\n   {},\n   {}, {}, {}, {}}},\n", c_string(own.setup->name),
      c_string(own.setup->driver), own.setup->threads, own.choice->seconds,
      c_string(join(options, " ")), c_string(instance.definitions()),
      c_list(kernel.sizes_of(own.problem).value_or(Shape{})), c_list(parameters),
      c_list(std::span(instance.bytes).last(kernel.workspaces.size())), c_list(launches));
}

}  // namespace

Result<std::string> c_header(const UserKernel& kernel, std::vector<KernelChoice> choices) {
  std::string name =
      custom::is_identifier(kernel.name.substr(0, 1)) ? kernel.name : "k" + kernel.name;
  std::ranges::replace(name, '-', '_');
  const std::string macro = upper_case(name);
  std::ranges::stable_sort(choices, std::greater{},
                           [](const KernelChoice& each) { return each.choice->confirmed_at; });
  std::string rows;
  for (const KernelChoice& each : choices) {
    HONE_ASSIGN(const std::string row, row_of(kernel, each));
    rows += row;
  }
  std::string sizes = kernel.size_names.empty() ? "    int none;\n" : "";
  std::string arguments;
  std::string tests;
  for (const std::string& each : kernel.attribute_names) {
    sizes += fmt::format("    long {};\n", each);
    arguments += fmt::format(", long size_{}", each);
    tests += fmt::format(" && each->sizes.{0} == size_{0}", each);
  }
  std::string parameters = kernel.parameters.empty() ? "    int none;\n" : "";
  std::string macros;
  for (const UserKernel::Parameter& each : kernel.parameters) {
    parameters +=
        fmt::format("    {} {};\n", is_numeric(each) ? "long" : "const char*", each.axis.name);
    macros += fmt::format("#define {}_{} {}\n", macro, upper_case(each.name),
                          each.spelling_in(choices[0].config));
  }
  macros = choices.size() == 1 ? "\n/* Of its one choice. */\n" + macros : "";
  using fmt::arg;
  return fmt::format(fmt::runtime(kHeader), arg("mark", kHeaderMark), arg("name", name),
                     arg("macro", macro), arg("macros", macros), arg("sizes", sizes),
                     arg("parameters", parameters),
                     arg("workspaces", std::max<std::size_t>(kernel.workspaces.size(), 1)),
                     arg("launches", kernel.launches.size()), arg("rows", rows),
                     arg("arguments", arguments), arg("tests", tests));
}

}  // namespace hone::internal
