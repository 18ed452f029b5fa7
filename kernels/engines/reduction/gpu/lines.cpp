#include "kernels/engines/reduction/gpu/lines.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/backends/gpu/plan.hpp"
#include "kernels/geometry/reduction.hpp"

namespace hone::internal::gpu {
namespace {

// Of one invocation's loop. A longer sum drifts, and GLSL may optimise compensation away.
constexpr Index kMostLineSteps = 512;

constexpr Index kStateBytes = 16;
constexpr Index kMostStateBytes = Index{32} << 20;

Index power_below(Index value) { return std::bit_floor<std::size_t>(std::max<Index>(value, 1)); }
Index words_of(const Reduction& r) { return r.kind == Reduction::Kind::normalise ? 4 : 2; }

bool lies_along_rows(const Reduction& r) {
  return !r.view.dimensions.empty() && r.view.dimensions.back().is_reduced;
}

// Some places of some lines, which are both consecutive. It counts in units of a vector.
struct Portion : Reduction::View {
  Index origin = 0;
  Index first_line = 0;
  Index first_place = 0;

  Index reach(bool is_reduced) const { return offset(is_reduced, count(is_reduced) - 1); }
  Index span() const { return reach(false) + reach(true) + 1; }

  std::array<Portion, 2> halves(bool is_reduced) const {
    std::size_t i = 0;
    while (dimensions[i].is_reduced != is_reduced || dimensions[i].size == 1) ++i;
    Portion low = *this;
    Portion high = *this;
    low.dimensions[i].size /= 2;
    high.dimensions[i].size -= low.dimensions[i].size;
    high.origin += low.dimensions[i].size * dimensions[i].stride;
    (is_reduced ? high.first_place : high.first_line) += low.count(is_reduced);
    return {low, high};
  }

  // As a program's `List` of three.
  std::vector<Index> list(bool is_reduced, Index Reduction::Dimension::* field) const {
    std::vector<Index> values;
    for (const Reduction::Dimension& each : dimensions) {
      if (each.is_reduced == is_reduced) values.push_back(each.*field);
    }
    values.resize(3, 1);
    return values;
  }
};

class LinePlanner {
 public:
  LinePlanner(const Problem& problem, const Config& config, const Limits& limits)
      : r_(Reduction::of(problem)),
        input_(Region::input(problem)),
        output_(Region::output(problem)),
        group_(config.number("group")),
        slices_(config.number("slices")),
        parts_(config.number("parts")),
        width_(config.number("vector")),
        lanes_(lies_along_rows(r_) ? 1 : width_),
        window_(limits.usable_window()),
        fits_(window_ / width_ /
              std::max({input_.element, output_.element,
                        Index{r_.has_weights() && r_.channels == 0 ? 8 : 1}})) {
    if (r_.has_weights()) {
      const auto pack = [problem](const HostConstants& given, std::span<float> packed) {
        for (const int which : {0, 1}) {
          const std::vector<float> values =
              in_line_order(problem, {given[which].begin(), given[which].end()});
          for (std::size_t i = 0; i < values.size(); ++i) packed[2 * i + which] = values[i];
        }
      };
      const Index count = 2 * problem.constants()[0].elements();
      weights_ = plan_.add_constant(count, DataType::f32, pack).widened(2);
    }
    Portion whole{r_.view};
    for (Reduction::Dimension& each : whole.dimensions) {
      (each.stride == 1 ? each.size : each.stride) /= width_;
    }
    add_lines(whole);
  }

  Plan plan() && { return std::move(plan_); }

 private:
  enum class Ending { states, results, map };

  Index chunk_of(const Portion& portion) const {
    return std::min(divide_up(portion.length(), parts_), slices_ * kMostLineSteps);
  }
  Index parts_of(const Portion& portion) const {
    return divide_up(portion.length(), chunk_of(portion));
  }

  void cut_places(const Portion& portion, std::vector<Portion>& pieces) const {
    if (portion.span() <= fits_) return pieces.push_back(portion);
    for (const Portion& half : portion.halves(true)) cut_places(half, pieces);
  }

  // Lines are halved until a few pieces of them fit a storage block, and their states do.
  void add_lines(const Portion& lines) {
    const auto outermost = std::ranges::find_if(
        lines.dimensions, [](const Reduction::Dimension& each) { return each.size > 1; });
    std::vector<Portion> pieces;
    if (lines.span() <= fits_ || (outermost->is_reduced && lines.reach(false) < fits_ / 2)) {
      cut_places(lines, pieces);
    }
    Index parts = 0;
    for (const Portion& piece : pieces) parts += parts_of(piece);
    const Index bytes = parts * lines.lines() * lanes_ * kStateBytes;
    if (parts == 1) return add(lines, slices_, chunk_of(lines), {}, last_ending());
    if (parts > 1 && (bytes <= std::min(window_, kMostStateBytes) || lines.lines() == 1)) {
      const Index used = std::exchange(plan_.workspace_bytes, 0);
      add_parts(lines, pieces, parts);
      plan_.workspace_bytes = std::max(plan_.workspace_bytes, used);
      return;
    }
    for (const Portion& half : lines.halves(false)) add_lines(half);
  }

