#include "tuner/search/guided.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <map>
#include <numbers>
#include <random>
#include <set>

#include "tuner/search/surrogate.hpp"

namespace hone::internal {
namespace {

constexpr double kFailed = std::numeric_limits<double>::infinity();

// A surrogate sees this many of the fastest trials, and as many of the latest.
constexpr std::size_t kFittedTrials = 48;

// An offer is the best of the one-axis changes to a few leading trials, of some larger changes to
// them, and of some configs drawn anywhere.
constexpr std::size_t kLeaders = 3;
constexpr int kLargerChanges = 120;
constexpr int kDraws = 60;

// One proposal in this many goes to a variant that isn't leading, since a poor default can hide a
// good variant.
constexpr Index kRivalPeriod = 5;

// A surrogate that was fitted to a few dozen trials is surer of itself than it should be.
constexpr double kDoubt = 1.4;

double expected_gain(Surrogate::Guess guess, double bar) {
  guess.deviation *= kDoubt;
  const double z = (guess.mean - bar) / guess.deviation;
  return guess.deviation * (0.5 * z * std::erfc(-z / std::numbers::sqrt2) +
                            std::exp(-0.5 * z * z) / std::sqrt(2 * std::numbers::pi));
}

// The search within one variant.
class VariantSearch {
 public:
  struct Offer {
    Point point;
    Surrogate::Guess guess;
  };

  explicit VariantSearch(const Candidates::Entry& entry)
      : entry_(&entry), surrogate_(entry.space.axes(), entry.variant->user != nullptr) {}

  const std::string& name() const { return entry_->variant->name; }
  std::size_t trials() const { return seen_.size(); }
  double best() const { return best_; }

  // Of the speed of `fastest`. That a user's first config fails says little of the others.
  double share_of(double fastest) const {
    if (std::isfinite(best_)) return fastest / best_;
    return entry_->variant->user != nullptr ? 1 : 0;
  }

  // Gives false if it was proposed or observed before.
  bool claim(const Config& config) {
    const Point point = point_of(config);
    if (!seen_.insert(point).second) return false;
    pending_.insert(point);
    offer_.reset();
    return true;
  }

  void observe(const Config& config, double seconds) {
    const Point point = point_of(config);
    seen_.insert(point);
    pending_.erase(point);
    std::erase_if(observed_, [&](const Observation& each) { return each.point == point; });
    observed_.push_back({point, seconds});
    best_ = std::ranges::min(observed_, {}, &Observation::seconds).seconds;
    offer_.reset();
  }

  // `fastest` is the best time of all variants, and `bar` the time that the offer should beat.
  // Nothing once every config has been seen.
  const std::optional<Offer>& offer(double fastest, double bar, std::mt19937_64& random) {
    if (is_spent_ || (offer_ && offered_for_ == std::pair(fastest, bar))) return offer_;
    offered_for_ = {fastest, bar};
    offer_.reset();
    std::vector<Observation> ranked = observed_;
    std::ranges::stable_sort(ranked, {}, &Observation::seconds);
    const std::vector<Point> points = prospects(ranked, random);
    is_spent_ = points.empty();
    if (is_spent_) return offer_;
    if (!std::isfinite(best_)) return offer_ = Offer{points[random() % points.size()], {0, 0.1}};
    fit(ranked, fastest);
    double most = -1;
    for (const Point& point : points) {
      const Surrogate::Guess guess = surrogate_.guess(point);
      if (const double gain = expected_gain(guess, fastest / bar); gain > most) {
        most = gain;
        offer_ = Offer{point, guess};
      }
    }
    return offer_;
  }

  Config config_of(const Point& point) const {
    Config config{.variant = name()};
    for (std::size_t i = 0; i < point.size(); ++i) {
      config.parameters.push_back({axes()[i].name, axes()[i].values[point[i]]});
    }
    return config;
  }

 private:
  struct Observation {
    Point point;
    double seconds;
  };

  const std::vector<Axis>& axes() const { return entry_->space.axes(); }

  Point point_of(const Config& config) const {
    Point point;
    for (const Axis& axis : axes()) {
      point.push_back(std::ranges::find(axis.values, *config.find(axis.name)) -
                      axis.values.begin());
    }
    return point;
  }

  void fit(const std::vector<Observation>& ranked, double fastest) {
    std::vector<Point> points;
    std::vector<double> speeds;
    const double slowest_leader = ranked[std::min(kFittedTrials, ranked.size()) - 1].seconds;
    for (std::size_t i = observed_.size(); i-- > 0 && points.size() < 3 * kFittedTrials;) {
      const auto& [point, seconds] = observed_[i];
      if (seconds > slowest_leader && i + kFittedTrials < observed_.size()) continue;
      points.push_back(point);
      // A failure says little of its neighbours' speed.
      speeds.push_back(fastest / (std::isfinite(seconds) ? seconds : 2 * best_));
    }
    points.insert(points.end(), pending_.begin(), pending_.end());
    surrogate_.fit(std::move(points), std::move(speeds));
    if (observed_.size() < next_reweighing_) return;
    surrogate_.reweigh();
    next_reweighing_ = observed_.size() + 1 + observed_.size() / 10;
  }

