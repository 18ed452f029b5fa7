// Gives each distinct key a place in a list of the page's data.
#pragma once

#include <map>
#include <vector>

#include "reports/output.hpp"

namespace hone::internal::reports {

template <typename Key>
struct Listing {
  std::map<Key, std::size_t> places;
  std::vector<Json> items;

  template <typename Make>
  std::size_t place_of(const Key& key, Make make) {
    const auto [found, is_new] = places.try_emplace(key, items.size());
    if (is_new) items.push_back(make());
    return found->second;
  }
};

}  // namespace hone::internal::reports
