add_library(hone_timing STATIC timing.cpp)
target_link_libraries(hone_timing PUBLIC hone_kernels)
