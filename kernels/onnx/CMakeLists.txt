# hone_onnx is the importer, which needs no other library. hone_onnx_layers adds what only the
# command has: a model's layers, with libonnx's shapes for the nodes that hone can't run.
if(NOT HONE_ONNX)
  add_library(hone_onnx STATIC absent.cpp imported.cpp)
  target_link_libraries(hone_onnx PUBLIC hone_kernels)
  add_library(hone_onnx_layers ALIAS hone_onnx)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp rules/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(absent|import|inference)\\.cpp$")
add_library(hone_onnx STATIC ${sources})
target_link_libraries(hone_onnx PUBLIC hone_kernels)

if(HONE_SUITE)
  find_package(Protobuf REQUIRED) # ONNX's package needs it first.
  find_package(ONNX REQUIRED)
  add_library(hone_onnx_layers STATIC import.cpp inference.cpp)
  target_link_libraries(hone_onnx_layers PUBLIC hone_onnx onnx)
endif()
