# With HONE_UNITY, a target's files are compiled in batches, so that the templates they share are
# compiled once. unity.py picks files that can't see each other's names, anew whenever one changes.
find_package(Python3 REQUIRED)

# The CPU's loops stay apart, so that their speed doesn't depend on what shares their batch.
set(timed "/kernels/((backends|engines/[^/]+)/cpu/|ops/[^/]+/cpu_)|/cpu_ceilings")

# Only files that agree in these are joined, and the batch takes them over.
set(source_properties COMPILE_DEFINITIONS COMPILE_OPTIONS SKIP_PRECOMPILE_HEADERS)

function(hone_add_batch target batch first)
  target_sources(${target} PRIVATE ${batch})
  foreach(property IN LISTS source_properties)
    get_property(value SOURCE ${first} TARGET_DIRECTORY ${target} PROPERTY ${property})
    set_property(SOURCE ${batch} TARGET_DIRECTORY ${target} PROPERTY ${property} ${value})
  endforeach()
  # GCC takes an included file for a header, whose classes mustn't hold file-local types.
  set_property(SOURCE ${batch} TARGET_DIRECTORY ${target}
    APPEND PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

set(lines "")
foreach(target IN LISTS hone_targets)
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  set(apart "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE OUTPUT_VARIABLE path)
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${path} is_generated)
    if(is_generated OR NOT EXISTS ${path} OR NOT path MATCHES "\\.cpp$"
       OR (path MATCHES ${timed} AND NOT HONE_UNITY STREQUAL ALL))
      list(APPEND apart ${source})
      continue()
    endif()
    string(APPEND lines "${target}\t${path}\t")
    foreach(property IN LISTS source_properties)
      get_property(value SOURCE ${path} TARGET_DIRECTORY ${target} PROPERTY ${property})
      string(APPEND lines "${value},")
    endforeach()
    string(APPEND lines "\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  set_property(TARGET ${target} PROPERTY SOURCES ${apart})
endforeach()

set(folder ${PROJECT_BINARY_DIR}/unity)
file(WRITE ${folder}/sources.txt "${lines}")
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/unity.py ${folder}
  COMMAND_ERROR_IS_FATAL ANY)
include(${folder}/batches.cmake)
