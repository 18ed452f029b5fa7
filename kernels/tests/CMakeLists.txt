hone_test(core_tests SOURCES formula_test.cpp problem_test.cpp space_test.cpp verify_test.cpp LIBRARIES hone_verify)

set(suites on_cpu)
if(HONE_OPENCL)
  list(APPEND suites on_opencl)
endif()
if(HONE_GLES)
  list(APPEND suites on_gles)
endif()
hone_test(kernel_tests
  SOURCES kernel_test.cpp core_kinds_test.cpp cpu_device_test.cpp movement_test.cpp reduction_test.cpp checks.cpp
          host_process_test.cpp pointwise_checks.cpp random_problem.cpp tile_edges_test.cpp
  LIBRARIES hone_verify SUITES ${suites})

list(TRANSFORM suites PREPEND networks_ OUTPUT_VARIABLE network_suites)
hone_test(graph_tests
  SOURCES graph/builder.cpp graph/executor_test.cpp graph/passes_test.cpp graph/random_graph.cpp
          graph/launch_fusions_test.cpp graph/product_fusions_test.cpp graph/quantising_test.cpp
  LIBRARIES hone_verify SUITES passes quantising launch_fusions product_fusions executor ${network_suites})

# Compiling its many programs takes PoCL a third less time so. The other tests leave its optimiser on.
if(HONE_TESTS AND HONE_OPENCL)
  set_tests_properties(kernel_tests.on_opencl PROPERTIES
    ENVIRONMENT POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)
endif()

if(HONE_TESTS AND NOT CMAKE_CROSSCOMPILING AND HONE_SUITE)
  add_test(NAME source_hash COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/source_hash_test.py)
endif()
if(HONE_TESTS AND CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_definitions(kernel_tests PRIVATE HONE_EMULATED)
  add_test(NAME neon_loops COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_neon_loops.py
           "$<FILTER:$<TARGET_OBJECTS:hone_kernels>,INCLUDE,simd/(matmul|half_matmul|integer_dots)>"
           COMMAND_EXPAND_LISTS)

  # Each core traps the instructions that it lacks.
  # The last says that it is a Cortex-A510, and so gets the loops for in-order cores, as the first does.
  foreach(core cortex-a53: cortex-a72: cortex-a76:dotprod,fp16 max,midr=0x410fd460:dotprod,fp16,i8mm)
    string(REGEX MATCH "(.*):(.*)" matched ${core})
    add_test(NAME kernel_tests.on_cpu.${CMAKE_MATCH_1}
             COMMAND qemu-aarch64 -cpu ${CMAKE_MATCH_1} $<TARGET_FILE:kernel_tests>
                     --run_test=on_cpu/random*,*half* -- --only=/integer,/halves,gemm/tiled
                     --extensions=${CMAKE_MATCH_2})
  endforeach()
endif()
if(HONE_TESTS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_BUILD_TYPE MATCHES "^Rel")
  add_test(NAME x86_loops COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_x86_loops.py
           $<FILTER:$<TARGET_OBJECTS:hone_kernels>,INCLUDE,cpu/simd/> COMMAND_EXPAND_LISTS)
endif()

# Oclgrind reports a bad access or a race, and still exits with 0.
if(HONE_TESTS AND HONE_OPENCL)
  add_test(NAME kernel_tests.under_oclgrind
           COMMAND oclgrind --data-races --check-api $<TARGET_FILE:kernel_tests>
                   --run_test=on_opencl/gives*,random* -- --most-flops=400000)
  set_tests_properties(kernel_tests.under_oclgrind PROPERTIES
    LABELS slow FAIL_REGULAR_EXPRESSION "Invalid |data race|divergence|OCLGRIND|Oclgrind - ")
endif()

if(HONE_TESTS AND (HONE_OPENCL OR HONE_GLES))
  list(FILTER suites EXCLUDE REGEX on_cpu)
  list(TRANSFORM suites REPLACE on_ with_)
  hone_test(gpu_tests
    SOURCES gpu_adoption_test.cpp gpu_drivers_test.cpp gpu_limits_test.cpp gpu_program_cache_test.cpp
            gpu_sequence_test.cpp gpu_space_test.cpp checks.cpp random_problem.cpp
    LIBRARIES hone_verify SUITES program_cache sequences ${suites} without_gpus)

  # An empty file that comes first on the library path fails to load, as a missing one does.
  set(hidden ${CMAKE_CURRENT_BINARY_DIR}/hidden)
  foreach(library libOpenCL.so.1 libEGL.so.1)
    file(WRITE ${hidden}/${library} "")
  endforeach()
  set_tests_properties(gpu_tests.without_gpus PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${hidden})
  add_test(NAME gpu_tests.without_drivers COMMAND gpu_tests --run_test=without_gpus)
  set_tests_properties(gpu_tests.without_drivers PROPERTIES
    ENVIRONMENT "OCL_ICD_VENDORS=${hidden};__EGL_VENDOR_LIBRARY_DIRS=${hidden}")
endif()
