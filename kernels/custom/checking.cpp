// From a Declaration to a UserKernel, with every mistake that needs no device found on the way.
#include <algorithm>
#include <set>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "kernels/custom/instance.hpp"
#include "kernels/custom/pattern.hpp"

namespace hone::internal {
namespace {

using custom::Formula;
using custom::Statement;

constexpr std::size_t kMostValues = 1000;  // Of a parameter.
constexpr std::size_t kMostNames = 100;
constexpr std::size_t kMostSizes = 10'000;

// A problem's line or a config gives these a meaning of their own.
constexpr std::array<std::string_view, 9> kTakenBySizes{"layout", "dtype",  "count", "input", "act",
                                                        "math",   "within", "expr",  "slope"};
constexpr std::array<std::string_view, 4> kTakenByParameters{"threads", "grain", "cores", "index"};

bool is_plain(std::string_view word, std::string_view marks) {
  return !word.empty() && std::ranges::all_of(word, [&](char c) {
    return custom::is_identifier(std::string{'_', c}) || marks.find(c) != marks.npos;
  });
}

Result<Signature> signature_of(const UserKernel& kernel, const Attributes& attributes) {
  std::vector<double> sizes;
  sizes.reserve(kernel.attribute_names.size());
  for (const std::string& name : kernel.attribute_names) {
    sizes.push_back(static_cast<double>(attributes.integer(name)));
  }
  Signature signature{.flops = kernel.flops ? std::max(0.0, (*kernel.flops)(sizes)) : 0};
  for (const UserKernel::Tensor& tensor : kernel.operands) {
    HONE_ASSIGN(Shape shape, custom::shape_of(tensor, sizes));
    signature.operands.push_back({tensor.role, tensor.name, std::move(shape), tensor.dtype,
                                  Layout::nchw, false, tensor.range});
  }
  return signature;
}

class KernelChecker {
 public:
  explicit KernelChecker(const std::shared_ptr<UserKernel>& kernel) : owner_(kernel), k_(*kernel) {}

  // Names are known before the formulas that use them, wherever the file has them.
  Status read() {
    HONE_TRY(each({"kernel", "source", "flags", "operator"}, &KernelChecker::add_heading));
    HONE_TRY(each({"sizes", "size"}, &KernelChecker::add_size));
    HONE_TRY(sweep());
    names_ = k_.size_names;
    HONE_TRY(each({"input"}, &KernelChecker::add_tensor));
    HONE_TRY(each({"output"}, &KernelChecker::add_tensor));
    HONE_TRY(each({"range", "flops"}, &KernelChecker::add_detail));
    HONE_TRY(each({"parameter", "default"}, &KernelChecker::add_parameter));
    HONE_TRY(each({"workspace"}, &KernelChecker::add_tensor));
    HONE_TRY(each({"launch", "global", "local", "arguments"}, &KernelChecker::add_launch));
    names_.insert(names_.end(), UserKernel::kLimits.begin(), UserKernel::kLimits.end());
    HONE_TRY(each({"constraint"}, &KernelChecker::add_detail));
    HONE_TRY(each({"check", "problem", "plain", "tolerance"}, &KernelChecker::add_check));
    HONE_TRY(check_whole().at(k_.declaration.file));
    k_.source_hash =
        hash_of({"source", "flags", "operator", "input", "output", "workspace", "range", "launch",
                 "global", "local", "arguments", "check", "problem", "plain", "tolerance"});
    k_.space_hash = hash_of({"parameter", "default", "constraint"});
    declare_operator();
    return check_problems();
  }

 private:
  using Kinds = std::initializer_list<std::string_view>;

  std::string place_of(const Statement& s) const {
    return fmt::format("{}:{}", k_.declaration.file, s.line);
  }

  Status each(Kinds kinds, Status (KernelChecker::*add)(const Statement&)) {
    for (const Statement& s : k_.declaration.statements) {
      if (std::ranges::count(kinds, s.kind) == 0) continue;
      const bool needs_values =
          std::ranges::count(Kinds{"kernel", "flags", "sizes", "launch", "arguments", "check"},
                             s.kind) == 0;
      if (needs_values && s.values.empty()) {
        return bad_input("{}: {} is empty", place_of(s), quote(s.name.empty() ? s.kind : s.name));
      }
      HONE_TRY((this->*add)(s).at(place_of(s)));
    }
    return {};
  }

