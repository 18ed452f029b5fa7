add_library(hone_tuner_harness OBJECT harness.cpp)
target_link_libraries(hone_tuner_harness PUBLIC hone_search hone_verify)

# Each measures a claim of docs/tuning.md, database.md or runtime.md, which give the commands.
foreach(name database lookup nearest repeatability replay runtime)
  add_executable(${name}_benchmark ${name}.cpp)
  target_link_libraries(${name}_benchmark PRIVATE hone_tuner_harness)
endforeach()
target_link_libraries(runtime_benchmark PRIVATE hone_static)

if(HONE_GLES)
  find_package(nlohmann_json REQUIRED)
  add_executable(shaders_benchmark EXCLUDE_FROM_ALL shaders.cpp)
  target_link_libraries(shaders_benchmark PRIVATE hone_kernels nlohmann_json::nlohmann_json)
endif()
