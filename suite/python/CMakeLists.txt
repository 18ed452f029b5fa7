# The Python package. `pip install` builds it through pyproject.toml. In an ordinary build it is
# laid out in build/python, for the tests.
if(NOT HONE_SUITE OR NOT HONE_ONNX)
  message(FATAL_ERROR "HONE_PYTHON needs HONE_SUITE and HONE_ONNX")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
unset(nanobind_DIR CACHE) # pip has it in a new folder for each build.
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/hone)
nanobind_add_module(hone_python NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(hone_python PRIVATE hone::onnx hone_settings)
set_target_properties(hone_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
set_target_properties(nanobind-static PROPERTIES COMPILE_WARNING_AS_ERROR OFF
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# What the package holds beside its modules, as PLACE=FILE.
set(parts bin/hone=$<TARGET_FILE:hone_command>)
add_dependencies(hone_python hone_command)
if(TARGET hone_provider)
  list(APPEND parts lib/libhone-provider.so=$<TARGET_FILE:hone_provider>)
  add_dependencies(hone_python hone_provider)
endif()

if(SKBUILD)
  find_program(PATCHELF patchelf REQUIRED)
  list(APPEND parts $<TARGET_FILE_NAME:hone_python>=$<TARGET_FILE:hone_python>)
  list(APPEND parts -- ${hone_compiled_in})
  list(JOIN parts "]] [[" words)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND [[${Python_EXECUTABLE}]] [[${CMAKE_CURRENT_SOURCE_DIR}/fill_wheel.py]]
    [[${PATCHELF}]] [[${CMAKE_STRIP}]] \"\${CMAKE_INSTALL_PREFIX}/hone\" [[${words}]])"
    COMPONENT python)
  return()
endif()

file(GLOB modules CONFIGURE_DEPENDS hone/*.py hone/*.pyi hone/py.typed)
file(MAKE_DIRECTORY ${package}/bin ${package}/lib)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
foreach(part IN LISTS parts)
  string(REGEX MATCH "([^=]*)=(.*)" part ${part})
  add_custom_command(TARGET hone_python POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${CMAKE_MATCH_2} ${package}/${CMAKE_MATCH_1})
endforeach()

# The C++ side of call_benchmark.py.
add_library(call_benchmark MODULE EXCLUDE_FROM_ALL call_benchmark.cpp)
target_link_libraries(call_benchmark PRIVATE hone::onnx hone_settings)
set_target_properties(call_benchmark PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(HONE_TESTS)
  add_test(NAME python_tests
    COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/tests/module_test.py)
  set_tests_properties(python_tests PROPERTIES
    LABELS slow ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python TIMEOUT 900)
endif()