  std::string hash_of(Kinds kinds) const {
    custom::Declaration part;
    for (const Statement& s : k_.declaration.statements) {
      if (std::ranges::count(kinds, s.kind) > 0)
        part.statements.push_back({s.kind, s.name, s.values});
    }
    const std::string text = part.text() + join(k_.size_names, " ");
    return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
  }

  // A config and a problem's line ignore case.
  Status claim(const std::string& name, std::span<const std::string_view> taken = {}) {
    const std::string lowered = lower_case(name);
    if (!custom::is_identifier(name)) return bad_input("{} is not a name in C", quote(name));
    if (std::ranges::count(taken, lowered) + std::ranges::count(UserKernel::kLimits, lowered) > 0) {
      return bad_input("hone has a use of its own for the name {}; take another", quote(name));
    }
    if (!claimed_.insert(lowered).second) return bad_input("{} is named twice", quote(name));
    if (claimed_.size() > kMostNames) return bad_input("the limit is {} names", kMostNames);
    return {};
  }

  Result<std::vector<Formula>> formulas_of(std::span<const std::string> texts) const {
    std::vector<Formula> formulas;
    for (const std::string& text : texts) {
      HONE_ASSIGN(formulas.emplace_back(), Formula::parse(text, names_));
    }
    return formulas;
  }

  Status add_heading(const Statement& s) {
    if (s.kind == "kernel") {
      if (!is_plain(s.name, "-")) {
        return bad_input("the name {} may have only letters, digits, _ and -; set `name`",
                         quote(s.name));
      }
      k_.name = lower_case(s.name);
      k_.title = std::string(kKernelPrefix) + k_.name;
    } else if (s.kind == "source") {
      HONE_ASSIGN(k_.backend, parse_backend(s.name));
      k_.source_file = s.values.front();
      k_.source = s.values.back();
    } else if (s.kind == "flags") {
      if (k_.backend == Backend::gles) return bad_input("GLES takes no flags");
      k_.flags = s.values;
    } else {
      k_.competes = true;
      k_.pattern = s.values[0];
      pattern_place_ = place_of(s);
      k_.size_names = custom::names_in(k_.pattern);
      for (const std::string& name : k_.size_names) HONE_TRY(claim(name));
    }
    return {};
  }

  Status add_size(const Statement& s) {
    if (s.kind == "sizes" || sweeps_.empty()) sweeps_.push_back({place_of(s)});
    if (s.kind == "sizes") return {};
    if (sweeps_.size() == 1 && !k_.competes) {
      HONE_TRY(claim(s.name, kTakenBySizes));
      k_.size_names.push_back(s.name);
    } else if (std::ranges::count(k_.size_names, s.name) == 0) {
      return bad_input("{} is not one of the sizes {}", quote(s.name), join(k_.size_names, ", "));
    }
    for (const std::string& text : s.values) {
      const Index size = parse_integer(text).value_or(-1);
      if (size < 0 || size > kMaxElements) {
        return bad_input("{} is {}, but a size is a whole number from 0 to {}", s.name, quote(text),
                         kMaxElements);
      }
      sweeps_.back().lists[s.name].push_back(size);
    }
    return {};
  }

  Status sweep() {
    if (sweeps_.empty() && !k_.competes) sweeps_.emplace_back();
    for (const auto& [place, lists] : sweeps_) {
      std::vector<Shape> all(1);
      for (const std::string& name : k_.size_names) {
        if (!lists.contains(name)) return bad_input("{}: the size {} is missing", place, name);
        if (k_.sizes.size() + all.size() * lists.at(name).size() > kMostSizes) {
          return bad_input("{}: the sizes combine past the limit of {}", place, kMostSizes);
        }
        for (const Shape& start : std::exchange(all, {})) {
          for (const Index size : lists.at(name)) all.emplace_back(start).push_back(size);
        }
      }
      for (Shape& each : all) {
        if (std::ranges::count(k_.sizes, each) == 0) k_.sizes.push_back(std::move(each));
      }
    }
    return {};
  }

  Status add_tensor(const Statement& s) {
    const bool is_workspace = s.kind == "workspace";
    if (k_.competes && !is_workspace) return bad_input("its operands are those of its `operator`");
    HONE_TRY(claim(s.name));
    HONE_ASSIGN(const DataType dtype, parse_dtype(lower_case(s.values[0])));
    if (s.values.size() < 2 || s.values.size() > kMaxRank + 1) {
      return bad_input("the shape of {} must have from 1 to {} sizes", s.name, kMaxRank);
    }
    HONE_ASSIGN(std::vector<Formula> shape, formulas_of(std::span(s.values).subspan(1)));
    (is_workspace ? k_.workspaces : k_.operands)
        .push_back({s.name,
                    s.kind == "input" ? Operand::Role::input : Operand::Role::output,
                    dtype,
                    std::move(shape),
                    {},
                    place_of(s)});
    return {};
  }

