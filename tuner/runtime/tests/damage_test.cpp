// A package that was changed is refused, or else runs within its memory. `make test-slow` runs this
// under AddressSanitizer too.
#include <sqlite3.h>

#include <random>

#include "results/format.hpp"
#include "tuner/runtime/tests/sample.hpp"

namespace hone {
namespace {

const std::string& sample_bytes() {
  static const std::string bytes = internal::bytes_in(kSamplePackage);
  return bytes;
}

// Makes the checksum right again, unless the seal itself has gone.
std::string resealed(std::string bytes) {
  const std::size_t at = bytes.find("seal:");
  if (at == std::string::npos) return bytes;
  internal::seal(bytes.replace(at, internal::kBlankSeal.size(), internal::kBlankSeal));
  return bytes;
}

std::string edited(const std::string& sql) {
  sqlite3* raw = nullptr;
  sqlite3_open(":memory:", &raw);
  auto size = static_cast<sqlite3_int64>(sample_bytes().size());
  auto* copy = static_cast<unsigned char*>(sqlite3_malloc64(size));
  std::ranges::copy(sample_bytes(), copy);
  sqlite3_deserialize(raw, "main", copy, size, size,
                      SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
  const internal::Connection connection(raw);
  BOOST_REQUIRE_MESSAGE(sqlite3_exec(raw, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK,
                        sql << ": " << sqlite3_errmsg(raw));
  const unsigned char* data = sqlite3_serialize(raw, "main", &size, SQLITE_SERIALIZE_NOCOPY);
  return resealed({data, data + size});
}

// Runs the first size on any bytes.
Status try_package(const std::string& bytes) {
  static Device device = must(Device::open(Backend::cpu, {.threads = 1}));
  HONE_ASSIGN(const Network network, Network::from_memory(std::as_bytes(std::span(bytes))));
  HONE_ASSIGN(Session session, device.prepare(network));
  std::vector<Buffer> buffers;
  for (const auto* ports : {&network.inputs(), &network.outputs()}) {
    for (const Port& port : *ports) {
      HONE_ASSIGN(Buffer buffer, device.allocate(port.bytes));
      HONE_TRY(buffer.write(std::vector(port.bytes, std::byte{0x9d})));
      buffers.push_back(std::move(buffer));
    }
  }
  const std::vector<View> views(buffers.begin(), buffers.end());
  const std::size_t inputs = network.inputs().size();
  return session.run(std::span(views).first(inputs), std::span(views).subspan(inputs));
}

// Gives whether it was refused.
bool is_refused(const std::string& bytes, const std::string& change) {
  const Status status = try_package(bytes);
  BOOST_CHECK_MESSAGE(
      status.ok() || (status.code() == Code::bad_input && !status.message().empty()),
      change << ": " << status.message());
  return !status.ok();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(damage)

BOOST_AUTO_TEST_CASE(any_changed_or_missing_byte_is_refused) {
  require_ok(try_package(sample_bytes()));
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string bytes = sample_bytes();
    const std::size_t at = round < 100 ? round : random() % bytes.size();
    if (round % 10 == 9) {
      bytes.resize(at);
    } else {
      bytes[at] = static_cast<char>(bytes[at] ^ (1 + random() % 255));
    }
    BOOST_CHECK_MESSAGE(is_refused(bytes, std::to_string(at)), "a change at " << at << " passed");
  }
}

BOOST_AUTO_TEST_CASE(changed_bytes_under_a_right_seal_do_no_harm) {
  std::mt19937 random(2);
  int refused = 0;
  for (int round = 0; round < 600; ++round) {
    std::string bytes = sample_bytes();
    for (int change = 0; change <= round % 4; ++change) {
      std::size_t at = 0;
      while (bytes[at = random() % bytes.size()] == 0) continue;  // Most zeros are unused room.
      bytes[at] = static_cast<char>(round % 2 == 0 ? random() : bytes[at] + 1);
    }
    refused += is_refused(resealed(bytes), "round " + std::to_string(round)) ? 1 : 0;
  }
  BOOST_CHECK(refused > 0 && refused < 600);
}

BOOST_AUTO_TEST_CASE(changed_rows_under_a_right_seal_do_no_harm) {
  const std::vector<std::pair<const char*, const char*>> columns{
      {"tensors", "id"},    {"tensors", "dtype"},   {"tensors", "elements"}, {"tensors", "weight"},
      {"steps", "network"}, {"steps", "problem"},   {"steps", "inputs"},     {"steps", "constants"},
      {"steps", "outputs"}, {"ports", "is_output"}, {"ports", "shape"},      {"ports", "tensor"},
      {"ports", "name"},    {"nodes", "step"}};
  // {0} is the column, {1} its table, and {2} a small number.
  const std::vector<const char*> values{"{2}",
                                        "-{2}",
                                        "{0} + 1",
                                        "2147483647",
                                        "9223372036854775807",
                                        "''",
                                        "x'00ff'",
                                        "'[]'",
                                        "'[{2}]'",
                                        "'[-1,{2}]'",
                                        "'[4294967296,4294967296]'",
                                        "'u8'",
                                        "replace({0}, '{2}', '1')",
                                        "replace({0}, '1', '{2}')",
                                        "{0} || ' layout=nhwc'",
                                        "{0} || ' dtype=f16'",
                                        "(SELECT {0} FROM {1} LIMIT 1 OFFSET {2})"};
  std::mt19937 random(3);
  int refused = 0;
  for (int round = 0; round < 600; ++round) {
    const auto [table, column] = columns[random() % columns.size()];
    const char* value = values[random() % values.size()];
    const std::string row =
        fmt::format("network = 0 AND id = {}", random() % (*table == 't' ? 12 : 4));
    const std::string sql =
        round % 10 == 0
            ? fmt::format("DELETE FROM {} WHERE {}", table, row)
            : fmt::format("UPDATE OR IGNORE {} SET {} = {} WHERE {}", table, column,
                          fmt::format(fmt::runtime(value), column, table, random() % 10), row);
    refused += is_refused(edited(sql), sql) ? 1 : 0;
  }
  BOOST_CHECK(refused > 0 && refused < 600);
}

BOOST_AUTO_TEST_CASE(each_fault_is_named) {
  const std::vector<std::pair<const char*, const char*>> faults{
      {"UPDATE package SET format = 2; CREATE TABLE plans (id)", "package format 2, newer"},
      {"DELETE FROM seal", "checksum is wrong"},
      {"DROP TABLE package", "is a database, not a package"},
      {"DROP TABLE ports", "no such table"},
      {"DROP TABLE notes; CREATE VIEW notes AS WITH RECURSIVE n(text) AS"
       " (SELECT 1 UNION ALL SELECT text FROM n) SELECT * FROM n",
       "'notes' is no table of a package"},
      {"DELETE FROM networks", "no network"},
      {"DELETE FROM weights", "damaged"},
      {"UPDATE weights SET bytes = zeroblob(length(bytes))", "a weight's checksum is wrong"},
      {"UPDATE weights SET bytes = x'00'", "bytes has 1"},
      {"UPDATE tensors SET elements = 1e9 WHERE weight IS NOT NULL", "can't have 1000000000"},
      {"UPDATE steps SET problem = 'blur input=1'", "unknown operator 'blur'"},
      {"UPDATE steps SET inputs = '[1000]'", "damaged"},
      {"UPDATE steps SET inputs = outputs", "damaged"},
      {"UPDATE ports SET shape = '[7]'", "damaged"}};
  for (const auto& [sql, words] : faults) {
    BOOST_TEST_CONTEXT(sql)
    internal::expect_error(try_package(edited(sql)), Code::bad_input, words);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone
