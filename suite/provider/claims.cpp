#include "suite/provider/claims.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "kernels/onnx/file.hpp"
#include "suite/provider/survey.hpp"

namespace hone::internal::provider {
namespace {

// Protobuf's limit on a model, less room for its nodes.
constexpr Index kMostModelBytes = Index{2000} << 20;

// Each round gives up the nodes that failed in a part alone, which can cut that part again.
constexpr int kMostRounds = 16;

// A node's stage counts how often a path to it goes from hone to ONNX Runtime. hone's nodes of one
// stage are a part, so a path that leaves a part leads only to later ones.
std::vector<NodeList> stages_of(const Offer& offer, const std::set<std::size_t>& runnable) {
  constexpr int kLeft = -1;
  const std::size_t count = offer.nodes.size();
  std::vector<int> stages(count);
  std::vector<bool> reads_only_weights(count, true);
  for (std::size_t node = 0; node < count; ++node) {
    for (const std::string& name : offer.nodes[node].inputs) {
      if (name.empty() || offer.tensors.at(name).is_constant) continue;
      const std::optional<std::size_t> writer = offer.tensors.at(name).writer;
      if (writer && reads_only_weights[*writer]) continue;
      reads_only_weights[node] = false;
      if (!writer) continue;
      const bool leaves = runnable.contains(*writer) && !runnable.contains(node);
      stages[node] = std::max(stages[node], stages[*writer] + (leaves ? 1 : 0));
    }
  }
  // A node that reads only weights, as to dequantise them, goes where all its readers are.
  for (std::size_t node = count; node-- > 0;) {
    if (!runnable.contains(node)) {
      stages[node] = kLeft;
    } else if (reads_only_weights[node]) {
      std::set<int> wanted;
      for (const std::string& name : offer.nodes[node].outputs) {
        if (name.empty()) continue;
        for (const std::size_t reader : offer.tensors.at(name).readers)
          wanted.insert(stages[reader]);
      }
      stages[node] = wanted.size() == 1 ? *wanted.begin() : kLeft;
    }
  }
  std::map<int, NodeList> members;
  for (std::size_t node = 0; node < count; ++node) {
    if (stages[node] != kLeft) members[stages[node]].push_back(node);
  }
  const auto lists = std::views::values(members);
  return {lists.begin(), lists.end()};
}

bool can_cross(const Survey& survey, const std::string& name) {
  const auto value = survey.values.find(name);
  return value != survey.values.end() && port_dtype(value->second.type) &&
         value->second.elements() > 0;
}

// The nodes that run in the whole graph, but not in this region of it.
NodeList misfits_of(const Offer& offer, const Region& region, const Survey& alone) {
  NodeList misfits;
  for (const std::size_t node : region.nodes) {
    if (alone.reasons.contains(node)) misfits.push_back(node);
  }
  if (!misfits.empty()) return misfits;
  for (const std::string& name : region.inputs) {
    if (can_cross(alone, name)) continue;
    std::ranges::set_intersection(offer.tensors.at(name).readers, region.nodes,
                                  std::back_inserter(misfits));
  }
  for (const std::string& name : region.outputs) {
    if (!can_cross(alone, name)) misfits.push_back(*offer.tensors.at(name).writer);
  }
  return misfits;
}

// Handing over takes some microseconds, or a round trip to a GPU. A tensor that crosses may also
// change its layout on each side, and keeps both engines from fusing around it. On a
// CPU, single layers of a few million flops lost a fifth of their time to that.
bool is_worth_taking(const Region& region, const Survey& alone, Backend backend) {
  double bytes = 0;
  for (const Names* names : {&region.inputs, &region.outputs}) {
    for (const std::string& name : *names) {
      const importer::Value& value = alone.values.at(name);
      bytes += static_cast<double>(value.elements() * stored_bytes(value.type));
    }
  }
  return alone.flops >= (backend == Backend::cpu ? 1e7 + 24 * bytes : 5e7 + 100 * bytes);
}

Index weight_bytes(const Offer& offer, const Region& region) {
  Index bytes = 0;
  for (const std::string& name : region.constants) {
    bytes += std::ssize(offer.tensors.at(name).data->bytes);
  }
  return bytes;
}

// ONNX Runtime rewrites a graph before it offers it, and plans are stored under the structure that
// the file has. So the file serves where it is the same function. It may not be if it has external
// weights, which a session can replace.
bool take_from_file(const Offer& offer, const Survey& survey, Claim& claim) {
  if (!is_regular_file(offer.path)) return false;
  Result<std::string> text = read_file(offer.path, kMostModelBytes, "a model");
  if (!text) return false;
  const auto kept = std::make_shared<const std::string>(*std::move(text));
  const SharedBytes bytes{std::as_bytes(std::span(*kept)), kept};
  const Result<Model> model = Model::from_memory(bytes);
  if (!model || model->output_names() != claim.outputs ||
      !std::ranges::equal(model->inputs(), claim.inputs, {}, &ModelInput::name)) {
    return false;
  }
  std::vector<Shape> shapes;
  shapes.reserve(claim.inputs.size());
  for (const std::string& name : claim.inputs) shapes.push_back(survey.values.at(name).shape);
  // Weights that can't be had from memory give a note, as does float64.
  const Result<Imported> imported = model->import_for(shapes);
  if (!imported || !imported->whole() || !imported->notes.empty()) return false;
  claim.model = bytes;
  return true;
}

Claim claim_of(const Offer& offer, const Region& region, const Survey& survey) {
  Claim claim{.is_whole_model = !offer.is_subgraph && region.nodes.size() == offer.nodes.size(),
              .inputs = region.inputs,
              .outputs = region.outputs,
              .fixed_shapes = std::vector<Shape>()};
  for (const std::size_t node : region.nodes) claim.nodes.push_back(offer.nodes[node].handle);
  for (const std::string& name : region.inputs) {
    const auto& declared = offer.tensors.at(name).shape;
    const importer::Value& value = survey.values.at(name);
    if (value.numbers) claim.computed_sizes.insert(name);
    const bool is_fixed =
        !value.numbers && declared &&
        std::ranges::equal(*declared, value.shape, {}, &ModelInput::Dimension::size);
    if (!is_fixed) claim.fixed_shapes.reset();
    if (claim.fixed_shapes) claim.fixed_shapes->push_back(value.shape);
  }
  if (!claim.is_whole_model || !take_from_file(offer, survey, claim)) {
    claim.model = offer.model_of(region, false);
  }
  return claim;
}

void tell_what_is_left(const Offer& offer, const Survey& survey, const Log& log) {
  std::map<std::string, Index> counts;
  for (std::size_t node = 0; node < offer.nodes.size(); ++node) {
    if (survey.runnable.contains(node)) continue;
    const auto reason = survey.reasons.find(node);
    const bool has_reason = reason != survey.reasons.end() && !reason->second.empty();
    ++counts[offer.nodes[node].type + (has_reason ? ": " + reason->second : "")];
  }
  for (const auto& [what, count] : counts) log.info(fmt::format("leaves {} {}", count, what));
}

}  // namespace

std::vector<Claim> claims_of(const Offer& offer, const Settings& settings, const Log& log) {
  if (offer.nodes.empty()) return {};
  Survey survey = survey_graph(offer);
  std::vector<std::pair<Region, Survey>> sound;
  for (int round = 0; round < kMostRounds; ++round) {
    sound.clear();
    const std::size_t before = survey.runnable.size();
    for (NodeList& stage : stages_of(offer, survey.runnable)) {
      Region region = offer.region_of(std::move(stage));
      Survey alone = survey_region(offer, region, survey);
      const NodeList misfits = misfits_of(offer, region, alone);
      for (const std::size_t node : misfits) survey.runnable.erase(node);
      if (misfits.empty() && !region.outputs.empty()) {
        sound.emplace_back(std::move(region), std::move(alone));
      }
    }
    if (survey.runnable.size() == before) break;
  }
  tell_what_is_left(offer, survey, log);
  std::vector<Claim> claims;
  for (const auto& [region, alone] : sound) {
    const std::string part = fmt::format("{} of {} nodes, up to {}", region.nodes.size(),
                                         offer.nodes.size(), quote(region.outputs[0]));
    if (!settings.takes_small_parts && !is_worth_taking(region, alone, settings.backend)) {
      log.info(fmt::format("leaves {}: they are too little work", part));
    } else if (weight_bytes(offer, region) > kMostModelBytes) {
      log.info(fmt::format("leaves {}: their weights pass {} MiB", part, kMostModelBytes >> 20));
    } else {
      log.info("takes " + part);
      claims.push_back(claim_of(offer, region, survey));
    }
  }
  return claims;
}

}  // namespace hone::internal::provider