  Status add_detail(const Statement& s) {
    if (s.kind != "range") {
      HONE_ASSIGN(Formula formula, Formula::parse(s.values[0], names_));
      (s.kind == "flops" ? k_.flops.emplace() : k_.constraints.emplace_back()) = std::move(formula);
      return {};
    }
    const auto tensor = std::ranges::find(k_.operands, s.name, &UserKernel::Tensor::name);
    const std::optional<float> low = parse_float(s.values.front());
    const std::optional<float> high = parse_float(s.values.back());
    if (tensor == k_.operands.end() || tensor->role != Operand::Role::input ||
        s.values.size() != 2 || !low || !high || *low > *high) {
      return bad_input("a range is for an input, and is two rising numbers, such as [0, 1]");
    }
    tensor->range = {*low, *high};
    return {};
  }

  // That of a statement which gives one of its values.
  Result<UserKernel::Parameter*> parameter_of(const Statement& s) {
    const auto found = std::ranges::find(k_.parameters, s.name, &UserKernel::Parameter::name);
    if (found == k_.parameters.end()) return bad_input("{} is not a parameter", quote(s.name));
    if (std::ranges::count(found->spellings, s.values[0]) > 0) return &*found;
    return bad_input("{} is not one of the values of {}", quote(s.values[0]), s.name);
  }

  Status add_parameter(const Statement& s) {
    if (s.kind == "default") {
      HONE_ASSIGN(UserKernel::Parameter * own, parameter_of(s));
      own->axis.preferred = Value::of(s.values[0]);
      return {};
    }
    HONE_TRY(claim(s.name, kTakenByParameters));
    if (s.values.size() > kMostValues) return bad_input("the limit is {} values", kMostValues);
    std::vector<std::string> spellings = s.values;
    if (std::ranges::all_of(spellings,
                            [](const auto& each) { return Value::of(each).is_number(); })) {
      std::ranges::sort(spellings, {}, parse_integer);
    }
    std::vector<Value> values;
    for (const std::string& spelling : spellings) {
      if (!is_plain(spelling, ".-"))
        return bad_input("{} is not a number or a word", quote(spelling));
      if (std::ranges::count(values, Value::of(spelling)) > 0) {
        return bad_input("{} has {} twice", s.name, spelling);
      }
      values.push_back(Value::of(spelling));
    }
    // With no better knowledge, the middle of a range is the likeliest to be good.
    const Value middle = values[(values.size() - 1) / 2];
    k_.parameters.push_back({s.name, spellings, {lower_case(s.name), std::move(values), middle}});
    names_.push_back(s.name);
    return {};
  }

  Status add_launch(const Statement& s) {
    if (s.kind == "launch") {
      k_.launches.push_back({.function = s.name, .place = place_of(s)});
      return custom::is_identifier(s.name)
                 ? Status{}
                 : bad_input("{} is not a function's name", quote(s.name));
    }
    if (k_.launches.empty()) return bad_input("{} belongs to a launch", s.kind);
    UserKernel::Launch& launch = k_.launches.back();
    if (s.kind == "arguments") {
      launch.arguments.emplace();
      for (const std::string& text : s.values) {
        HONE_ASSIGN(launch.arguments->emplace_back(), argument_of(text));
      }
      return {};
    }
    if (k_.backend == Backend::cpu && (s.kind == "local" || s.values.size() > 1)) {
      return bad_input("a C function has no `local`, and its `global` is one number");
    }
    if (s.values.size() > 3) return bad_input("{} has more than three sizes", s.kind);
    HONE_ASSIGN((s.kind == "global" ? launch.global : launch.local), formulas_of(s.values));
    return {};
  }

  Result<UserKernel::Argument> argument_of(const std::string& text) const {
    using Kind = UserKernel::Argument::Kind;
    if (text == "index" && k_.backend == Backend::cpu) return UserKernel::Argument{Kind::index};
    if (custom::is_identifier(text) && std::ranges::count(names_, text) == 0) {
      return UserKernel::Argument{Kind::buffer, text};  // Each problem says which there are.
    }
    const bool is_real = text.starts_with("float(") && text.ends_with(')');
    HONE_ASSIGN(Formula formula, Formula::parse(is_real ? text.substr(5) : text, names_));
    return UserKernel::Argument{is_real ? Kind::real : Kind::integer, text, std::move(formula)};
  }

