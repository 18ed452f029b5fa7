#include "results/problem_index.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>
#include <queue>

namespace hone::internal {
namespace {

constexpr std::size_t kLeafPoints = 32;
constexpr std::size_t kMostNumbers = 4 * kMaxRank;  // Of one attribute. The rest are ignored.

// What one doubling of a number, or another word, costs. Attributes that decide which algorithm
// wins weigh more than sizes, and those that hardly touch the inner loop weigh less.
double weight_of(std::string_view attribute) {
  constexpr std::array<std::pair<std::string_view, double>, 14> kWeights{{
      {"act", 0.05},
      {"slope", 0},
      {"pad", 0.1},
      {"output_pad", 0.1},
      {"kernel", 3},
      {"stride", 4},
      {"dilation", 0.5},
      {"groups", 1.5},
      {"axis", 6},
      {"axes", 6},
      {"order", 6},
      {"mode", 6},
      {"layout", 8},
      {"dtype", 2},
  }};
  for (const auto& [name, weight] : kWeights) {
    if (name == attribute) return weight;
  }
  return 1;
}

// Takes " name=value" from the front of `settings` if it is there, and gives the value or the
// default.
std::string_view take_value(std::string_view& settings, const Attribute& attribute) {
  const std::size_t start = attribute.name.size() + 2;
  if (settings.size() < start || settings[start - 1] != '=' ||
      !settings.substr(1).starts_with(attribute.name)) {
    return attribute.fallback;
  }
  const std::string_view value = settings.substr(start, settings.find(' ', start) - start);
  settings.remove_prefix(start + value.size());
  return value;
}

// Appends the logarithms of the numbers in "1x64x56x56+1x32x56x56".
void add_logarithms(std::string_view text, std::vector<float>& logarithms) {
  const char* end = text.data() + text.size();
  const std::size_t most = logarithms.size() + kMostNumbers;
  for (const char* at = text.data(); at < end && logarithms.size() < most;) {
    Index number = 0;
    const char* stop = std::from_chars(at, end, number).ptr;
    logarithms.push_back(std::log2(std::max(static_cast<float>(number), 0.5F)));
    at = stop < end ? stop + 1 : end;
  }
}

}  // namespace

// The search for one key's nearest, through any number of trees.
class ProblemIndex::Query {
 public:
  explicit Query(std::size_t count) : count_(count) {}

  // For the trees whose points have these `counts`.
  void aim(std::span<const Term> terms, const Point& point, std::span<const std::uint8_t> counts) {
    parts_.clear();
    penalty_ = 0;
    std::size_t own_start = 0;
    std::size_t start = 0;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const Term& term = terms[i];
      const std::size_t own = point.counts[i];
      const std::size_t most = std::max<std::size_t>(own, counts[i]);
      // In a pair or a padding, one number may stand for several sides. A shape of rank 4 counts as
      // two sizes: its channels and its pixels.
      const bool is_sides = term.attribute.kind == Attribute::Kind::pair ||
                            term.attribute.kind == Attribute::Kind::padding;
      const double sizes = is_sides || most == 1 ? 1 : 2;
      const bool has_both = own > 0 && counts[i] > 0;
      if (own != counts[i]) penalty_ += term.weight * (!has_both ? 1 : (is_sides ? 0 : 2));
      for (std::size_t j = 0; has_both && j < most; ++j) {
        parts_.push_back({start + j % counts[i], point.coordinates[own_start + j % own],
                          term.is_word ? 1 : std::numeric_limits<float>::max(),
                          term.weight * sizes / static_cast<double>(most)});
      }
      own_start += own;
      start += counts[i];
    }
  }

  void search(const Tree& tree, double setup_distance) {
    tree_ = &tree;
    base_ = penalty_ + setup_distance;
    visit(0, distance_to_node(0));
  }

  std::vector<Choices::Match> matches() {
    std::vector<Choices::Match> rising(found_.size());
    for (; !found_.empty(); found_.pop()) rising[found_.size() - 1] = found_.top();
    return rising;
  }

 private:
  struct Part {
    std::size_t axis;
    float coordinate;
    float most;  // Two words are one apart, whatever their coordinates.
    double weight;
  };

  double distance_to_box(const float* least, const float* greatest) const {
    double sum = base_;
    for (const auto& [axis, coordinate, most, weight] : parts_) {
      const float gap = std::max(least[axis] - coordinate, coordinate - greatest[axis]);
      sum += weight * std::clamp(gap, 0.0F, most);
    }
    return sum;
  }

  double distance_to_node(std::size_t node) const {
    const float* least = &tree_->bounds[2 * node * tree_->width];
    return distance_to_box(least, least + tree_->width);
  }

  void visit(std::size_t place, double least_distance) {
    if (found_.size() == count_ && least_distance > found_.top().distance) return;
    const Node& node = tree_->nodes[place];
    if (node.second != 0) {
      std::pair near(distance_to_node(place + 1), place + 1);
      std::pair far(distance_to_node(node.second), node.second);
      if (far < near) std::swap(near, far);
      visit(near.second, near.first);
      visit(far.second, far.first);
      return;
    }
    for (std::size_t i = node.begin; i < node.end; ++i) {
      const float* point = &tree_->coordinates[tree_->order[i] * tree_->width];
      const Choices::Match match{distance_to_box(point, point), tree_->rows[tree_->order[i]]};
      if (found_.size() == count_ && match > found_.top()) continue;
      found_.push(match);
      if (found_.size() > count_) found_.pop();
    }
  }

