# How the targets are compiled. It is included after the last of them, and finds them itself.
#
# Most files take longer to parse the standard library than to compile their own code, so it is
# parsed once for each way of compiling: optimised, unoptimised, and for tests.

set(empty ${PROJECT_BINARY_DIR}/empty.cpp)
file(CONFIGURE OUTPUT ${empty} CONTENT "")

# Those that compile hone's own C++. The examples are built as an app's code is.
function(hone_targets_in folder result)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "EXECUTABLE|(STATIC|OBJECT)_LIBRARY" AND NOT target STREQUAL hone_static)
      list(APPEND ${result} ${target})
    endif()
  endforeach()
  get_property(folders DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  list(FILTER folders EXCLUDE REGEX "/examples$")
  foreach(inner IN LISTS folders)
    hone_targets_in(${inner} ${result})
  endforeach()
  set(${result} ${${result}} PARENT_SCOPE)
endfunction()

set(hone_targets "")
foreach(part IN LISTS hone_parts)
  hone_targets_in(${PROJECT_SOURCE_DIR}/${part} hone_targets)
endforeach()

foreach(target IN LISTS hone_targets)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  if(hone_test_main IN_LIST libraries)
    set(kind test)
    set(level -O0)
  elseif(target IN_LIST HONE_UNOPTIMISED)
    set(kind unoptimised)
    set(level ${HONE_UNOPTIMISED_FLAG})
  else()
    set(kind optimised)
    set(level "")
  endif()

  set(headers hone_${kind}_headers)
  if(NOT TARGET ${headers})
    add_library(${headers} OBJECT EXCLUDE_FROM_ALL ${empty})
    target_link_libraries(${headers} PRIVATE hone_settings)
    target_precompile_headers(${headers} PRIVATE
      <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <numeric>
      <optional> <set> <span> <string> <thread> <variant> <vector> <fmt/core.h>)
    if(kind STREQUAL test)
      target_link_libraries(${headers} PRIVATE Boost::unit_test_framework)
      target_precompile_headers(${headers} PRIVATE <boost/test/unit_test.hpp>)
    endif()
  endif()
  target_compile_options(${headers} PRIVATE ${level})
  target_compile_options(${target} PRIVATE ${level})
  target_precompile_headers(${target} REUSE_FROM ${headers})
  target_compile_options(${target} PRIVATE -fPIC) # A program's -fPIE wouldn't match the headers.
endforeach()

if(HONE_UNITY)
  include(${CMAKE_CURRENT_LIST_DIR}/unity.cmake)
endif()
