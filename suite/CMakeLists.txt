find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB builtin_files CONFIGURE_DEPENDS workloads/builtin/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${builtin_files})
foreach(path IN LISTS builtin_files)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND builtin_entries "      {\"${name}\", R\"workload(${text})workload\"},\n")
endforeach()
configure_file(workloads/builtin.cpp.in builtin.cpp @ONLY)

# What the commands share. None of it is hot, and it builds in half the time unoptimised.
file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp cli/*.cpp files/*.cpp workloads/*.cpp)
add_library(hone_suite STATIC ${sources} builtin.cpp)
target_link_libraries(hone_suite
  PUBLIC hone_lookup hone_timing hone_verify
  PRIVATE benchmark::benchmark CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(cli/command.cpp PROPERTIES
  COMPILE_DEFINITIONS HONE_VERSION="${PROJECT_VERSION}")
target_compile_options(hone_suite PRIVATE -O0)

add_subdirectory(peers)

if(HONE_ONNX)
  find_package(Protobuf REQUIRED) # ONNX's package needs it first.
  find_package(ONNX REQUIRED)
  file(GLOB rules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/ops/*/import.cpp)
  foreach(path IN LISTS rules)
    string(REGEX REPLACE ".*/([^/]+)/import.cpp$" "\\1" name ${path})
    string(APPEND rule_declarations "namespace ${name} { ImportRule import_rule(); }\n")
    string(APPEND rule_calls "      ${name}::import_rule(),\n")
  endforeach()
  configure_file(onnx/rules.cpp.in rules.cpp @ONLY)
  target_sources(hone_suite PRIVATE ${rules} rules.cpp ../kernels/import/node.cpp
    ../kernels/import/window.cpp onnx/evaluate.cpp onnx/folding.cpp onnx/graph.cpp onnx/import.cpp
    onnx/inference.cpp onnx/shapes.cpp)
  target_link_libraries(hone_suite PRIVATE onnx)
else()
  target_sources(hone_suite PRIVATE onnx/absent.cpp)
endif()

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_executable(hone_command main.cpp ${commands})
set_target_properties(hone_command PROPERTIES OUTPUT_NAME hone)
target_compile_options(hone_command PRIVATE -O0)
target_link_libraries(hone_command PRIVATE hone_peers hone_search hone_suite)

# What `make` builds: all but the tests.
add_custom_target(hone_programs)
add_dependencies(hone_programs hone_command hone_static hone_examples)

install(TARGETS hone_command COMPONENT command)

add_subdirectory(examples)
add_subdirectory(tests)