  Ending last_ending() const { return r_.maps() ? Ending::map : Ending::results; }

  void add_parts(const Portion& lines, const std::vector<Portion>& pieces, Index parts) {
    const Index row = lines.lines() * lanes_;
    Region states = plan_.add_workspace(parts * row, kStateBytes);
    Index done = 0;
    for (const Portion& piece : pieces) {
      const Region own = states.part(done * row, parts_of(piece) * row);
      add(piece, slices_, chunk_of(piece), {}, Ending::states, own);
      done += parts_of(piece);
    }
    // Every part that maps merges all the states, so they must be few by then.
    while (r_.kind != Reduction::Kind::cumsum && (!r_.maps() || parts > 8 * slices_)) {
      Portion merging = lines;
      merging.dimensions = {{parts, lines.lines(), true}, {lines.lines(), 1, false}};
      const Index slices = std::min(power_below(parts / 2), group_);
      const Index chunk = std::min(parts, slices * kMostLineSteps);
      if (chunk == parts && !r_.maps()) return add(merging, slices, chunk, states, Ending::results);
      parts = divide_up(parts, chunk);
      const Region fewer = plan_.add_workspace(parts * row, kStateBytes);
      add(merging, slices, chunk, std::exchange(states, fewer), Ending::states, fewer);
    }
    done = 0;
    for (const Portion& piece : pieces) {
      add(piece, slices_, chunk_of(piece), states, Ending::map);
      plan_.launches.back().define("STATES", parts).pass("FIRST_PART", done);
      done += parts_of(piece);
    }
  }

  void add(const Portion& portion, Index slices, Index chunk, const Region& states, Ending ending,
           const Region& left = {}) {
    using Dimension = Reduction::Dimension;
    constexpr std::array kKinds{"SUM",    "MEAN",    "PRODUCT",     "MAX",    "MIN",       "ARGMAX",
                                "ARGMIN", "SOFTMAX", "LOG_SOFTMAX", "CUMSUM", "NORMALISE", "RMS"};
    const bool averages = r_.kind == Reduction::Kind::mean || r_.kind == Reduction::Kind::rms;
    const bool has_states = states.place != Region::Place::none;
    const Index teams = portion.lines() * divide_up(portion.length(), chunk);
    Launch& launch = plan_
                         .add({"kernels/engines/reduction/gpu/lines.cl",
                               divide_up(teams * slices, group_), group_})
                         .define(fmt::format("KIND_{}", kKinds[static_cast<int>(r_.kind)]), 1)
                         .define("IS_FLOAT", is_float(r_.dtype))
                         .define("IS_I8", r_.dtype == DataType::i8)
                         .define("IS_BOOLEAN", r_.dtype == DataType::boolean && !r_.gives_places())
                         .define("SEEKS_LEAST", r_.seeks_least())
                         .define("TAKES_LAST", r_.takes_last)
                         .define("EPSILON_BITS", std::bit_cast<std::int32_t>(r_.epsilon))
                         .define("DIVISOR", averages ? r_.view.length() : 1)
                         .define("LEAVES_STATES", ending == Ending::states)
                         .define("MAPS", ending == Ending::map)
                         .define("ALONG_ROWS", lies_along_rows(r_))
                         .define("WIDTH", width_)
                         .define("LANES", lanes_)
                         .define("WORDS", words_of(r_))
                         .define("SLICES", slices)
                         .define("FAN", std::min<Index>(slices, slices > 32 ? 8 : 4))
                         .define("LINES", portion.lines())
                         .define("LENGTH", portion.length())
                         .define("CHUNK", chunk)
                         .define("RANK", 3)
                         .list("KEPT_SIZES", portion.list(false, &Dimension::size))
                         .list("KEPT_STRIDES", portion.list(false, &Dimension::stride))
                         .list("REDUCED_SIZES", portion.list(true, &Dimension::size))
                         .list("REDUCED_STRIDES", portion.list(true, &Dimension::stride))
                         .pass("FIRST_PLACE", portion.first_place)
                         .share_words(slices > 1 ? words_of(r_) * lanes_ * group_ : 0);
    const auto units = [&](const Region& tensor) {
      return tensor.part(portion.origin * width_, portion.span() * width_);
    };
    if (has_states) launch.bind(Role::second, states);
    if (!has_states || ending == Ending::map) launch.bind(Role::source, units(input_), width_);
    if (ending == Ending::states) launch.bind(Role::target, left);
    if (ending == Ending::results) {
      launch.bind(Role::target, output_.part(portion.first_line * lanes_, portion.lines() * lanes_),
                  lanes_);
    }
    if (ending != Ending::map) return;
    launch.bind(Role::target, units(output_), width_);
    if (!r_.has_weights()) return;
    const Index places = width_ / lanes_;
    launch.define(r_.activation)
        .define("CHANNELS", r_.channels)
        .define("CHANNEL_STRIDE", r_.channel_stride)
        .pass("FIRST_UNIT", portion.origin)
        .bind(Role::constants, r_.channels > 0 ? weights_
                                               : weights_.part(portion.first_place * places,
                                                               portion.length() * places));
  }

