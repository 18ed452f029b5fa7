# Operators and variants are listed nowhere: cmake/generate_catalog.cmake finds them in ops/.
file(GLOB_RECURSE hashed CONFIGURE_DEPENDS geometry/* backends/* engines/* ops/*)
file(GLOB sources CONFIGURE_DEPENDS core/*.cpp custom/*.cpp graph/*.cpp graph/*/*.cpp)
list(APPEND sources ${hashed})
list(FILTER sources INCLUDE REGEX "\\.cpp$")
list(FILTER sources EXCLUDE REGEX "/backends/(opencl|gles)/[^/]*$")
set(kinds cpu,gpu)
if(NOT (HONE_OPENCL OR HONE_GLES))
  list(FILTER sources EXCLUDE REGEX "/gpu[_/][^/]*$")
  set(kinds cpu)
endif()

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
add_custom_command(
  OUTPUT catalog.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/catalog.cpp
          -DKINDS=${kinds}
          "-DBUILD_OPTIONS=${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}"
          -P ${PROJECT_SOURCE_DIR}/cmake/generate_catalog.cmake
  DEPENDS ${hashed} ${PROJECT_SOURCE_DIR}/cmake/generate_catalog.cmake
          ${PROJECT_SOURCE_DIR}/cmake/source_hash.cmake
  VERBATIM)

# Debian's cpuinfo has a broken CMake package, and a -dev package that can't be installed for two
# architectures at once, so a cross-build finds the library by its run-time name.
find_path(CPUINFO_INCLUDE_DIR cpuinfo.h REQUIRED)
find_library(CPUINFO_LIBRARY NAMES cpuinfo libcpuinfo.so.0 REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED) # Only Highway's headers are used.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED) # Likewise.

add_library(hone_kernels STATIC ${sources} catalog.cpp)
target_link_libraries(hone_kernels PUBLIC hone_settings PRIVATE ${CPUINFO_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(hone_kernels SYSTEM PRIVATE
  ${HIGHWAY_INCLUDE_DIR} ${CPUINFO_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})

target_compile_definitions(hone_kernels PUBLIC
  HONE_OPENCL=$<BOOL:${HONE_OPENCL}> HONE_GLES=$<BOOL:${HONE_GLES}>)
if(HONE_OPENCL OR HONE_GLES)
  include(backends/gpu/backends.cmake)
endif()

# Where the linker happens to put a short loop can change its speed by a fifth, and an app must get
# the speed that was tuned. GCC forgets these options when it loads a precompiled header.
file(GLOB simd_sources CONFIGURE_DEPENDS engines/*/cpu/simd/*.cpp)
set_property(SOURCE ${simd_sources} PROPERTY COMPILE_OPTIONS -falign-functions=64 -falign-loops=64)
set_property(SOURCE ${simd_sources} PROPERTY SKIP_PRECOMPILE_HEADERS ON)

# Their many inlined temporaries, each with a scope to poison, would take a third of such a build.
if("${CMAKE_CXX_FLAGS_${build_type}}" MATCHES "sanitize=address")
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS
    -fno-sanitize-address-use-after-scope)
endif()

# On Arm, GCC's early scheduling hoists loads until a full register tile spills.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-schedule-insns)
endif()

file(GLOB verify_sources CONFIGURE_DEPENDS verify/*.cpp)
add_library(hone_verify STATIC ${verify_sources})
target_link_libraries(hone_verify PUBLIC hone_kernels)

add_subdirectory(onnx)
add_subdirectory(tests)
