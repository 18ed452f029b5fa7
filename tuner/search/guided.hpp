// The default strategy. It opens with the choices for similar problems and with each variant's own
// default. Then each variant offers the config that its Surrogate expects to gain most, and the
// best offer is tried. Offers are drawn from around the variant's best trials and at random, so a
// space is never enumerated, and a proposal costs about a millisecond however large that is.
#pragma once

#include "tuner/search/strategy.hpp"

namespace hone::internal {

std::unique_ptr<Strategy> make_guided_strategy(const Candidates& candidates,
                                               const std::vector<Config>& similar,
                                               std::uint64_t seed);

}  // namespace hone::internal
