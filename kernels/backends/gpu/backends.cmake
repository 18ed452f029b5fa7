# Adds the GPU programs and the chosen backends to hone_kernels. No driver's library
# is linked: libOpenCL is opened at run time, and libepoxy opens libEGL.
file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.cl *.glsl)
list(JOIN programs "," program_list)
list(TRANSFORM programs PREPEND ${PROJECT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT programs.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${program_list}
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/programs.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_programs.cmake
  DEPENDS ${programs} ${PROJECT_SOURCE_DIR}/cmake/embed_programs.cmake
  VERBATIM)

target_sources(hone_kernels PRIVATE programs.cpp)

if(HONE_OPENCL)
  find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
  target_sources(hone_kernels PRIVATE backends/opencl/device.cpp backends/opencl/library.cpp
                 backends/opencl/objects.cpp backends/opencl/replay.cpp backends/opencl/user_launch.cpp)
  target_include_directories(hone_kernels SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
endif()

if(HONE_GLES)
  # A cross-build finds the library by its run-time name, and spares the -dev package's many needs.
  find_path(EPOXY_INCLUDE_DIR epoxy/egl.h REQUIRED)
  find_library(EPOXY_LIBRARY NAMES epoxy libepoxy.so.0 REQUIRED)
  target_sources(hone_kernels PRIVATE backends/gles/context.cpp backends/gles/device.cpp
                 backends/gles/user_launch.cpp)
  target_include_directories(hone_kernels SYSTEM PRIVATE ${EPOXY_INCLUDE_DIR})
  target_link_libraries(hone_kernels PRIVATE ${EPOXY_LIBRARY})
endif()
