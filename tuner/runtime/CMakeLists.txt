# libhone. The static and the shared library are made of the same objects, and each holds all of
# hone's code that it needs.
include(GNUInstallDirs)

add_library(hone_api OBJECT c_api.cpp c_networks.cpp device.cpp network.cpp rank.cpp running.cpp values.cpp)
target_link_libraries(hone_api PRIVATE hone_lookup)
target_include_directories(hone_api PRIVATE include)
target_compile_definitions(hone_api PRIVATE HONE_VERSION="${PROJECT_VERSION}")

# An installed static library finds the system's libraries through pkg-config. One that was built
# against others is not installed.
if(HONE_PINNED OR CMAKE_CROSSCOMPILING)
  find_package(SQLite3 REQUIRED)
  set(needs fmt::fmt SQLite::SQLite3 ${CPUINFO_LIBRARY} ${EPOXY_LIBRARY})
  set(installed hone_shared)
else()
  set(HONE_SYSTEM_MODULES fmt sqlite3 libcpuinfo)
  if(HONE_GLES)
    list(APPEND HONE_SYSTEM_MODULES epoxy)
  endif()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(hone_system REQUIRED IMPORTED_TARGET ${HONE_SYSTEM_MODULES})
  set(needs PkgConfig::hone_system)
  set(installed hone_static hone_shared)
endif()

set(objects $<TARGET_OBJECTS:hone_api> $<TARGET_OBJECTS:hone_lookup> $<TARGET_OBJECTS:hone_choices>
  $<TARGET_OBJECTS:hone_kernels>)
set(only_the_api LINKER:--gc-sections LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

foreach(kind STATIC SHARED)
  string(TOLOWER ${kind} name)
  add_library(hone_${name} ${kind} ${objects})
  add_library(hone::${name} ALIAS hone_${name})
  set_target_properties(hone_${name} PROPERTIES
    OUTPUT_NAME hone EXPORT_NAME ${name} LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_include_directories(hone_${name} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/kernels/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(hone_${name} INTERFACE cxx_std_20)
  target_link_libraries(hone_${name} PRIVATE ${needs} Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
add_library(hone::hone ALIAS hone_shared)

set_target_properties(hone_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(hone_shared PRIVATE ${only_the_api})

# hone::onnx has its own copy of the little of hone_kernels that the importer uses, and hands libhone
# a graph, so the two must be of one version.
if(HONE_ONNX AND TARGET hone_onnx)
  add_library(hone_onnx_shared SHARED onnx.cpp)
  add_library(hone::onnx ALIAS hone_onnx_shared)
  target_link_libraries(hone_onnx_shared PUBLIC hone_shared PRIVATE hone_onnx)
  set_target_properties(hone_onnx_shared PROPERTIES
    OUTPUT_NAME hone-onnx EXPORT_NAME onnx SOVERSION ${PROJECT_VERSION} INSTALL_RPATH $ORIGIN
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_link_options(hone_onnx_shared PRIVATE ${only_the_api})
  list(APPEND installed hone_onnx_shared)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(CMakePackageConfigHelpers)
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hone)
  install(TARGETS ${installed} EXPORT hone
    LIBRARY COMPONENT library NAMELINK_COMPONENT development ARCHIVE COMPONENT development)
  install(DIRECTORY include/ ${PROJECT_SOURCE_DIR}/kernels/include/ TYPE INCLUDE
    COMPONENT development)
  install(EXPORT hone NAMESPACE hone:: FILE hone-targets.cmake DESTINATION ${package_dir}
    COMPONENT development)

  list(JOIN HONE_SYSTEM_MODULES " " modules)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(hone.pc.in hone.pc @ONLY)
  configure_file(hone-config.cmake.in hone-config.cmake @ONLY)
  write_basic_package_version_file(hone-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hone-config.cmake
    ${CMAKE_CURRENT_BINARY_DIR}/hone-config-version.cmake
    DESTINATION ${package_dir} COMPONENT development)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hone.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
    COMPONENT development)
endif()

hone_test(concurrency_tests SOURCES tests/concurrency_test.cpp LIBRARIES hone_static)
find_package(SQLite3 REQUIRED)
hone_test(package_tests SOURCES tests/network_test.cpp tests/damage_test.cpp
  SUITES networks damage LIBRARIES hone_static SQLite::SQLite3)
if(HONE_TESTS)
  # Under emulation there is no GPU driver.
  set(gpus $<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>)
  target_compile_definitions(package_tests PRIVATE
    TEST_OPENCL=$<AND:${gpus},$<BOOL:${HONE_OPENCL}>> TEST_GLES=$<AND:${gpus},$<BOOL:${HONE_GLES}>>)
  target_compile_definitions(concurrency_tests PRIVATE HONE_OPENCL=$<BOOL:${HONE_OPENCL}>)
endif()

if(HONE_TESTS AND HONE_SUITE AND HONE_OPENCL AND HONE_GLES AND NOT CMAKE_CROSSCOMPILING)
  find_package(OpenCL REQUIRED)
  hone_test(runtime_tests SOURCES tests/api_test.cpp tests/interop_test.cpp
    ${PROJECT_SOURCE_DIR}/kernels/tests/random_problem.cpp SUITES api interop
    LIBRARIES hone_shared hone_results hone_verify OpenCL::OpenCL PkgConfig::hone_system)
  if(TARGET hone::onnx)
    target_link_libraries(runtime_tests PRIVATE hone::onnx)
    target_compile_definitions(runtime_tests PRIVATE TEST_ONNX)
  endif()
endif()

# What the Android preset makes, with libstdc++ standing in for libc++.
if(HONE_TESTS AND HONE_SUITE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING)
  set(own_runtime -static-libstdc++ -static-libgcc LINKER:--as-needed)
  add_library(private_hone SHARED ${objects} tests/private_fmt.cpp)
  target_compile_options(private_hone PRIVATE -O0)
  target_link_libraries(private_hone PRIVATE ${needs} Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(private_hone PRIVATE ${only_the_api} ${own_runtime})

  add_executable(private_runtime_app tests/private_runtime_app.cpp)
  target_include_directories(private_runtime_app PRIVATE include)
  target_compile_definitions(private_runtime_app PRIVATE HONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(private_runtime_app PRIVATE private_hone hone_settings)
  target_link_options(private_runtime_app PRIVATE ${own_runtime})
  set_target_properties(private_runtime_app PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME private_runtime_tests COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/private_runtime_test.sh
    $<TARGET_FILE:private_hone> $<TARGET_FILE:private_runtime_app>)
endif()
