add_library(hone_sampler STATIC sampler.cpp)
target_link_libraries(hone_sampler PUBLIC hone_timing)

add_library(hone_peers STATIC
  comparison.cpp cpu_ceilings.cpp onednn.cpp ratios.cpp side_by_side.cpp)
target_link_libraries(hone_peers PUBLIC hone_sampler hone_suite hone_lookup)
set_source_files_properties(cpu_ceilings.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON) # As all SIMD is.
if(HONE_OPENCL OR HONE_GLES)
  target_sources(hone_peers PRIVATE gpu_ceilings.cpp)
endif()
if(HONE_OPENCL)
  target_sources(hone_peers PRIVATE clblast.cpp)
endif()

set(HONE_ONEDNN "" CACHE PATH "Where oneDNN 3, built with OpenMP, is installed, to build hone-onednn")
if(HONE_ONEDNN)
  add_executable(hone-onednn onednn_main.cpp)
  target_include_directories(hone-onednn SYSTEM PRIVATE ${HONE_ONEDNN}/include)
  # A packaged oneDNN brings the C++ and OpenMP runtimes that it needs, which may be newer.
  target_link_directories(hone-onednn PRIVATE ${HONE_ONEDNN}/lib)
  target_link_options(hone-onednn PRIVATE -fopenmp)
  
  target_link_libraries(hone-onednn PRIVATE hone_sampler hone_verify dnnl)
endif()
