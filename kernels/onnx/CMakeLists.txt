find_package(Protobuf REQUIRED) # ONNX's package needs it first.
find_package(ONNX REQUIRED)

file(GLOB rules CONFIGURE_DEPENDS rules/*.cpp)
foreach(path IN LISTS rules)
  cmake_path(GET path STEM name)
  string(APPEND rule_declarations "namespace ${name} { ImportRule import_rule(); }\n")
  string(APPEND rule_calls "      ${name}::import_rule(),\n")
endforeach()
configure_file(rules.cpp.in rules.cpp @ONLY)

add_library(hone_onnx STATIC ${rules} ${CMAKE_CURRENT_BINARY_DIR}/rules.cpp evaluate.cpp folding.cpp
  graph.cpp import.cpp inference.cpp node.cpp shapes.cpp window.cpp)
target_link_libraries(hone_onnx PUBLIC hone_kernels onnx)
