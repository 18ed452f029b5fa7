# What every target of the project has in common.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_library(hone_settings INTERFACE)
target_include_directories(hone_settings INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/kernels/include)
target_compile_options(hone_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
# GCC spends a tenth of its time collecting its own garbage, unless it may hold a gigabyte.
if(HONE_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(hone_settings INTERFACE --param=ggc-min-heapsize=1000000)
endif()
target_link_libraries(hone_settings INTERFACE fmt::fmt Threads::Threads)

if(HONE_TESTS)
  enable_testing()
  find_package(Boost REQUIRED COMPONENTS unit_test_framework)
  add_library(hone_test_main OBJECT ${PROJECT_SOURCE_DIR}/cmake/test_main.cpp)
  target_link_libraries(hone_test_main PUBLIC hone_settings Boost::unit_test_framework)
  target_compile_definitions(hone_test_main PUBLIC HONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endif()

# hone_test(NAME SOURCES file... LIBRARIES target... [SUITES suite...])
# Builds a Boost.Test program. Each of SUITES is a test of its own to CTest, so that they run in
# parallel; without SUITES the program is one test.
function(hone_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;SUITES")
  if(NOT HONE_TESTS)
    return()
  endif()
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE hone_test_main ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  if(NOT arg_SUITES)
    add_test(NAME ${name} COMMAND ${name})
  endif()
  foreach(suite IN LISTS arg_SUITES)
    add_test(NAME ${name}.${suite} COMMAND ${name} --run_test=${suite})
  endforeach()
endfunction()