  Status add_check(const Statement& s) {
    using Check = UserKernel::Check;
    if (k_.competes) return bad_input("a kernel with an `operator` is checked as hone's own are");
    if (s.kind == "check") {
      if (k_.check != Check::none) return bad_input("give one of config, files and problem");
      k_.check = s.name == "config"  ? Check::config
                 : s.name == "files" ? Check::files
                                     : Check::problem;
      k_.plain.variant = k_.title;
    } else if (s.kind == "problem") {
      k_.pattern = s.values[0];
      pattern_place_ = place_of(s);
    } else if (s.kind == "plain") {
      HONE_TRY(parameter_of(s).status());
      k_.plain.parameters.push_back({lower_case(s.name), Value::of(s.values[0])});
    } else if (k_.tolerance = parse_float(s.values[0]).value_or(-1); *k_.tolerance < 0) {
      return bad_input("tolerance is {}, but takes a number such as 1e-3", quote(s.values[0]));
    }
    return {};
  }

  Status check_whole() const {
    if (k_.name.empty() || k_.source_file.empty()) return bad_input("it names no `source`");
    if (!k_.competes && (k_.operands.empty() || k_.operands[0].role != Operand::Role::input ||
                         k_.operands.back().role != Operand::Role::output)) {
      return bad_input("it needs [inputs] and [outputs], or an `operator`");
    }
    if (!k_.competes && k_.check == UserKernel::Check::none) {
      return bad_input("it needs a [check], with a config, files or a problem");
    }
    return k_.launches.empty() ? bad_input("it needs a [launch]") : Status{};
  }

  void declare_operator() {
    for (const std::string& name : k_.size_names) k_.attribute_names.push_back(lower_case(name));
    if (k_.competes) return;
    k_.op = {.name = k_.title,
             .signature = [&kernel = k_](Attributes& given,
                                         Storage) { return signature_of(kernel, given); },
             .takes_any_dtype = true,
             .user = owner_,
             .backend = k_.backend};
    for (const std::string& name : k_.attribute_names) {
      k_.op.attributes.push_back({.name = name, .minimum = 0});
    }
  }

  Status check_problems() const {
    for (const UserKernel::Launch& launch : k_.launches) {
      const bool lacks_local = k_.backend == Backend::gles && launch.local.empty();
      if (k_.backend != Backend::cpu && (launch.global.empty() || lacks_local)) {
        return bad_input("{}: the launch needs `{}`", launch.place,
                         lacks_local ? "local" : "global");
      }
      if (!launch.local.empty() && launch.local.size() != launch.global.size()) {
        return bad_input("{}: `global` and `local` differ in length", launch.place);
      }
    }
    if (k_.competes) {
      const Result<Phrase> phrase = parse_phrase(k_.pattern);
      HONE_TRY(phrase.status().at(pattern_place_));
      if (std::ranges::count(operators(), phrase->head, &Operator::name) == 0) {
        return parse_problem(phrase->head).status().at(pattern_place_);
      }
    }
    const Result<std::vector<Problem>> problems = k_.problems();
    if (!problems) return k_.competes ? problems.status().at(pattern_place_) : problems.status();
    for (const Problem& problem : *problems) {
      HONE_TRY(custom::check_arguments(k_, problem));
      if (k_.check == UserKernel::Check::problem) {
        HONE_TRY(custom::checking_problem(problem).status().at(pattern_place_));
      }
    }
    return {};
  }

  struct Sweep {
    std::string place;
    std::map<std::string, Shape> lists;
  };

  std::shared_ptr<const UserKernel> owner_;
  UserKernel& k_;
  std::vector<std::string> names_;  // That a formula may use so far.
  std::set<std::string> claimed_;
  std::vector<Sweep> sweeps_;
  std::string pattern_place_;
};

}  // namespace

Result<std::shared_ptr<const UserKernel>> UserKernel::make(custom::Declaration declaration) {
  const auto kernel = std::make_shared<UserKernel>(UserKernel{std::move(declaration)});
  HONE_TRY(KernelChecker(kernel).read());
  return std::shared_ptr<const UserKernel>(kernel);
}

}  // namespace hone::internal
