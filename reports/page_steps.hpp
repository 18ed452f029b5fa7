// The networks' nights in the page's data, with their steps. page/data.js describes the shape.
#pragma once

#include "reports/comparison.hpp"
#include "reports/listing.hpp"

namespace hone::internal::reports {

// The nights of a network that the page has steps for: the latest, and those round each change.
// `measured` are its finished ones, and `changes` are places in them.
std::vector<const Point*> nights_to_show(std::span<const Point* const> measured,
                                         std::span<const std::size_t> changes,
                                         const Finding* finding, std::size_t networks);

class PageSteps {
 public:
  Json night(std::size_t run, const NetworkRecord& record);

  Json sets() const { return Json::list(sets_.items); }
  Json texts() const { return Json::list(texts_.items); }

 private:
  std::size_t text_place(const std::string& text);

  Listing<std::shared_ptr<const std::vector<MeasuredStep>>> sets_;
  Listing<std::string> texts_;
};

}  // namespace hone::internal::reports
