#include "suite/files/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kMaxNpyBytes = 4 * kMaxElements + (1 << 20);

struct NumpyType {
  std::string_view code;
  std::string_view name;
};

// In the order of DataType, then those that hone can only name.
constexpr std::array<NumpyType, 8> kTypes{{{"f4", "float32"},
                                           {"f2", "float16"},
                                           {"u1", "uint8"},
                                           {"i1", "int8"},
                                           {"i4", "int32"},
                                           {"i8", "int64"},
                                           {"b1", "bool"},
                                           {"f8", "float64"}}};

// In the header's dictionary, the text between `key`'s colon and the `closer` after its first byte.
std::string_view value_of(std::string_view dictionary, std::string_view key, char closer) {
  const std::size_t at = dictionary.find(fmt::format("'{}':", key));
  if (at == std::string_view::npos) return {};
  const std::string_view rest = dictionary.substr(at + key.size() + 3);
  const std::size_t end = rest.find(closer, 1);
  return end == std::string_view::npos ? "" : rest.substr(0, end + 1);
}

Result<NpyFile> parse_header(std::string dictionary) {
  std::erase(dictionary, ' ');
  std::ranges::replace(dictionary, '"', '\'');
  std::string_view type = value_of(dictionary, "descr", '\'');
  const std::string_view order = value_of(dictionary, "fortran_order", 'e');
  const std::string_view shape = value_of(dictionary, "shape", ')');
  if (type.starts_with('[')) return bad_input("it holds records; save one plain array");
  const Status damaged = bad_input("its header {} is damaged", quote(dictionary));
  if (!type.starts_with('\'') || !shape.starts_with('(') || (order != "True" && order != "False")) {
    return damaged;
  }
  type = type.substr(1, type.size() - 2);
  NpyFile header{.is_big_endian = type.starts_with('>'), .is_fortran = order == "True"};
  header.type = type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
  for (std::string_view size : split(shape.substr(1, shape.size() - 2), ',')) {
    if (size.empty()) continue;
    if (size.ends_with('L')) size.remove_suffix(1);  // From Python 2.
    const std::optional<Index> number = parse_integer(size);
    if (!number || *number < 0) return damaged;
    header.shape.push_back(*number);
  }
  return header;
}

// Takes the header off the front of `file`.
Result<NpyFile> take_header(std::string_view& file) {
  if (file.starts_with("PK")) return bad_input("it is an .npz archive; save it with numpy.save");
  if (!file.starts_with(kMagic))
    return bad_input("it is not an .npy file; save it with numpy.save");
  const Status cut = bad_input("it is cut short, within its header");
  if (file.size() < 12) return cut;
  const int version = static_cast<unsigned char>(file[6]);
  if (version < 1 || version > 3) return bad_input("its format {} is not 1, 2 or 3", version);
  const std::size_t start = version == 1 ? 10 : 12;
  std::size_t length = 0;
  std::memcpy(&length, &file[8], start - 8);
  if (length > file.size() - start) return cut;
  const std::string dictionary(file.substr(start, length));
  file.remove_prefix(start + length);
  return parse_header(dictionary);
}

Status check_type(const std::string& code, DataType dtype, const std::string& taker) {
  const NumpyType& wanted = kTypes[static_cast<int>(dtype)];
  if (code == wanted.code) return {};
  const auto* known = std::ranges::find(kTypes, code, &NumpyType::code);
  const auto found = static_cast<DataType>(known - kTypes.begin());
  return bad_input("it holds {}, but {} takes {}; save it with .astype('{}'){}",
                   known == kTypes.end() ? quote(code) : std::string(known->name),
                   taker.empty() ? "the problem" : taker, wanted.name, wanted.name,
                   taker.empty() && found <= DataType::boolean
                       ? fmt::format(", or add dtype={}", to_string(found))
                       : "");
}

Bytes from_fortran(const Bytes& stored, const Shape& shape, Index size) {
  Bytes logical(stored.size());
  const Shape strides = strides_of(shape);
  for (Index from = 0; from < std::ssize(stored) / size; ++from) {
    Index to = 0;
    for (Index axis = 0, rest = from; axis < std::ssize(shape); rest /= shape[axis++]) {
      to += rest % shape[axis] * strides[axis];
    }
    std::memcpy(&logical[to * size], &stored[from * size], size);
  }
  return logical;
}

}  // namespace

Result<NpyFile> NpyFile::read(const std::string& path) {
  HONE_ASSIGN(std::string bytes, read_file(path, kMaxNpyBytes, "a tensor"));
  std::string_view rest = bytes;
  Result<NpyFile> file = take_header(rest);
  if (!file) return file.status().at(path);
  file->path = path;
  file->data = std::move(bytes.erase(0, bytes.size() - rest.size()));
  return file;
}

Result<Bytes> NpyFile::elements(DataType dtype, const std::string& taker) const {
  HONE_TRY(check_type(type, dtype, taker).at(path));
  const Index size = element_bytes(dtype);
  const Index promised = std::min(element_count(shape), kMaxNpyBytes) * size;
  if (std::ssize(data) != promised) {
    return bad_input("{}: it has {} bytes of data, but its header promises {}", path, data.size(),
                     promised);
  }
  const std::span<const std::byte> stored = std::as_bytes(std::span(data));
  Bytes bytes(stored.begin(), stored.end());
  if (is_big_endian) {
    for (auto at = bytes.begin(); at != bytes.end(); at += size) std::reverse(at, at + size);
  }
  if (is_fortran) return from_fortran(bytes, shape, size);
  return bytes;
}

Result<Bytes> read_npy(const std::string& path, const Shape& shape, DataType dtype) {
  HONE_ASSIGN(const NpyFile file, NpyFile::read(path));
  HONE_TRY(check_type(file.type, dtype, "").at(path));
  if (file.shape == shape) return file.elements(dtype);
  return bad_input("{}: its shape is {}, but this operand is {}{}", path,
                   file.shape.empty() ? "a scalar" : to_string(file.shape), to_string(shape),
                   shape.size() == 4 ? ", in logical order whatever the layout" : "");
}

std::string npy_bytes(const Shape& shape, DataType dtype, std::span<const std::byte> elements) {
  std::string sizes;
  for (const Index size : shape) sizes += fmt::format("{}, ", size);
  if (!shape.empty()) sizes.pop_back();
  if (shape.size() > 1) sizes.pop_back();
  std::string dictionary = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
      element_bytes(dtype) == 1 ? '|' : '<', kTypes[static_cast<int>(dtype)].code, sizes);
  dictionary.resize(round_up(std::ssize(dictionary) + 11, 64) - 11, ' ');
  dictionary += '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(dictionary.size()), static_cast<char>(dictionary.size() >> 8)};
  file += dictionary;
  file.append(reinterpret_cast<const char*>(elements.data()), elements.size());
  return file;
}

Status write_npy(const std::string& path, const Shape& shape, DataType dtype,
                 std::span<const std::byte> elements) {
  return write_output(path, npy_bytes(shape, dtype, elements));
}

}  // namespace hone::internal
