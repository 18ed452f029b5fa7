# A project of its own: cmake -S suite/examples -B examples -DCMAKE_PREFIX_PATH=PREFIX
# hone's own build also includes it.
cmake_minimum_required(VERSION 3.25)
project(hone_examples LANGUAGES C CXX)

if(NOT TARGET hone::hone)
  find_package(hone REQUIRED)
endif()

add_executable(hone-example-minimal minimal.c)
target_link_libraries(hone-example-minimal PRIVATE hone::hone)

add_library(hone_example_app STATIC app.cpp)
target_link_libraries(hone_example_app PUBLIC hone::hone)

add_executable(hone-example-layers layers.cpp)
target_link_libraries(hone-example-layers PRIVATE hone_example_app)

add_executable(hone-example-network network.cpp networks.cpp)
target_link_libraries(hone-example-network PRIVATE hone_example_app)

add_custom_target(hone_examples)
add_dependencies(hone_examples hone-example-layers hone-example-minimal hone-example-network)
