find_package(Boost REQUIRED)
find_package(nlohmann_json REQUIRED)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED
  DOC "Chart.js 3, which the report holds")

file(READ ${CHART_JS} chart)
file(READ page/body.html body)
file(READ page/style.css style)
foreach(name data widgets overview history networks layers trials main)
  file(READ page/${name}.js text)
  string(APPEND script "${text}")
endforeach()
file(GLOB page_files page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
configure_file(page/files.cpp.in page_files.cpp @ONLY)

set_source_files_properties(estimates.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi) # For Boost.Math.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(hone_reports STATIC ${sources} page_files.cpp)
target_link_libraries(hone_reports PUBLIC hone_results PRIVATE Boost::headers nlohmann_json::nlohmann_json)

if(HONE_TESTS)
  add_subdirectory(tests)
endif()
