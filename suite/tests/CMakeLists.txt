if(NOT HONE_TESTS)
  return()
endif()

set(sources command_test.cpp)
set(suites arrays commands workloads)
if(HONE_ONNX)
  set(HONE_ONNX_CASES /usr/share/libonnx-testdata/data CACHE PATH "ONNX's own test cases")
  list(APPEND sources import_test.cpp)
  list(APPEND suites onnx_import)
  hone_test(onnx_tests SOURCES onnx_cases_test.cpp onnx_model_test.cpp LIBRARIES hone_onnx_layers
    SUITES onnx_models onnx_cases_pass_on_the_cpu onnx_cases_pass_on_opencl onnx_cases_pass_on_gles)
  target_compile_definitions(onnx_tests PRIVATE
    HONE_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" HONE_ONNX_CASES="${HONE_ONNX_CASES}")

  # The current package's cases, which `make test-slow` writes.
  foreach(backend the_cpu opencl gles)
    add_test(NAME onnx_package.${backend} COMMAND onnx_tests --run_test=onnx_cases_pass_on_${backend})
    set_tests_properties(onnx_package.${backend} PROPERTIES
      LABELS slow ENVIRONMENT HONE_ONNX_CASES=${PROJECT_BINARY_DIR}/onnx-cases)
  endforeach()
  add_test(NAME narrow_models_tests
    COMMAND ${PROJECT_BINARY_DIR}/onnx-venv/bin/python -B ${CMAKE_CURRENT_SOURCE_DIR}/narrow_models_test.py)
  set_tests_properties(narrow_models_tests PROPERTIES
    LABELS slow ENVIRONMENT HONE_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 900)
endif()

hone_test(suite_tests SOURCES ${sources} SUITES ${suites}
  LIBRARIES hone_commands)
target_compile_definitions(suite_tests PRIVATE HONE_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(suite_tests hone_programs)

find_package(SQLiteCpp REQUIRED)
hone_test(tuning_tests SOURCES tuning_test.cpp LIBRARIES SQLiteCpp)
target_compile_definitions(tuning_tests PRIVATE HONE_PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(tuning_tests hone_command)

foreach(case installed debian fetched)
  add_test(NAME package.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh ${case}
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_tests_properties(package.${case} PROPERTIES LABELS slow RESOURCE_LOCK installing)
endforeach()

add_executable(planted_hone planted_hone.cpp)
target_link_libraries(planted_hone PRIVATE hone_commands)
set_target_properties(planted_hone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(HONE_OPENCL)
  add_library(fussy_opencl MODULE fussy_opencl.cpp)
  target_link_libraries(fussy_opencl PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(fussy_opencl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()

# Debian's own Python has the modules that these need. The rack needs `make bundle-aarch64`.
foreach(name includes unity release output nightly kernels frozen_kernels busy_machine network network_peers phones adb rack page)
  add_test(NAME ${name}_tests COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(${name}_tests PROPERTIES ENVIRONMENT HONE_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 900)
endforeach()
set_tests_properties(release_tests PROPERTIES RESOURCE_LOCK installing)
set_tests_properties(rack_tests page_tests PROPERTIES LABELS slow)