  std::size_t count_;
  std::vector<Part> parts_;
  double penalty_ = 0;  // For lists of other lengths.
  const Tree* tree_ = nullptr;
  double base_ = 0;
  std::priority_queue<Choices::Match> found_;  // The farthest on top.
};

template <typename WordCoordinate>
bool ProblemIndex::parse(std::string_view key, Point& point, WordCoordinate coordinate_of) const {
  if (key.substr(0, key.find(' ')) != operator_) return false;
  key.remove_prefix(operator_.size());
  point.counts.clear();
  point.coordinates.clear();
  // A key's settings are in the order of the terms, less those at their defaults.
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const std::string_view value = take_value(key, terms_[i].attribute);
    const std::size_t before = point.coordinates.size();
    if (terms_[i].is_word) {
      point.coordinates.push_back(static_cast<float>(coordinate_of(i, std::string(value))));
    } else {
      add_logarithms(value, point.coordinates);
    }
    point.counts.push_back(point.coordinates.size() - before);
  }
  return key.empty();
}

// Halves the points along the axis on which they lie farthest apart.
void ProblemIndex::Tree::add_node(std::size_t begin, std::size_t end,
                                  std::span<const double> weights) {
  const std::size_t place = nodes.size();
  nodes.push_back({begin, end});
  bounds.insert(bounds.end(), width, std::numeric_limits<float>::max());
  bounds.insert(bounds.end(), width, std::numeric_limits<float>::lowest());
  float* least = &bounds[2 * place * width];
  float* greatest = least + width;
  for (std::size_t i = begin; i < end; ++i) {
    const float* point = &coordinates[order[i] * width];
    for (std::size_t axis = 0; axis < width; ++axis) {
      least[axis] = std::min(least[axis], point[axis]);
      greatest[axis] = std::max(greatest[axis], point[axis]);
    }
  }
  if (end - begin <= kLeafPoints) return;
  const auto spread = [&](std::size_t axis) {
    return weights[axis] * (greatest[axis] - least[axis]);
  };
  std::size_t widest = 0;
  for (std::size_t axis = 1; axis < width; ++axis) {
    if (spread(axis) > spread(widest)) widest = axis;
  }
  const std::size_t middle = std::midpoint(begin, end);
  std::ranges::nth_element(&order[begin], &order[middle], order.data() + end, {},
                           [&](std::size_t point) { return coordinates[point * width + widest]; });
  add_node(begin, middle, weights);
  nodes[place].second = nodes.size();
  add_node(middle, end, weights);
}

ProblemIndex::ProblemIndex(const Operator& op, std::span<const Choices::Row> rows)
    : operator_(op.name) {
  std::vector<Attribute> attributes = op.attributes;
  for (const char* name : {"layout", "dtype"}) attributes.push_back({name, Attribute::Kind::word});
  for (const Attribute& each : attributes) {
    const bool names_axes = each.name == "axis" || each.name == "axes" || each.name == "order";
    terms_.push_back(
        {each, weight_of(each.name), each.kind >= Attribute::Kind::word || names_axes});
  }
  const auto number_word = [&](std::size_t term, std::string word) {
    auto& words = terms_[term].words;
    return words.try_emplace(std::move(word), words.size()).first->second;
  };
  Point point;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!parse(rows[row].choice.problem, point, number_word)) continue;
    Tree& tree = trees_[point.counts][rows[row].setup];
    tree.order.push_back(tree.rows.size());
    tree.rows.push_back(row);
    tree.coordinates.insert(tree.coordinates.end(), point.coordinates.begin(),
                            point.coordinates.end());
  }
  for (auto& [counts, trees] : trees_) {
    std::vector<double> weights;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      // However many words there are, they are only one apart.
      const std::size_t span = terms_[i].is_word ? terms_[i].words.size() - 1 : counts[i] / 2;
      weights.insert(weights.end(), counts[i], terms_[i].weight / std::max<double>(span, 1));
    }
    for (auto& [setup, tree] : trees) {
      tree.width = weights.size();
      tree.add_node(0, tree.rows.size(), weights);
    }
  }
}

std::vector<Choices::Match> ProblemIndex::nearest(
    std::string_view key, std::span<const std::optional<double>> setup_distances,
    std::size_t count) const {
  const auto find_word = [&](std::size_t term, const std::string& word) {
    const auto found = terms_[term].words.find(word);
    return found != terms_[term].words.end() ? found->second : -1;
  };
  Point point;
  if (count == 0 || !parse(key, point, find_word)) return {};
  Query query(count);
  for (const auto& [counts, trees] : trees_) {
    query.aim(terms_, point, counts);
    for (const auto& [setup, tree] : trees) {
      if (setup_distances[setup]) query.search(tree, *setup_distances[setup]);
    }
  }
  return query.matches();
}

}  // namespace hone::internal
