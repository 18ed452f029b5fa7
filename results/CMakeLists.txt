find_package(SQLite3 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED) # Only xxHash's header is used.

# The reader, which apps link.
add_library(hone_choices STATIC choices.cpp connection.cpp format.cpp package.cpp records.cpp
  problem_index.cpp schema.cpp)
target_link_libraries(hone_choices PUBLIC hone_kernels PRIVATE SQLite::SQLite3)
target_include_directories(hone_choices SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

if(HONE_SUITE)
  find_package(SQLiteCpp REQUIRED)
  add_library(hone_results STATIC
    history.cpp rivals.cpp rows.cpp run.cpp snapshots.cpp store.cpp tables.cpp trial.cpp
    upkeep.cpp)
  target_link_libraries(hone_results PUBLIC hone_choices PRIVATE SQLiteCpp SQLite::SQLite3)
  hone_test(results_tests SOURCES tests/store_test.cpp LIBRARIES hone_results SQLiteCpp)
endif()
