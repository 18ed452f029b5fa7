// A user's kernel, checked and ready to be a variant: of an operator of its own, or of one of
// hone's. docs/kernels.md describes its file.
#pragma once

#include <array>
#include <map>

#include "kernels/core/syntax.hpp"
#include "kernels/core/variant.hpp"
#include "kernels/custom/declaration.hpp"
#include "kernels/custom/formula.hpp"

namespace hone::internal {

// Of the names of such variants and operators, so that none is ever that of one of hone's.
inline constexpr std::string_view kKernelPrefix = "kernel/";

struct UserKernel {
  // What a formula's values hold, after the sizes and the parameters.
  static constexpr std::array<std::string_view, 3> kLimits{"max_group_size", "shared_bytes",
                                                           "compute_units"};

  struct Tensor {
    std::string name;
    Operand::Role role;  // A workspace is an output.
    DataType dtype;
    std::vector<custom::Formula> shape;
    std::optional<Operand::Range> range;
    std::string place;  // "blur.toml:12"
  };

  struct Parameter {
    std::string name;
    std::vector<std::string> spellings;  // Of its axis's values, as the source gets them.
    Axis axis;

    const std::string& spelling_in(const Config& config) const;
  };

  struct Argument {
    enum class Kind { buffer, integer, real, index } kind = Kind::buffer;
    std::string text;  // A buffer's name.
    custom::Formula formula;
  };

  struct Launch {
    std::string function;
    std::vector<custom::Formula> global;
    std::vector<custom::Formula> local;
    std::optional<std::vector<Argument>> arguments;  // Without them, it takes every buffer.
    std::string place;
  };

  enum class Check { none, config, files, problem };

  // A mistake gives Code::bad_input, with the file and the line. The declaration is untrusted.
  static Result<std::shared_ptr<const UserKernel>> make(custom::Declaration declaration);
  static Result<std::shared_ptr<const UserKernel>> parse(std::string_view text);

  // At each of its sizes. One that competes for an operator may have none.
  Result<std::vector<Problem>> problems() const;

  // Nothing for a problem that it doesn't compute.
  std::optional<Shape> sizes_of(const Problem& problem) const;

  // Whether a stored config is of this kernel, and starts with a value of each of its parameters.
  bool offers(const Config& config) const;

  // Of the problem's operands, in order.
  std::vector<std::string> operand_names(const Problem& problem) const;

  custom::Declaration declaration;
  std::string name;
  std::string title;  // With kKernelPrefix.
  Backend backend = Backend::cpu;
  std::string source_file;
  std::string source;
  std::vector<std::string> flags;

  // The first is of all that decides what a config computes, and how that is checked. The second is
  // of which configs there are.
  std::string source_hash;
  std::string space_hash;

  std::vector<std::string> size_names;
  std::vector<Shape> sizes;
  std::vector<Tensor> operands;  // Empty if it competes.
  std::vector<Tensor> workspaces;
  std::vector<Parameter> parameters;
  std::vector<custom::Formula> constraints;
  std::vector<Launch> launches;
  std::optional<custom::Formula> flops;

  std::string pattern;  // Of the problems that it competes for, or that check it.
  bool competes = false;
  Check check = Check::none;
  Config plain;
  std::optional<double> tolerance;

  Operator op;  // Its own, unless it competes.
  std::vector<std::string> attribute_names;
};

using UserKernels = std::vector<std::shared_ptr<const UserKernel>>;

// Adds their variants. Two kernels of one name are refused, unless they are the same.
Status add_kernels(Catalog& catalog, const UserKernels& kernels);
UserKernels kernels_in(const Catalog& catalog);

// So that the problems of these kernels' own operators can be parsed.
LineDefaults with_operators(const UserKernels& kernels, LineDefaults defaults = {});

}  // namespace hone::internal
