#include "kernels/engines/pointwise/gpu/byte_epilogue.hpp"

namespace hone::internal::gpu {
namespace {

constexpr Index kTableAt = 3;

bool has_flag(const Problem& problem, std::string_view name) {
  return problem.op().name == name ||
         (problem.attributes().declares(name) && !problem.attributes().is_default(name));
}

Index epilogue_vectors(const Problem& problem) {
  return kTableAt + (has_flag(problem, "table") ? kTableEntries : 0);
}

void pack_epilogue(const Quantisation& q, std::span<std::byte> packed) {
  const ByteSum sum = q.sum.value_or(ByteSum{});
  for (Index vector = 0; const Rounding& rounding : {q.rounding, sum.rounding}) {
    put_word(packed, vector, 0, rounding.low);
    put_word(packed, vector, 1, rounding.high);
    put_word(packed, vector++, 2, static_cast<float>(rounding.zero_point));
  }
  put_word(packed, 1, 3, q.zero_point.value_or(0));
  put_word(packed, 2, 0, sum.factors[0]);
  put_word(packed, 2, 1, sum.factors[1]);
  put_word(packed, 2, 2, sum.offset);
  for (Index i = 0; i < std::ssize(q.table); ++i)
    put_word(packed, kTableAt + i, 0, int{q.table[i]});
}

}  // namespace

Region add_quantised_constants(Plan& plan, const Problem& problem, Index vectors,
                               QuantisedPacker pack) {
  const Index own = epilogue_vectors(problem);
  return plan.add_bits(own + vectors, [=, pack = std::move(pack)](const HostConstants& given,
                                                                  std::span<std::byte> packed) {
    const Quantisation q = Quantisation::of(
        problem, [&](std::size_t i) { return std::vector(given[i].begin(), given[i].end()); });
    pack_epilogue(q, packed);
    if (vectors > 0) pack(given, q, packed.subspan(own * kVectorBytes));
  });
}

void bind_quantised(Launch& launch, const Problem& problem, const Region& constants,
                    const Region& output, Index width) {
  const DataType to = problem.output().dtype;
  launch.define("OWN_CONSTANTS", epilogue_vectors(problem))
      .define("SOURCE_FLIP", flip_to_unsigned(problem.dtype()))
      .define("RESIDUAL_FLIP", flip_to_unsigned(problem.inputs().back().dtype))
      .define("TARGET_FLIP", flip_to_unsigned(to))
      .define("IS_DYNAMIC", has_flag(problem, "dynamic"))
      .define("HAS_TABLE", has_flag(problem, "table"))
      .define("HAS_SUM", has_flag(problem, "add"))
      .define("GIVES_SUMS", to == DataType::i32)
      .bind(Role::constants, constants)
      .bind(Role::target, output, width);
  if (to == DataType::f32) launch.define(problem.activation());
  if (has_flag(problem, "add")) launch.bind(Role::second, output.residual(), width);
  if (has_flag(problem, "dynamic")) launch.bind(Role::second, Region::input(problem, 1));
}

}  // namespace hone::internal::gpu
