// What a kernel file says, with its source and arrays, as one flat list. In this form a kernel goes
// to a worker, to a remote device and into a package, so only the command reads TOML.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal::custom {

//   kind                        name      values
//   kernel                      its name
//   source                      backend   the file's name, and its text
//   flags                                 the compiler's
//   operator, problem                     a pattern: what it competes for, or is checked against
//   sizes                                 (starts a sweep)
//   size                        NAME      whole numbers
//   input, output, workspace    NAME      a type, and a formula for each dimension
//   range                       an input  its least and greatest
//   parameter, default, plain   NAME      its values, its default, or its value in the plain config
//   constraint, flops                     a formula
//   launch                      function
//   global, local, arguments              those of the last launch
//   check                       config, files or problem
//   tolerance                             a share of the largest magnitude
//   array                       operand   a problem's key, and the elements
struct Statement {
  std::string kind;
  std::string name;
  std::vector<std::string> values;
  Index line = 0;
};

struct Declaration {
  std::string file;  // For messages.
  std::vector<Statement> statements;

  // It has no control characters but the ends of its lines. Packages hold it, so it never changes.
  std::string text() const;
  static Result<Declaration> parse(std::string_view text);

  static constexpr std::string_view kHead = "hone-kernel-1 ";
};

}  // namespace hone::internal::custom
