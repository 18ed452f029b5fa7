// Devices on an app's own context and buffers.
#include "kernels/backends/gles/device.hpp"
#include "kernels/backends/opencl/device.hpp"
#include "kernels/core/host_tensor.hpp"
#include "kernels/tests/gpu_fixtures.hpp"

namespace hone::internal {
namespace {

// Flips a matrix at one offset of the app's buffer into another, and leaves the rest alone.
void check_adopted(Device& app, Buffer& owned, Device& adopted, Buffer& wrapped) {
  BOOST_TEST(adopted.info().traits == app.info().traits);
  BOOST_TEST(adopted.info().is_software == app.info().is_software);
  BOOST_REQUIRE(wrapped.bytes() == 1024);
  Bytes bytes(1024);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251);
  BOOST_REQUIRE(app.write({&owned}, bytes).ok());
  const Catalog catalog = builtin_variants();
  const Problem problem = must(parse_problem("permute input=3x5 order=1x0 dtype=u8"));
  const Candidates candidates = must(Candidates::of(catalog, problem, adopted));
  const BufferView input{&wrapped, 256};
  const BufferView output{&wrapped, 512};
  Prepared prepared = must(candidates.prepare(candidates.default_config(), {}));
  BOOST_REQUIRE(prepared.run({{&input, 1}, {&output, 1}}).ok());
  Bytes expected = bytes;
  for (int i = 0; i < 15; ++i) expected[512 + i] = bytes[256 + i % 3 * 5 + i / 3];
  BOOST_REQUIRE(app.read({&owned}, bytes).ok());
  BOOST_TEST((bytes == expected));
}

}  // namespace

#if HONE_OPENCL
BOOST_AUTO_TEST_SUITE(with_opencl)

BOOST_AUTO_TEST_CASE(runs_on_the_queue_and_buffers_of_an_app) {
  const auto app = must(open_device(Backend::opencl));
  const auto other = must(open_device(Backend::opencl));
  const auto owned = must(app->allocate(1024));
  void* memory = opencl::memory_of(*owned);
  {
    const auto adopted =
        must(opencl::adopt_device(opencl::context_of(*app), opencl::queue_of(*app), {}));
    check_adopted(*app, *owned, *adopted, *must(opencl::wrap_buffer(*adopted, memory)));
  }
  BOOST_TEST(app->write({owned.get()}, Bytes(1024)).ok());
  expect_error(opencl::wrap_buffer(*other, memory).status(), Code::bad_input, "another context");
  expect_error(opencl::wrap_buffer(*app, nullptr).status(), Code::bad_input, "not a buffer");
  expect_error(
      opencl::adopt_device(opencl::context_of(*app), opencl::queue_of(*other), {}).status(),
      Code::bad_input, "not one of");
}

BOOST_AUTO_TEST_SUITE_END()
#endif

#if HONE_GLES
BOOST_AUTO_TEST_SUITE(with_gles)

BOOST_AUTO_TEST_CASE(runs_in_the_context_and_buffers_of_an_app) {
  {
    const auto app = must(open_device(Backend::gles));
    const auto owned = must(app->allocate(1024));
    must(list_devices(Backend::gles));  // This leaves the app's context current.
    const auto adopted = must(gles::adopt_device({}));
    check_adopted(*app, *owned, *adopted,
                  *must(gles::wrap_buffer(*adopted, gles::name_of(*owned))));
    BOOST_TEST(app->write({owned.get()}, Bytes(1024)).ok());
    expect_error(gles::wrap_buffer(*adopted, 4321).status(), Code::bad_input, "4321");
    const auto other = must(open_device(Backend::gles));
    expect_error(adopted->finish(), Code::bad_input, "not current");
    BOOST_TEST(app->finish().ok());
  }
  expect_error(gles::adopt_device({}).status(), Code::bad_input, "no EGL context");
}

BOOST_AUTO_TEST_SUITE_END()
#endif

}  // namespace hone::internal
