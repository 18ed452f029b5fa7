#include "suite/peers/comparison.hpp"

#include <algorithm>

#include "kernels/verify/fixture.hpp"

namespace hone::internal::peers {
namespace {

struct VerifiedKernel {
  Fixture fixture;
  Prepared prepared;
};

Result<std::shared_ptr<VerifiedKernel>> verified(const Entry& entry, Device& device) {
  const Problem& problem = entry.candidates->problem();
  HONE_TRY(Fixture::check_host_memory(problem));
  Operands operands = random_operands(problem, 1);
  const Reference reference(problem, operands);
  HONE_ASSIGN(Fixture fixture, Fixture::create(problem, device, std::move(operands)));
  HONE_ASSIGN(Prepared prepared, entry.candidates->prepare(entry.config, fixture.constants()));
  HONE_TRY(fixture.check(prepared, reference).status().at(problem.key()));
  return std::make_shared<VerifiedKernel>(VerifiedKernel{std::move(fixture), std::move(prepared)});
}

// Each one's rounds, fastest first.
Result<std::vector<std::vector<double>>> take_turns(const std::vector<Peer>& all, int rounds) {
  std::vector<std::vector<double>> samples(all.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < all.size(); ++turn) {
      const std::size_t i = round % 2 == 0 ? turn : all.size() - 1 - turn;
      HONE_ASSIGN(samples[i].emplace_back(), all[i].sample());
    }
  }
  for (std::vector<double>& each : samples) std::ranges::sort(each);
  return samples;
}

}  // namespace

Result<Comparison> compare(std::span<const Entry> entries, Device& device,
                           std::span<const PeerSource> sources, int rounds) {
  Comparison comparison;
  std::vector<Peer> all;
  for (const Entry& entry : entries) {
    const Problem& problem = entry.candidates->problem();
    HONE_ASSIGN(const std::shared_ptr<VerifiedKernel> own, verified(entry, device));
    HONE_ASSIGN(const Arguments arguments, own->fixture.arguments(own->prepared));
    HONE_ASSIGN(all.emplace_back().sample,
                sampler_of(device, [own, arguments] { return own->prepared.run(arguments); }));
    const auto [workspace, weights] = own->prepared.footprint();
    comparison.own.push_back({std::string(to_string(problem.layout())),
                              own->prepared.config().text(), 0,
                              static_cast<double>(workspace + weights) / problem.bytes()});
  }
  for (const PeerSource& source : sources) {
    const Result<std::vector<Peer>> found = source(entries[0].candidates->problem(), device);
    if (found.ok()) {
      all.insert(all.end(), found->begin(), found->end());
    } else {
      comparison.warnings.push_back(found.status().message());
    }
  }

  HONE_ASSIGN(const auto samples, take_turns(all, rounds));
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double median = samples[i][rounds / 2];
    if (median > 2 * samples[i][0]) {
      comparison.warnings.push_back(
          entries[0].candidates->problem().key() +
          ": rounds differ over twofold, so the machine is too busy for these ratios");
    }
    if (i < entries.size()) {
      comparison.own[i].seconds = median;
      continue;
    }
    const Timing timing{all[i].name, all[i].detail, median};
    const auto rival = std::ranges::find(comparison.peers, timing.name, &Timing::name);
    if (rival == comparison.peers.end()) {
      comparison.peers.push_back(timing);
    } else if (timing.seconds < rival->seconds) {
      *rival = timing;
    }
  }
  return comparison;
}

}  // namespace hone::internal::peers
