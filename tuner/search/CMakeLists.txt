add_library(hone_timing STATIC timing.cpp)
target_link_libraries(hone_timing PUBLIC hone_kernels)

if(HONE_SUITE)
  find_package(Boost REQUIRED) # For Boost.Math, which is all headers.
  set_source_files_properties(statistics.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
  add_library(hone_search STATIC
    budget.cpp cache_flusher.cpp channel.cpp compiler_pool.cpp confirmation.cpp device_turn.cpp
    drift.cpp guided.cpp notebook.cpp problem_search.cpp speed_model.cpp statistics.cpp strategy.cpp
    tuner.cpp worker.cpp worker_process.cpp worker_tester.cpp)
  target_link_libraries(hone_search
    PUBLIC hone_results hone_lookup hone_timing PRIVATE hone_verify Boost::headers)
  if(HONE_TESTS)
    add_subdirectory(tests)
  endif()
endif()