  bool is_open(const Point& point) {
    if (seen_.contains(point)) return false;
    const auto [known, is_new] = legal_.try_emplace(point);
    if (is_new) known->second = entry_->space.check(config_of(point)).ok();
    return known->second;
  }

  // Legal points that have not been seen. Empty only if there are none.
  std::vector<Point> prospects(const std::vector<Observation>& ranked, std::mt19937_64& random) {
    std::set<Point> found;
    const auto consider = [&](const Point& point) {
      if (is_open(point)) found.insert(point);
    };
    const auto redraw = [&](Point& point, std::size_t axis) {
      point[axis] = random() % axes()[axis].values.size();
    };
    const std::size_t leaders = axes().empty() ? 0 : std::min(kLeaders, ranked.size());
    for (std::size_t leader = 0; leader < leaders; ++leader) {
      for (std::size_t axis = 0; axis < axes().size(); ++axis) {
        Point point = ranked[leader].point;
        for (point[axis] = 0; point[axis] < axes()[axis].values.size(); ++point[axis]) {
          consider(point);
        }
      }
    }
    for (int i = 0; leaders > 0 && i < kLargerChanges; ++i) {
      Point point = ranked[random() % leaders].point;
      for (int change = 0; change < 2 + i % 3; ++change) redraw(point, random() % axes().size());
      consider(point);
    }
    for (int i = 0; i < kDraws; ++i) {
      Point point(axes().size());
      for (std::size_t axis = 0; axis < point.size(); ++axis) redraw(point, axis);
      consider(point);
    }
    if (!found.empty()) return {found.begin(), found.end()};

    // The space is nearly spent, or so sparse that draws miss it.
    if (!rest_) {
      rest_.emplace();
      for (const Config& each : entry_->space.configs(name())) rest_->push_back(point_of(each));
    }
    std::erase_if(*rest_, [&](const Point& point) { return seen_.contains(point); });
    std::vector<Point> some;
    std::ranges::sample(*rest_, std::back_inserter(some), kDraws, random);
    return some;
  }

  const Candidates::Entry* entry_;
  Surrogate surrogate_;
  std::size_t next_reweighing_ = 4;
  std::vector<Observation> observed_;
  double best_ = kFailed;
  std::set<Point> seen_;
  std::set<Point> pending_;
  std::map<Point, bool> legal_;
  std::optional<std::vector<Point>> rest_;
  bool is_spent_ = false;
  std::optional<Offer> offer_;
  std::pair<double, double> offered_for_;
};

class Guided final : public Strategy {
 public:
  Guided(const Candidates& candidates, const std::vector<Config>& similar, std::uint64_t seed)
      : random_(seed), openings_(similar.begin(), similar.end()) {
    std::vector<Config> defaults = variant_defaults(candidates);
    // Even the shortest search tries a user's kernel.
    std::ranges::stable_partition(defaults, [&](const Config& each) {
      return candidates.find(each.variant)->variant->user != nullptr;
    });
    for (const Config& config : defaults) searches_.emplace_back(*candidates.find(config.variant));
    openings_.insert(openings_.begin() + (similar.empty() ? 0 : 1), defaults.begin(),
                     defaults.end());
  }

  std::optional<Config> propose() override {
    while (!openings_.empty()) {
      Config config = std::move(openings_.front());
      openings_.pop_front();
      if (search_of(config).claim(config)) return config;
    }
    std::optional<Config> config;
    if (++proposals_ % kRivalPeriod == 0) config = best_offer(true);
    if (!config) config = best_offer(false);
    if (config) search_of(*config).claim(*config);
    return config;
  }

  void observe(const Config& config, double seconds) override {
    search_of(config).observe(config, seconds);
  }

 private:
  VariantSearch& search_of(const Config& config) {
    return *std::ranges::find(searches_, config.variant, &VariantSearch::name);
  }

  // A rival has only to beat its own best, and the faster and less tried it is, the better its
  // claim.
  std::optional<Config> best_offer(bool among_rivals) {
    const double fastest = std::ranges::min_element(searches_, {}, &VariantSearch::best)->best();
    std::optional<Config> config;
    double most = -1;
    for (VariantSearch& search : searches_) {
      const double share = search.share_of(fastest);
      if (among_rivals && (search.best() == fastest || share == 0)) continue;
      const double trials = static_cast<double>(search.trials());
      const double claim = std::pow(share, 3) / trials;
      if (among_rivals && claim <= most) continue;
      const auto& offer = search.offer(fastest, among_rivals ? search.best() : fastest, random_);
      if (!offer) continue;
      // Until something has run, the variants take turns.
      const double worth = among_rivals             ? claim
                           : std::isfinite(fastest) ? expected_gain(offer->guess, 1)
                                                    : 1 / trials;
      if (worth <= most) continue;
      most = worth;
      config = search.config_of(offer->point);
    }
    return config;
  }

  std::mt19937_64 random_;
  std::deque<Config> openings_;
  std::vector<VariantSearch> searches_;
  Index proposals_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_guided_strategy(const Candidates& candidates,
                                               const std::vector<Config>& similar,
                                               std::uint64_t seed) {
  return std::make_unique<Guided>(candidates, similar, seed);
}

}  // namespace hone::internal
