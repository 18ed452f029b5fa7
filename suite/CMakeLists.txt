find_package(benchmark REQUIRED)
find_package(Boost REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED) # Only the headers of toml++ are used.

file(GLOB builtin_files CONFIGURE_DEPENDS workloads/builtin/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${builtin_files})
foreach(path IN LISTS builtin_files)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND builtin_entries "      {\"${name}\", R\"workload(${text})workload\"},\n")
endforeach()
configure_file(workloads/builtin.cpp.in builtin.cpp @ONLY)

# What the commands share.
file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp cli/*.cpp files/*.cpp remote/*.cpp workloads/*.cpp)
add_library(hone_suite STATIC ${sources} builtin.cpp)
target_link_libraries(hone_suite
  PUBLIC hone_reports hone_search hone_verify
  PRIVATE benchmark::benchmark Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(hone_suite SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
set_source_files_properties(cli/command.cpp PROPERTIES
  COMPILE_DEFINITIONS HONE_VERSION="${PROJECT_VERSION}")

add_subdirectory(peers)

target_link_libraries(hone_suite PUBLIC hone_onnx_layers)

add_custom_target(hone_describe_build
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/build.cpp
          "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
          -P ${PROJECT_SOURCE_DIR}/cmake/describe_build.cmake
  BYPRODUCTS build.cpp VERBATIM)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_library(hone_commands STATIC ${commands} build.cpp)
target_link_libraries(hone_commands PUBLIC hone_peers hone_suite PRIVATE Boost::headers)

add_executable(hone_command main.cpp)
set_target_properties(hone_command PROPERTIES OUTPUT_NAME hone)
target_link_libraries(hone_command PRIVATE hone_commands)

# A file of each library that is compiled into hone, by which its licence notice is found. Boost's
# licence asks for none with a binary.
set(hone_compiled_in ${CHART_JS} ${CLI11_DIR} ${HIGHWAY_INCLUDE_DIR}/hwy ${nlohmann_json_DIR}
  ${SQLiteCpp_DIR} ${TOML_INCLUDE_DIR}/toml++ ${XXHASH_INCLUDE_DIR}/xxhash.h)
if(HONE_OPENCL)
  list(APPEND hone_compiled_in ${OPENCL_INCLUDE_DIR}/CL/cl.h)
endif()
set(hone_compiled_in ${hone_compiled_in} PARENT_SCOPE)

# What --target copies to a device of this architecture. A pinned build is a single program.
if(NOT HONE_PINNED)
  set(HONE_BUNDLES ${PROJECT_BINARY_DIR}/bundles CACHE PATH "Where the bundle goes")
  set(bundle ${HONE_BUNDLES}/${CMAKE_SYSTEM_PROCESSOR})
  add_custom_command(OUTPUT ${bundle}/hone
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/make-bundle $<TARGET_FILE:hone_command> ${bundle}
            ${CMAKE_CXX_COMPILER} ${CMAKE_OBJDUMP} ${CMAKE_STRIP} ${hone_compiled_in}
    DEPENDS hone_command remote/launcher.sh ${PROJECT_SOURCE_DIR}/scripts/make-bundle
            ${PROJECT_SOURCE_DIR}/scripts/copy-licences VERBATIM)
  add_custom_target(hone_bundle ALL DEPENDS ${bundle}/hone)
endif()

# What `make` builds: all but the tests.
add_custom_target(hone_programs)
add_dependencies(hone_programs hone_command hone_static hone_examples)
if(TARGET hone_onnx_shared)
  add_dependencies(hone_programs hone_onnx_shared)
endif()
if(TARGET hone_bundle)
  add_dependencies(hone_programs hone_bundle)
endif()

install(TARGETS hone_command COMPONENT command)

option(HONE_PROVIDER "Build the execution provider for ONNX Runtime, which needs its headers" OFF)
if(HONE_PROVIDER)
  add_subdirectory(provider)
endif()

add_subdirectory(examples)
add_subdirectory(tests)
