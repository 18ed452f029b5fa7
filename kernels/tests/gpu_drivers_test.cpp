// Finding drivers and devices, and doing without them.
#include <cstring>

#include "kernels/tests/gpu_fixtures.hpp"
#if HONE_OPENCL
#include "kernels/backends/opencl/library.hpp"
#endif

namespace hone::internal {

#if HONE_OPENCL
BOOST_AUTO_TEST_SUITE(with_opencl)

BOOST_AUTO_TEST_CASE(mends_the_list_of_drivers_that_a_loader_cuts) {
  constexpr const char* kName = "OCL_ICD_FILENAMES";
  opencl::Library loader;
  loader.clGetPlatformIDs = [](cl_uint, cl_platform_id*, cl_uint*) {
    char* list = std::getenv(kName);
    std::replace(list, list + std::strlen(list), ':', '\0');
    return CL_SUCCESS;
  };
  setenv(kName, "a.so:b.so:c.so", 1);
  BOOST_CHECK(loader.platforms().empty());
  BOOST_CHECK_EQUAL(std::getenv(kName), "a.so:b.so:c.so");
  unsetenv(kName);
}

BOOST_AUTO_TEST_CASE(names_a_device_that_is_not_there) {
  expect_error(open_device(Backend::opencl, {.index = 99}).status(), Code::unavailable,
               "no opencl device 99");
}

BOOST_AUTO_TEST_SUITE_END()
#endif

// CTest runs these with the libraries, or their drivers, hidden.
BOOST_AUTO_TEST_SUITE(without_gpus, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(only_the_cpu_is_available) {
  for (const Backend backend : {Backend::opencl, Backend::gles}) {
    expect_error(list_devices(backend).status(), Code::unavailable, "");
    expect_error(open_device(backend).status(), Code::unavailable, "");
  }
  check_case(*must(open_device(Backend::cpu)), {"gemm m=3 n=4 k=5"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
