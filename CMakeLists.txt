cmake_minimum_required(VERSION 3.25)
project(hone VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Benchmarking and autotuning for neural-network kernels")

option(HONE_OPENCL "Build the OpenCL backend" ON)
option(HONE_GLES "Build the GLES backend" ON)
option(HONE_SUITE "Build the hone command" ${PROJECT_IS_TOP_LEVEL})
option(HONE_ONNX "Let the hone command import ONNX models" ON)
option(HONE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/targets.cmake)

add_subdirectory(kernels)
add_subdirectory(results)
add_subdirectory(tuner)
if(HONE_SUITE)
  add_subdirectory(suite)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/packages.cmake)
endif()