  Reduction r_;
  Region input_;
  Region output_;
  Region weights_;  // Each beside its bias.
  Index group_;
  Index slices_;
  Index parts_;
  Index width_;
  Index lanes_;
  Index window_;
  Index fits_;  // The units that one launch may span.
  Plan plan_;
};

Space lines_space(const Problem& problem, const Limits& limits) {
  if (problem.attributes().declares("kernel") && !problem.attributes().is_default("kernel")) {
    return Space::none("needs a global pool");
  }
  const Reduction r = Reduction::of(problem);
  if (8 * r.channels > limits.usable_window()) {
    return Space::none(
        fmt::format("the weights are past the limit of {} bytes", limits.usable_window()));
  }
  const bool along_rows = lies_along_rows(r);
  const bool has_vectors =
      is_float(r.dtype) && !r.view.dimensions.empty() && r.view.dimensions.back().size % 4 == 0;
  const auto length_of = [=, length = r.view.length()](Index width) {
    return along_rows ? length / width : length;
  };

  // Enough invocations to fill the device, with a few units each. Parts cost a launch, so they are
  // for when the slices of one work group would loop for longer than that takes.
  const Index wanted = 1024 * limits.compute_units;
  const Index width = has_vectors && (along_rows || r.view.lines() >= wanted / 16) ? 4 : 1;
  const Index length = length_of(width);
  const Index lines = r.view.lines() / (along_rows ? 1 : width);
  const Index group = std::min<Index>(limits.group_size, 256);
  const Index coalescing = along_rows ? 1 : power_below(std::min<Index>(lines, 8));
  const Index slices =
      power_below(std::min({std::max({wanted / lines, Index{along_rows ? 32 : 1}, length / 128}),
                            length / 2, group / coalescing}));
  const Index steps = length / slices;
  const Index parts = steps > 32 ? std::min(wanted / (lines * slices), steps / 4) : 1;

  return Space{}
      .launch_axis("group", group_sizes(problem.input().elements(), limits),
                   std::max<Index>(slices * coalescing, lines * slices < wanted ? 64 : 128))
      .axis("slices", up_to(r.view.length() / 2, {1, 2, 4, 8, 16, 32, 64, 128, 256, 512}), slices)
      .launch_axis("parts", up_to(r.view.length() / 8, {1, 4, 16, 64, 256}), parts < 4 ? 1 : parts)
      .axis("vector", has_vectors ? std::vector<Value>{1, 4} : std::vector<Value>{1}, width)
      .require("a work group holds all the slices of a line",
               [](const Config& c) { return c.number("group") % c.number("slices") == 0; })
      .require(fmt::format("a work group may share {} bytes", limits.shared_bytes),
               [=, bytes = limits.shared_bytes, words = words_of(r)](const Config& c) {
                 const Index lanes = along_rows ? 1 : c.number("vector");
                 return 4 * words * lanes * c.number("group") <= bytes;
               })
      .require("a line is too short for so many parts, or has them already",
               [=](const Config& c) {
                 const Index each = length_of(c.number("vector")) / c.number("parts");
                 const Index sharers = c.number("slices");
                 return c.number("parts") == 1 ||
                        (each >= 2 * sharers && each < sharers * kMostLineSteps);
               })
      .require("a running sum this long needs more slices",
               [=, scans = r.kind == Reduction::Kind::cumsum](const Config& c) {
                 const Index chunk = c.number("slices") * kMostLineSteps;
                 return !scans || length_of(c.number("vector")) <= chunk * chunk;
               })
      .estimate([=, bytes = problem.bytes(),
                 elements = problem.input().elements()](const Config& c) {
        const Index sharers = c.number("slices") * c.number("parts");
        const Index loads = divide_up(length_of(c.number("vector")), sharers);
        const double sweeps = r.maps() ? 2 : 1;
        return seconds_of({.launches = c.number("parts") > 1 || loads > kMostLineSteps ? 2.0 : 1.0,
                           .bytes = 1.0 * bytes,
                           .instructions = 8 * sweeps * elements,
                           .chain = sweeps * std::min(loads, kMostLineSteps) / 4},
                          limits);
      });
}

}  // namespace

Algorithm reduction_algorithm() {
  return planned(lines_space,
                 [](const Problem& problem, const Config& config, const Limits& limits) {
                   return LinePlanner(problem, config, limits).plan();
                 });
}

}  // namespace hone::internal::gpu
