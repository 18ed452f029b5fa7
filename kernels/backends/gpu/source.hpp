// The text of GPU programs. Each `.cl` file under kernels is written once, in the common part
// of OpenCL C and GLSL ES with OpenCL's names for types, over a prelude for each language.
//
// A program defines `FUNCTION void run(OPERANDS)`, and passes `operands` to the functions that
// need any of these:
//
//   GROUP_INDEX, LOCAL_INDEX, GROUP_SIZE      every launch has one dimension
//   load_source(i), load_second(i),           the bits of a buffer's i-th unit, in a uint4; a unit
//   load_constants(i), store_target(i, bits)  is ROLE_WIDTH elements of ROLE_ELEMENT bytes
//   load_source_if(exists, i)                 likewise, or zeros
//   load_texel(x, y)                          four floats of the image
//   SHARED(i), synchronize()                  shared memory, and a barrier for it
//   half4, halves_in(word, word)              f16 arithmetic, with HAS_HALVES on an `fp16` device
//
// GLSL converts nothing implicitly and has no undefined names in `#if`, so the programs avoid both.
#pragma once

#include <string>
#include <string_view>

#include "kernels/core/tensor.hpp"

namespace hone::internal::gpu {

inline constexpr const char* kOpenClOptions = "-cl-std=CL1.2 -w";

// A text whose first line starts so is a user's, and the rest of that line is its options.
inline constexpr std::string_view kOptionsMark = "// Options: ";

// A file that the build embedded, by its path in the repository. Empty if there is none.
std::string_view embedded_file(std::string_view path);

// The definitions, the prelude and the program, with its includes expanded and without comments.
std::string program_text(Backend backend, std::string_view path, std::string_view definitions);

}  // namespace hone::internal::gpu
