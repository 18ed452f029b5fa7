# The execution provider for ONNX Runtime. It needs only ONNX Runtime's headers: the library that
# loads it hands it the API. Like hone::onnx, it must be of libhone's own version.
include(GNUInstallDirs)

set(HONE_ONNXRUNTIME "" CACHE PATH "An installation of ONNX Runtime 1.24 or newer, or its headers")
find_path(onnxruntime_headers onnxruntime_ep_c_api.h NO_CACHE HINTS ${HONE_ONNXRUNTIME}
  PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session
                onnxruntime onnxruntime/core/session)
if(NOT onnxruntime_headers OR NOT HONE_ONNX)
  message(FATAL_ERROR "HONE_PROVIDER needs HONE_ONNX, and the headers of ONNX Runtime 1.24 or newer. "
    "Set HONE_ONNXRUNTIME to the folder that holds them; it is '${HONE_ONNXRUNTIME}'.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(hone_provider_objects OBJECT ${sources})
target_include_directories(hone_provider_objects SYSTEM PRIVATE ${onnxruntime_headers})
target_link_libraries(hone_provider_objects PUBLIC hone_shared hone_onnx)

add_library(hone_provider MODULE)
target_link_libraries(hone_provider PRIVATE hone_provider_objects)
set_target_properties(hone_provider PROPERTIES
  OUTPUT_NAME hone-provider INSTALL_RPATH $ORIGIN LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(hone_provider PRIVATE LINKER:--gc-sections LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS hone_provider LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT library)

# The tests need ONNX Runtime itself, from PyPI, and the docs' snippet needs hone's Python module.
if(HONE_TESTS AND HONE_PYTHON)
  add_test(NAME provider_tests
    COMMAND ${PROJECT_BINARY_DIR}/onnx-venv/bin/python -B ${CMAKE_CURRENT_SOURCE_DIR}/tests/provider_test.py)
  set_tests_properties(provider_tests PROPERTIES LABELS slow TIMEOUT 900
    ENVIRONMENT "HONE_BUILD=${PROJECT_BINARY_DIR};HONE_ONNXRUNTIME_HEADERS=${onnxruntime_headers}")
endif()
