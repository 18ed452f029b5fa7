// Finds the stored problems of one operator that are most like another. The distance is a weighted
// sum over the attributes, of how many doublings apart their numbers are and whether their words
// differ. One unit is about one doubling of a channel count.
//
// So a key is a point, with a coordinate for each word and for the logarithm of each number. Keys
// of one setup with equally many numbers share a k-d tree.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>

#include "kernels/core/problem.hpp"
#include "results/choices.hpp"

namespace hone::internal {

class ProblemIndex {
 public:
  // It keeps only the rows' places.
  ProblemIndex(const Operator& op, std::span<const Choices::Row> rows);

  // As Choices::nearest().
  std::vector<Choices::Match> nearest(std::string_view key,
                                      std::span<const std::optional<double>> setup_distances,
                                      std::size_t count) const;

 private:
  struct Term {
    Attribute attribute;
    double weight;
    bool is_word;
    std::unordered_map<std::string, int> words;  // The coordinate of each.
  };

  struct Point {
    std::vector<std::uint8_t> counts;  // Of each term's coordinates.
    std::vector<float> coordinates;
  };

  // A node's halves are the next node and `second`. A leaf has none.
  struct Node {
    std::size_t begin;
    std::size_t end;
    std::size_t second = 0;
  };

  struct Tree {
    std::size_t width = 0;           // Coordinates of a point.
    std::vector<std::size_t> rows;   // For each point.
    std::vector<float> coordinates;  // Likewise.
    std::vector<std::size_t> order;  // Of the points, in which each node is a range.
    std::vector<Node> nodes;
    std::vector<float> bounds;  // Each node's least coordinates, and then its greatest.

    void add_node(std::size_t begin, std::size_t end, std::span<const double> weights);
  };

  class Query;

  // False for another operator, or for a later hone's attributes.
  template <typename WordCoordinate>
  bool parse(std::string_view key, Point& point, WordCoordinate coordinate_of) const;

  std::string operator_;
  std::vector<Term> terms_;
  std::map<std::vector<std::uint8_t>, std::map<std::size_t, Tree>> trees_;  // By counts and setup.
};

}  // namespace hone::internal
