// In NHWC, some channels of a tensor are a tensor too, whose pixels lie further apart. So the steps
// before a concat of channels write straight into it, and those after a slice of channels read it
// where it lies. The concat or the slice stays in the graph, and placement finds it nothing to do.
#include <algorithm>
#include <array>
#include <map>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

using Pitches = std::map<TensorId, Index>;

bool is_in_nhwc(const Step& step, std::string_view op) {
  return is_step_of(step, op) && step.problem.layout() == Layout::nhwc;
}

bool slices_channels(const Step& step) {
  if (!is_in_nhwc(step, "slice") || !step.problem.attributes().is_default("step")) return false;
  Shape shape = step.problem.output().shape;
  shape[1] = step.problem.input().shape[1];
  return shape == step.problem.input().shape;
}

bool joins_channels(const Step& step) {
  return is_in_nhwc(step, "concat") && step.inputs.size() > 1 &&
         step.problem.attributes().integer("axis") == 1 &&
         step.problem.attributes().is_default("align");
}

class Viewing {
 public:
  Viewing(Graph graph, const Fuses& fuses)
      : graph_(std::move(graph)), fuses_(fuses), edges_(graph_), readers_(graph_.tensors.size()) {
    for (Index place = 0; place < std::ssize(graph_.steps); ++place) {
      for (const TensorId id : graph_.steps[place].inputs) readers_[id].push_back(place);
    }
    for (const Port& output : graph_.outputs) readers_[output.tensor].push_back(Edges::kNone);
  }

  Graph run() && {
    for (Index place = 0; place < std::ssize(graph_.steps); ++place) {
      const Step& step = graph_.steps[place];
      if (joins_channels(step) && !is_permute(edges_.readers[step.outputs[0]])) write_into(place);
    }
    for (Index place = 0; place < std::ssize(graph_.steps); ++place) {
      const Step& step = graph_.steps[place];
      if (slices_channels(step) && !is_permute(edges_.writers[step.inputs[0]]))
        read_in_place(place);
    }
    std::vector<Step> steps;
    for (Index place = 0; place < std::ssize(graph_.steps); ++place) {
      std::ranges::move(copies_[place], std::back_inserter(steps));
      steps.push_back(std::move(graph_.steps[place]));
    }
    graph_.steps = std::move(steps);
    return remove_unused(std::move(graph_));
  }

 private:
  struct Piece {
    TensorId tensor;
    Shape shape;
  };

  // A permute moves everything anyway, and can take in the copy beside it.
  bool is_permute(Index place) const {
    return place >= 0 && is_step_of(graph_.steps[place], "permute");
  }

  // Slices that follow each other and make up a tensor count as that tensor.
  std::vector<Piece> pieces_of(const Step& concat) const {
    std::vector<Piece> pieces;
    for (std::size_t i = 0; i < concat.inputs.size(); ++i) {
      Piece piece{concat.inputs[i], concat.problem.input(i).shape};
      TensorId whole = kNoTensor;
      for (std::size_t next = i, channel = 0; next < concat.inputs.size(); ++next) {
        const Index writer = edges_.writers[concat.inputs[next]];
        if (writer < 0 || !slices_channels(graph_.steps[writer])) break;
        const Step& slice = graph_.steps[writer];
        if (next == i) whole = slice.inputs[0];
        if (slice.inputs[0] != whole ||
            slice.problem.output().shape != concat.problem.input(next).shape ||
            slice.problem.attributes().list("start")[1] != static_cast<Index>(channel)) {
          break;
        }
        channel += slice.problem.output().shape[1];
        if (static_cast<Index>(channel) != slice.problem.input().shape[1]) continue;
        piece = {whole, slice.problem.input().shape};
        i = next;
        break;
      }
      pieces.push_back(std::move(piece));
    }
    return pieces;
  }

