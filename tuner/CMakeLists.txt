add_library(hone_lookup STATIC runtime/lookup.cpp runtime/lookup_distance.cpp
            runtime/lookup_transfer.cpp)
target_link_libraries(hone_lookup PUBLIC hone_choices)

add_subdirectory(runtime)
add_subdirectory(search)
if(HONE_SUITE)
  add_subdirectory(benchmarks)
endif()
