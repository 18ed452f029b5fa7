// An app with a static C++ library of its own, on a libhone with another, as Android's c++_static
// gives them. It can't use Boost.Test, which is linked to the shared one.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <source_location>
#include <stdexcept>
#include <thread>
#include <utility>

#include "hone/hone.h"
#include "hone/hone.hpp"

namespace {

// Of this thread's allocations, how many succeed before one fails. None fails while it is negative.
thread_local long allocations_left = -1;

}  // namespace

extern "C" void* __libc_malloc(std::size_t bytes);

// Both copies of operator new end here.
extern "C" [[gnu::visibility("default")]] void* malloc(std::size_t size) noexcept {
  const bool fails = allocations_left == 0;
  if (allocations_left >= 0) --allocations_left;
  return fails ? nullptr : __libc_malloc(size);
}

namespace hone {
namespace {

using Place = std::source_location;

constexpr const char* kPackage = HONE_SOURCE_DIR "/results/tests/package-1.hone";
constexpr const char* kAddition = "add input=4096";

void expect(bool holds, const std::string& detail = "", Place place = Place::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: failed. %s\n", place.file_name(), place.line(), detail.c_str());
  std::exit(1);
}

template <typename T>
T must(Result<T> result, Place place = Place::current()) {
  expect(result.ok(), result.status().message(), place);
  return *std::move(result);
}

void expect_error(const Status& status, const char* words, Place place = Place::current()) {
  expect(status.code() == Code::bad_input && status.message().find(words) != std::string::npos,
         status.message(), place);
}

std::vector<char> package_bytes() {
  std::ifstream file(kPackage, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

void the_app_grows_and_frees_what_libhone_allocated() {
  std::vector<Network> sizes = must(Network::open(kPackage)).sizes();
  sizes.resize(100, must(sizes[0].with_sizes({{"seq", 5}})));
  expect(sizes.back().dimensions() == Dimensions{{"seq", 5}});
  expect(must(sizes[1].for_inputs({{1, 3, 6, 6}, {1, 3}})).inputs()[1].shape == Shape{1, 3});

  Device device = must(Device::open(Backend::cpu));
  const std::vector<Session::Step> steps = must(device.prepare(sizes[0])).steps();
  std::string missed = device.missed();
  missed.append(1 << 20, '\n');
  expect(missed.find(steps.at(0).key) != std::string::npos);
  expect(must(rank({&device}, {kAddition})).at(0).problems == 1);
}

void errors_arrive_whole() {
  expect_error(Problem::parse("conv input=1x3x8x8 out=4 kernal=3").status(), "kernal");
  expect_error(Network::open("a file that isn't there").status().at("app"), "app: a file that");
  expect_error(must(Network::open(kPackage)).with_sizes({{"seq", 4}}).status(), "'seq=4'");
  expect_error(must(Device::open(Backend::cpu)).allocate(-1).status(), "not -1");
  expect(Database::open("lost.db").warnings().at(0).starts_with("lost.db: "));
}

void libhone_frees_what_the_app_lent() {
  auto bytes = std::make_shared<std::vector<char>>(package_bytes());
  const std::weak_ptr<std::vector<char>> lent = bytes;
  std::optional network = must(Network::from_memory(std::as_bytes(std::span(*bytes)), bytes));
  bytes.reset();
  expect(!lent.expired());
  network.reset();
  expect(lent.expired());
}

void libhone_calls_and_destroys_the_apps_pool() {
  const auto calls = std::make_shared<int>();
  {
    const auto pool = [calls](int /*threads*/, void (*task)(void*, int), void* context) {
      const std::jthread helper(task, context, 1);
      try {
        throw std::runtime_error("an exception that stays in the app");
      } catch (const std::runtime_error&) {
        ++*calls;
      }
      task(context, 0);
    };
    Device device = must(Device::open(Backend::cpu, {.threads = 2, .thread_pool = pool}));
    const Problem problem = must(Problem::parse("pointwise input=1000000 expr=x+1"));
    std::vector<float> x(1'000'000, 2);
    std::vector<float> y(x.size());
    const Buffer input = must(device.wrap_host(x.data(), std::span(x).size_bytes()));
    const Buffer output = must(device.wrap_host(y.data(), std::span(y).size_bytes()));
    expect(must(device.prepare(problem)).run({input}, output).ok());
    expect(std::ranges::count(y, 3) == std::ssize(y));
  }
  expect(*calls > 0 && calls.use_count() == 1);
}

// Fails the call's first allocation, and then ever later ones until it makes no more.
template <typename Call>
void starve(Call call, Place place = Place::current()) {
  int failures = 0;
  for (long spared = 0;; spared += 1 + spared / 64) {
    allocations_left = spared;
    const auto result = call();
    if (std::exchange(allocations_left, -1) >= 0) break;
    failures += result ? 0 : 1;
  }
  expect(failures > 0, "it never ran out of memory", place);
}

void a_lack_of_memory_is_an_error_and_no_exception() {
  const std::string path = kPackage;
  const std::vector<char> file = package_bytes();
  const std::span<const std::byte> bytes = std::as_bytes(std::span(file));
  const Network network = must(Network::open(path));
  const Problem problem = must(Problem::parse(kAddition));
  const DeviceOptions options{.threads = 1};
  Device device = must(Device::open(Backend::cpu, options));
  const std::vector<const Device*> devices{&device};
  const std::vector<std::string> lines{kAddition};
  const Dimensions sizes{{"seq", 5}};
  const std::vector<Shape> shapes{{1, 3, 6, 6}, {1, 5}};
  Buffer buffer = must(device.allocate(4));
  Session session = must(device.prepare(network.sizes()[1]));
  Operator addition = must(device.prepare(problem));

  starve([&] { return Problem::parse(kAddition); });
  starve([&] { return Database::open(path).warnings().empty(); });
  starve([&] { return Database::from_memory(bytes).warnings().empty(); });
  starve([&] { return Network::open(path); });
  starve([&] { return Network::from_memory(bytes); });
  starve([&] { return Network::from_memory(bytes, nullptr); });
  starve([&] { return network.with_sizes(sizes); });
  starve([&] { return network.for_inputs(shapes); });
  starve([&] { return Device::open(Backend::cpu, options); });
  starve([&] { return Device::from_opencl(nullptr, nullptr); });
  starve([&] { return device.allocate(4); });
  starve([&] { return device.wrap_host(buffer.host_memory(), 4); });
  starve([&] { return device.wrap_opencl(nullptr); });
  starve([&] { return device.wrap_gles(0); });
  starve([&] { return device.select(problem); });
  starve([&] { return device.prepare(problem); });
  starve([&] { return device.prepare(network); });
  starve([&] { return rank(devices, lines); });

  // These allocate only to say what is wrong.
  starve([&] { return buffer.write(bytes); });
  starve([&] { return addition.run({buffer}, buffer); });
  starve([&] { return session.run({buffer}, {buffer}); });
  starve([&] { return session.run_named({{"image", buffer}}, {}); });

  starve([&] {
    hone_network* opened = nullptr;
    const hone_status status = hone_network_open(kPackage, &opened);
    hone_network_destroy(opened);
    return status == HONE_OK;
  });
  expect(must(device.prepare(network)).steps().size() == session.steps().size());
}

}  // namespace
}  // namespace hone

int main() {
  hone::the_app_grows_and_frees_what_libhone_allocated();
  hone::errors_arrive_whole();
  hone::libhone_frees_what_the_app_lent();
  hone::libhone_calls_and_destroys_the_apps_pool();
  hone::a_lack_of_memory_is_an_error_and_no_exception();
}
