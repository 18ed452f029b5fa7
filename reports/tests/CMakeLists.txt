hone_test(reports_tests SOURCES comparison_test.cpp estimates_test.cpp formats_test.cpp
  networks_test.cpp retention_test.cpp LIBRARIES hone_reports)

# It also makes the history whose rendering docs/nightly.md times.
add_executable(invent_history invent_history.cpp)
target_link_libraries(invent_history PRIVATE hone_reports)
set_target_properties(invent_history PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
