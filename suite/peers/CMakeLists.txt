add_library(hone_sampler STATIC sampler.cpp)
target_link_libraries(hone_sampler PUBLIC hone_timing)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS network_peer.py)
file(READ network_peer.py script)
configure_file(network_peer.cpp.in network_peer.cpp @ONLY)

add_library(hone_peers STATIC
  comparison.cpp cpu_ceilings.cpp network_comparison.cpp network_peer.cpp network_ratios.cpp
  network_worker.cpp onednn.cpp ratios.cpp side_by_side.cpp)
target_link_libraries(hone_peers PUBLIC hone_sampler hone_suite hone_lookup PRIVATE hone_api)
target_include_directories(hone_peers PRIVATE ${PROJECT_SOURCE_DIR}/tuner/runtime/include)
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

# scripts/count_arm_instructions.py builds this, and the rest of its folder.
add_executable(count_hone EXCLUDE_FROM_ALL arm/count_hone.cpp)
target_link_libraries(count_hone PRIVATE hone_verify)

# For scripts/compare_searches.py.
add_executable(replay_cache EXCLUDE_FROM_ALL replay_cache.cpp)
target_link_libraries(replay_cache PRIVATE hone_suite)
