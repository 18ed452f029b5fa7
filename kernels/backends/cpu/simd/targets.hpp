// Each file of this folder is compiled once for every instruction set, by Highway's
// foreach_target.h, and includes this first. hone picks among the results itself, by Isa, so that
// the choice is a device's and not the process's.
#pragma once

#include "kernels/backends/cpu/topology.hpp"

#define HWY_BROKEN_EMU128 1     // The fallback is then the same with every compiler.
#define HWY_DISABLE_PCLMUL_AES  // Some boards and virtual machines lack them.
#define HWY_IS_DEBUG_BUILD 0    // Its assertions would need its library.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#define HWY_COMPILE_ALL_ATTAINABLE
#define HONE_FOR_ISA(isa, function)         \
  ((isa) == Isa::avx512 ? &N_AVX3::function \
                        : ((isa) == Isa::avx2 ? &N_AVX2::function : &N_SCALAR::function))
#else
#define HWY_COMPILE_ONLY_STATIC
#define HONE_FOR_ISA(isa, function) (static_cast<void>(isa), &HWY_STATIC_DISPATCH(function))
#endif

// Register tiles are arrays, and stay in registers only if every loop over them is unrolled.
#define HONE_UNROLL _Pragma("GCC unroll 16")

// Before an Arm instruction in assembly that only some devices have.
#define HONE_ARM_EXTENSIONS ".arch armv8.2-a+dotprod+fp16+i8mm\n"
