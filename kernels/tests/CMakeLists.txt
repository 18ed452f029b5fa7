hone_test(core_tests SOURCES problem_test.cpp space_test.cpp verify_test.cpp LIBRARIES hone_verify)

set(suites on_cpu)
if(HONE_OPENCL)
  list(APPEND suites on_opencl)
endif()
if(HONE_GLES)
  list(APPEND suites on_gles)
endif()
hone_test(kernel_tests
  SOURCES kernel_test.cpp cpu_device_test.cpp checks.cpp random_problem.cpp LIBRARIES hone_verify SUITES ${suites})

if(HONE_TESTS AND CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_test(NAME neon_loops COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_neon_loops.py
           $<FILTER:$<TARGET_OBJECTS:hone_kernels>,INCLUDE,simd/matmul>)
endif()
