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

add_executable(hone-example-network network.c)
target_link_libraries(hone-example-network PRIVATE hone::hone)

add_custom_target(hone_examples)
add_dependencies(hone_examples hone-example-layers hone-example-minimal hone-example-network)

# It needs stb_image, which is libstb-dev in Debian.
find_path(STB_INCLUDE_DIR stb/stb_image.h)
if(STB_INCLUDE_DIR)
  add_executable(hone-example-classify classify.cpp)
  target_include_directories(hone-example-classify SYSTEM PRIVATE ${STB_INCLUDE_DIR})
  target_link_libraries(hone-example-classify PRIVATE hone_example_app)
  add_dependencies(hone_examples hone-example-classify)
endif()
