# With HONE_PINNED, as on Android: builds every dependency from source, at the version that Debian 12
# has, and answers the project's find_package() calls. -DFETCHCONTENT_SOURCE_DIR_NAME=DIR takes one
# from a folder instead. Only Google Benchmark and cpuinfo are built by their own CMake files.
include(FetchContent)
cmake_policy(SET CMP0135 NEW)
set(CMAKE_POLICY_VERSION_MINIMUM 3.5) # CMake 4 refuses the older ones that those two ask for.

macro(hone_fetch name)
  FetchContent_Declare(${name} ${ARGN} SOURCE_SUBDIR none OVERRIDE_FIND_PACKAGE)
  FetchContent_MakeAvailable(${name})
  string(TOLOWER ${name} root)
  set(root ${${root}_SOURCE_DIR})
endmacro()

macro(hone_fetch_git name repository tag)
  hone_fetch(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag})
endmacro()

# A static library, or without sources one of headers alone.
function(hone_library target headers)
  string(MAKE_C_IDENTIFIER pinned_${target} name)
  if(ARGN)
    add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
    target_include_directories(${name} SYSTEM PUBLIC ${headers})
    target_compile_options(${name} PRIVATE -w -ffunction-sections -fdata-sections)
  else()
    add_library(${name} INTERFACE)
    target_include_directories(${name} SYSTEM INTERFACE ${headers})
  endif()
  add_library(${target} ALIAS ${name})
endfunction()

hone_fetch_git(fmt fmtlib/fmt 9.1.0)
hone_library(fmt::fmt ${root}/include ${root}/src/format.cc)

hone_fetch(SQLite3 URL https://www.sqlite.org/2022/sqlite-amalgamation-3400100.zip
  URL_HASH SHA256=49112cc7328392aa4e3e5dae0b2f6736d0153430143d21f69327788ff4efe734)
hone_library(SQLite::SQLite3 ${root} ${root}/sqlite3.c)
target_compile_definitions(pinned_SQLite__SQLite3 PRIVATE SQLITE_TEMP_STORE=3) # Android has no /tmp.

hone_fetch_git(highway google/highway 1.0.3)
set(HIGHWAY_INCLUDE_DIR ${root} CACHE PATH "")
hone_fetch_git(xxhash Cyan4973/xxHash v0.8.1)
set(XXHASH_INCLUDE_DIR ${root} CACHE PATH "")

if(NOT CPUINFO_LIBRARY OR CPUINFO_LIBRARY STREQUAL cpuinfo)
  hone_fetch_git(cpuinfo pytorch/cpuinfo 082deffc80ce517f81dc2f3aebe6ba671fcd09c9)
  foreach(part TOOLS UNIT_TESTS MOCK_TESTS BENCHMARKS)
    set(CPUINFO_BUILD_${part} OFF CACHE BOOL "")
  endforeach()
  set(CPUINFO_LIBRARY_TYPE static CACHE STRING "")
  add_subdirectory(${root} ${cpuinfo_BINARY_DIR} EXCLUDE_FROM_ALL SYSTEM)
  set(CPUINFO_INCLUDE_DIR ${root}/include CACHE PATH "")
  set(CPUINFO_LIBRARY cpuinfo CACHE STRING "")
endif()

if(HONE_OPENCL)
  hone_fetch_git(opencl KhronosGroup/OpenCL-Headers v2023.02.06)
  set(OPENCL_INCLUDE_DIR ${root} CACHE PATH "")
endif()

if(HONE_GLES)
  hone_fetch_git(epoxy anholt/libepoxy 1.5.10)
  set(made ${epoxy_BINARY_DIR})
  if(NOT EXISTS ${made}/config.h)
    find_package(Python3 REQUIRED)
    file(MAKE_DIRECTORY ${made}/epoxy)
    execute_process(COMMAND ${Python3_EXECUTABLE} src/gen_dispatch.py --source --header
      --srcdir ${made} --includedir ${made}/epoxy registry/gl.xml registry/egl.xml
      WORKING_DIRECTORY ${root} COMMAND_ERROR_IS_FATAL ANY)
    file(WRITE ${made}/config.h "#define ENABLE_EGL 1\n#define ENABLE_GLX 0\n#define ENABLE_X11 0\n")
  endif()
  hone_library(epoxy::epoxy "${root}/include;${made}" ${root}/src/dispatch_common.c
    ${root}/src/dispatch_egl.c ${made}/gl_generated_dispatch.c ${made}/egl_generated_dispatch.c)
  target_include_directories(pinned_epoxy__epoxy PRIVATE ${root}/src)
  set(EPOXY_INCLUDE_DIR ${root}/include CACHE PATH "")
  set(EPOXY_LIBRARY epoxy::epoxy CACHE STRING "")
endif()

if(HONE_SUITE)
  hone_fetch(Boost URL https://archives.boost.io/release/1.74.0/source/boost_1_74_0.tar.bz2
    URL_HASH SHA256=83bfc1507731a0906e387fc28b7ef5417d591429e51e788417fe9ff025e116b1)
  hone_library(Boost::headers ${root})
  # This Boost predates the removal of std::unary_function and std::result_of from libc++.
  target_compile_definitions(pinned_Boost__headers INTERFACE
    BOOST_NO_CXX98_FUNCTION_BASE BOOST_ASIO_HAS_STD_INVOKE_RESULT)

  hone_fetch_git(CLI11 CLIUtils/CLI11 v2.1.2)
  hone_library(CLI11::CLI11 ${root}/include)
  hone_fetch_git(nlohmann_json nlohmann/json v3.11.2)
  hone_library(nlohmann_json::nlohmann_json ${root}/include)

  hone_fetch_git(tomlplusplus marzer/tomlplusplus v3.3.0)
  set(TOML_INCLUDE_DIR ${root}/include CACHE PATH "")

  hone_fetch_git(SQLiteCpp SRombauts/SQLiteCpp 3.2.1)
  file(GLOB sources ${root}/src/*.cpp)
  hone_library(SQLiteCpp ${root}/include ${sources})
  target_link_libraries(pinned_SQLiteCpp PUBLIC SQLite::SQLite3)

  hone_fetch_git(benchmark google/benchmark v1.7.1)
  foreach(part TESTING INSTALL WERROR)
    set(BENCHMARK_ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  add_subdirectory(${root} ${benchmark_BINARY_DIR} EXCLUDE_FROM_ALL SYSTEM)
endif()
