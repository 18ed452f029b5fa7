# With HONE_UNITY, a target's files are compiled in batches, so that the templates they share are
# compiled once. unity.py picks files that can't see each other's names, anew whenever one changes.
find_package(Python3 REQUIRED)

# The CPU's loops stay apart, so that their speed doesn't depend on what shares their batch.
set(timed "/kernels/((backends|engines/[^/]+)/cpu/|ops/[^/]+/cpu_)")

set(folder ${PROJECT_BINARY_DIR}/unity)
set(lists "")
foreach(target IN LISTS hone_targets)
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  set(apart "")
  set(joined "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE OUTPUT_VARIABLE path)
    set(own "")
    if(path MATCHES "\\.cpp$" AND EXISTS ${path})
      foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS GENERATED SKIP_PRECOMPILE_HEADERS)
        get_property(value SOURCE ${path} TARGET_DIRECTORY ${target} PROPERTY ${property})
        if(value)
          set(own ON)
        endif()
      endforeach()
    else()
      set(own ON)
    endif()
    if(own OR (path MATCHES ${timed} AND NOT HONE_UNITY STREQUAL ALL))
      list(APPEND apart ${source})
    else()
      list(APPEND joined ${path})
    endif()
  endforeach()
  set_property(TARGET ${target} PROPERTY SOURCES ${apart})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${joined})
  string(APPEND lists "${target};${joined}\n")
  # GCC takes an included file for a header, whose classes mustn't hold file-local types.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endforeach()

file(WRITE ${folder}/sources.txt "${lists}")
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/unity.py ${folder}
  COMMAND_ERROR_IS_FATAL ANY)
include(${folder}/batches.cmake)
