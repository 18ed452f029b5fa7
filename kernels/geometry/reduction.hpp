// What reduce, softmax, the normalisations, cumsum and a global pool have in common: each dimension
// of the input is kept or reduced. A *line* is the elements that share their kept coordinates. An
// operator either folds each line into one output, or maps it to a line of the output.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/core/variant.hpp"

namespace hone::internal {

struct Reduction {
  enum class Kind {
    sum,
    mean,
    product,
    max,
    min,
    argmax,
    argmin,
    softmax,  // From here on, lines are mapped.
    log_softmax,
    cumsum,
    normalise,
    rms,
  };

  struct Dimension {
    Index size = 1;
    Index stride = 1;
    bool is_reduced = false;
  };

  // Outermost first. Kept and reduced ones take turns, and none starts with a size of 1.
  struct View {
    std::vector<Dimension> dimensions;

    // Of the reduced dimensions, or of the kept ones. An index is row-major over them.
    Index count(bool is_reduced) const;
    Index offset(bool is_reduced, Index index) const;

    Index lines() const { return count(false); }
    Index length() const { return count(true); }
  };

  Kind kind = Kind::sum;
  View view;
  DataType dtype = DataType::f32;
  bool takes_last = false;  // Of equal extremes.
  float epsilon = 0;
  Activation activation;

  // Where an element's weight is that of its channel, offset / channel_stride % channels. Otherwise
  // these are zero, and it is that of its place in its line.
  Index channels = 0;
  Index channel_stride = 0;

  static Reduction of(const Problem& problem, Layout layout);
  static Reduction of(const Problem& problem) { return of(problem, problem.layout()); }

  bool maps() const { return kind >= Kind::softmax; }
  bool has_weights() const { return kind >= Kind::normalise; }
  bool gives_places() const { return kind == Kind::argmax || kind == Kind::argmin; }
  bool seeks_least() const { return kind == Kind::min || kind == Kind::argmin; }
  bool seeks_extreme() const { return kind >= Kind::max && kind <= Kind::argmin; }
};

// The weights or the bias of a normalisation, from row-major to the order of Reduction::of.
std::vector<float> in_line_order(const Problem& problem, const std::vector<float>& constant);

// For shape rules. Respells `axes` as rising numbers from zero, and gives them.
Result<Shape> resolve_axes(Attributes& attributes, Index rank);
Status require_flag(const Attributes& attributes, std::string_view name);
Result<Signature> normalisation_signature(const Attributes& attributes, Storage storage,
                                          const Shape& weights);

// The reference of an operator that maps lines, from what it does to one line, in place. Its first
// call computes every output, so it serves one set of operands.
Arithmetic mapping_reference(const Problem& problem, std::function<void(std::span<double>)> map);
Arithmetic normalisation_reference(const Problem& problem);

}  // namespace hone::internal
