// Whole networks, from the frozen package. These also run under the sanitizers and on AArch64.
#include "hone/hone.h"
#include "tuner/runtime/tests/sample.hpp"

namespace hone {
namespace {

using internal::bytes_in;
using internal::expect_error;

void check_size(Backend backend, std::int64_t seq) {
  Device device = must(Device::open(backend));
  const Network network = must(must(Network::open(kSamplePackage)).with_sizes({{"seq", seq}}));
  Session session = must(device.prepare(network));
  const SampleRun run(device, network);
  for (int time = 0; time < 2; ++time) {
    require_ok(run.on(session));
    BOOST_CHECK(run.is_right());
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(networks)

BOOST_AUTO_TEST_CASE(a_package_gives_the_stored_outputs_on_the_cpu) {
  check_size(Backend::cpu, 3);
  check_size(Backend::cpu, 5);
}

#if TEST_OPENCL
BOOST_AUTO_TEST_CASE(a_package_gives_the_stored_outputs_on_opencl) {
  check_size(Backend::opencl, 3);
}
#endif

#if TEST_GLES
BOOST_AUTO_TEST_CASE(a_package_gives_the_stored_outputs_on_gles) { check_size(Backend::gles, 5); }
#endif

BOOST_AUTO_TEST_CASE(a_network_names_its_ports_and_sizes_with_no_device) {
  const Network network = must(Network::open(kSamplePackage));
  BOOST_REQUIRE_EQUAL(network.inputs().size(), 2);
  const Port& tokens = network.inputs()[1];
  BOOST_CHECK(tokens.name == "tokens" && tokens.shape == (Shape{1, 3}));
  BOOST_CHECK(tokens.dtype == DataType::i64 && tokens.bytes == 24);
  BOOST_CHECK(network.outputs()[1].name == kBest && network.outputs()[1].shape.empty());
  BOOST_CHECK_EQUAL(network.sizes().size(), 2);
  BOOST_CHECK_EQUAL(must(network.for_inputs({{1, 3, 6, 6}, {1, 5}})).dimensions().at("seq"), 5);
  expect_error(network.with_sizes({{"seq", 4}}).status(), Code::bad_input, "'seq=3' or 'seq=5'");
  expect_error(network.for_inputs({{1, 3, 6, 6}}).status(), Code::bad_input, "(1x3x6x6, 1x5)");
}

BOOST_AUTO_TEST_CASE(a_session_outlives_its_bytes_its_network_and_its_device) {
  std::optional<Device> device = must(Device::open(Backend::cpu));
  auto bytes = std::make_shared<std::string>(bytes_in(kSamplePackage));
  const std::weak_ptr<std::string> lent = bytes;
  std::optional<Network> network =
      must(Network::from_memory(std::as_bytes(std::span(*bytes)), bytes));
  const Network copied = must(Network::from_memory(std::as_bytes(std::span(*bytes))));
  bytes.reset();
  const SampleRun run(*device, *network);
  Session session = must(device->prepare(*network));
  network.reset();
  BOOST_CHECK(lent.expired());
  require_ok(device->prepare(copied).status());
  device.reset();
  BOOST_CHECK(run.on(session) && run.is_right());
}

BOOST_AUTO_TEST_CASE(a_network_is_prepared_once_while_any_of_its_sessions_lasts) {
  Device device = must(Device::open(Backend::cpu, {.threads = 1}));
  const Network network = must(Network::open(kSamplePackage));
  std::optional<Session> first = must(device.prepare(network));
  const std::string missed = device.missed();
  {
    Session second = must(device.prepare(network.sizes()[0]));
    BOOST_CHECK_EQUAL(&second.steps(), &first->steps());
    BOOST_CHECK_EQUAL(device.missed(), missed);
    first.reset();
    const SampleRun run(device, network);
    BOOST_CHECK(run.on(second) && run.is_right());
  }
  require_ok(device.prepare(network).status());
  BOOST_CHECK_NE(device.missed(), missed);  // Its counts have doubled.
}

BOOST_AUTO_TEST_CASE(wrong_views_are_refused_by_name) {
  Device device = must(Device::open(Backend::cpu));
  const Network network = must(Network::open(kSamplePackage));
  Session session = must(device.prepare(network));
  const auto [image, tokens, scores, best] = SampleRun(device, network);
  const auto refuse = [](const Status& status, const char* words) {
    expect_error(status, Code::bad_input, words);
  };
  refuse(session.run({image}, {scores, best}), "2 inputs, but got 1");
  refuse(session.run({tokens, tokens}, {scores, best}), "'image' needs 432 bytes");
  refuse(session.run({image, View()}, {scores, best}), "'tokens' has no buffer");
  refuse(session.run({image, View(image, 4)}, {scores, best}), "multiple of");
  refuse(session.run({image, tokens}, {scores, scores}), "overlaps output 'scores'");
  const Buffer alias = must(device.wrap_host(static_cast<float*>(image.host_memory()) + 100, 20));
  refuse(session.run({image, tokens}, {alias, best}), "overlaps input 'image'");
  const Buffer foreign = must(must(Device::open(Backend::cpu)).allocate(20));
  refuse(session.run({image, tokens}, {foreign, best}), "another device");
  refuse(session.run_named({{"image", image}, {"image", image}}, {}), "given twice");
  refuse(session.run_named({{"image", image}, {"words", tokens}}, {}), "'words' is not");
}

BOOST_AUTO_TEST_CASE(c_runs_a_network_on_an_apps_memory) {
  hone_network* package = nullptr;
  hone_network* network = nullptr;
  hone_device* device = nullptr;
  hone_session* session = nullptr;
  BOOST_CHECK_EQUAL(hone_network_from_memory("junk", 4, 0, &package), HONE_BAD_INPUT);
  BOOST_REQUIRE_EQUAL(hone_network_open(kSamplePackage.c_str(), &package), HONE_OK);
  const hone_dimension size{"seq", 5};
  BOOST_REQUIRE_EQUAL(hone_network_with_sizes(package, &size, 1, &network), HONE_OK);
  hone_network_destroy(package);
  BOOST_CHECK_EQUAL(hone_network_dimension(network, 0).size, 5);
  BOOST_CHECK_EQUAL(hone_network_input(network, 1).dtype, HONE_I64);
  BOOST_CHECK_EQUAL(hone_network_output(network, 1).shape.bytes, 8);
  BOOST_CHECK(hone_network_output(network, 2).name == nullptr);
  BOOST_REQUIRE_EQUAL(hone_device_open(HONE_BACKEND_CPU, nullptr, &device), HONE_OK);
  BOOST_REQUIRE_EQUAL(hone_session_prepare(device, network, &session), HONE_OK);
  hone_network_destroy(network);

  Device host = must(Device::open(Backend::cpu));
  const SampleRun run(host, must(Network::open(kSamplePackage)).sizes()[1]);
  std::array<hone_buffer*, 4> buffers{};
  for (int i = 0; const Buffer* own : {&run.image, &run.tokens, &run.scores, &run.best}) {
    hone_buffer_wrap_host(device, own->host_memory(), own->bytes(), &buffers[i++]);
  }
  const std::array<hone_binding, 4> bindings{{{"tokens", {buffers[1]}},
                                              {"image", {buffers[0]}},
                                              {kBest, {buffers[3]}},
                                              {"scores", {buffers[2]}}}};
  BOOST_CHECK_EQUAL(hone_session_run_named(session, bindings.data(), 2, &bindings[2], 2), HONE_OK);
  BOOST_CHECK(run.is_right());
  BOOST_CHECK_EQUAL(hone_session_run(session, nullptr, 0, nullptr, 0), HONE_BAD_INPUT);
  for (hone_buffer* buffer : buffers) hone_buffer_destroy(buffer);
  hone_device_destroy(device);
  hone_session_destroy(session);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone
