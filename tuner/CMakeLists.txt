add_library(hone_lookup STATIC runtime/lookup.cpp runtime/lookup_distance.cpp
            runtime/lookup_transfer.cpp runtime/network_lookup.cpp)
target_link_libraries(hone_lookup PUBLIC hone_choices)

add_library(hone_timing STATIC worker/timing.cpp)
target_link_libraries(hone_timing PUBLIC hone_kernels)

add_subdirectory(runtime)
if(HONE_SUITE)
  find_package(Boost REQUIRED) # For Boost.Math, which is all headers.
  set_source_files_properties(confirm/statistics.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
  # Each folder may include those before it.
  file(GLOB sources CONFIGURE_DEPENDS worker/*.cpp confirm/*.cpp search/*.cpp schedule/*.cpp
       plans/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/timing\\.cpp$")
  add_library(hone_search STATIC ${sources})
  target_link_libraries(hone_search
    PUBLIC hone_results hone_lookup hone_timing hone_verify PRIVATE Boost::headers)
  add_subdirectory(benchmarks)
  if(HONE_TESTS)
    add_subdirectory(tests)
  endif()
endif()
