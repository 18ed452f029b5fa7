add_executable(planted_tuner planted_tuner.cpp)
target_link_libraries(planted_tuner PRIVATE hone_search)
set_target_properties(planted_tuner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

hone_test(tuner_tests
  SOURCES search_test.cpp disturbance_test.cpp process_test.cpp plan_test.cpp precision_test.cpp
          ../runtime/tests/lookup_test.cpp
  LIBRARIES hone_search SQLiteCpp
  SUITES search disturbances faults durability choice_lookup plans precisions)
target_compile_definitions(tuner_tests PRIVATE PLANTED_TUNER="$<TARGET_FILE:planted_tuner>")
add_dependencies(tuner_tests planted_tuner)