  // Whether the step can take this tensor at any pitch, and takes it in this shape.
  static bool can_stride(const Step& step, const Piece& piece) {
    const Problem& problem = step.problem;
    if (problem.layout() != Layout::nhwc || !problem.attributes().declares("within") ||
        is_step_of(step, "concat") || (is_step_of(step, "slice") && !slices_channels(step))) {
      return false;
    }
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      if (step.inputs[i] == piece.tensor && problem.input(i).shape != piece.shape) return false;
    }
    return step.outputs[0] != piece.tensor || problem.output().shape == piece.shape;
  }

  // Adds the tensor, and its slices, if all their readers but `concat` can take them so.
  bool add_readable(const Piece& piece, Index pitch, Index concat, Pitches& pitches) const {
    if (pitches_.contains(piece.tensor) || !pitches.emplace(piece.tensor, pitch).second)
      return false;
    return std::ranges::all_of(readers_[piece.tensor], [&](Index reader) {
      if (reader < 0 || reader == concat) return reader >= 0;
      const Step& step = graph_.steps[reader];
      return can_stride(step, piece) &&
             (!slices_channels(step) ||
              add_readable({step.outputs[0], step.problem.output().shape}, pitch, concat, pitches));
    });
  }

  Result<Problem> with_pitches(const Step& step, const Pitches& added) const {
    Shape within;
    for (const auto* ids : {&step.inputs, &step.outputs}) {
      for (const TensorId id : *ids) {
        const Pitches& known = added.contains(id) ? added : pitches_;
        within.push_back(known.contains(id) ? known.at(id) : 0);
      }
    }
    return with_attributes(step.problem, {{"within", to_string(within)}});
  }

  // Gives the tensors their pitches, if every step that then changes gains by being rid of `copy`.
  bool apply(const Pitches& added, Index copy) {
    std::map<Index, Problem> changed;
    for (const auto& [tensor, pitch] : added) {
      std::vector<Index> places = readers_[tensor];
      places.push_back(edges_.writers[tensor]);
      for (const Index place : places) {
        const Step& step = graph_.steps[place];
        if (is_step_of(step, "concat") || changed.contains(place)) continue;
        const Result<Problem> problem = with_pitches(step, added);
        if (!problem) return false;
        if (!slices_channels(step) &&
            !fuses_(*problem, std::array{step.problem, graph_.steps[copy].problem})) {
          return false;
        }
        changed.emplace(place, *problem);
      }
    }
    for (auto& [place, problem] : changed) graph_.steps[place].problem = std::move(problem);
    pitches_.insert(added.begin(), added.end());
    return true;
  }

  void write_into(Index place) {
    const std::vector<Piece> pieces = pieces_of(graph_.steps[place]);
    const Index pitch = graph_.steps[place].problem.output().shape[1];
    if (pieces.size() < 2 || pieces.size() > kMaxRank - 1) return;
    Pitches added;
    std::vector<bool> is_placed;
    for (const Piece& piece : pieces) {
      const Index writer = edges_.writers[piece.tensor];
      Pitches more = added;
      is_placed.push_back(writer >= 0 && !is_step_of(graph_.steps[writer], "slice") &&
                          can_stride(graph_.steps[writer], piece) &&
                          add_readable(piece, pitch, place, more));
      if (is_placed.back()) added = std::move(more);
    }
    // A piece that is to be copied, as a repeated one is, must lie dense.
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (!is_placed[i] && added.contains(pieces[i].tensor)) return;
    }
    if (added.empty() || !apply(added, place)) return;

    Step& concat = graph_.steps[place];
    const auto concat_of = [&](const std::string& shapes, const Shape& within) {
      return *parse_problem(fmt::format("concat input={} axis=1 within={} layout=nhwc dtype={}",
                                        shapes, to_string(within),
                                        to_string(concat.problem.dtype())));
    };
    std::vector<std::string> shapes;
    concat.inputs.clear();
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      TensorId tensor = pieces[i].tensor;
      shapes.push_back(to_string(pieces[i].shape));
      if (!is_placed[i]) {
        const TensorId placed =
            graph_.add({concat.problem.dtype(), element_count(pieces[i].shape)});
        copies_[place].push_back(
            {concat_of(shapes.back(), {0, pitch}), {tensor}, {}, {placed}, concat.nodes});
        tensor = placed;
      }
      concat.inputs.push_back(tensor);
    }
    Shape within(pieces.size(), pitch);
    within.push_back(0);
    concat.problem = concat_of(join(shapes, "+"), within);
  }

  void read_in_place(Index place) {
    const Step& slice = graph_.steps[place];
    Pitches added;
    if (add_readable({slice.outputs[0], slice.problem.output().shape},
                     slice.problem.input().shape[1], Edges::kNone, added)) {
      apply(added, place);
    }
  }

  Graph graph_;
  const Fuses& fuses_;
  Edges edges_;
  std::vector<std::vector<Index>> readers_;  // With kNone for the network's caller.
  Pitches pitches_;
  std::map<Index, std::vector<Step>> copies_;  // That go before the concat at a place.
};

}  // namespace

Graph fuse_views(Graph graph, const Fuses& fuses) { return Viewing(std::move(graph), fuses).run(); }

}  // namespace hone::internal
