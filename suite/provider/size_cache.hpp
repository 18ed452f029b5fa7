// What has been made for the sizes that are used most. Preparing a size costs many runs, so a full
// cache doesn't take whatever comes: sizes that cycle would then be prepared on every call.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "kernels/core/tensor.hpp"

namespace hone::internal::provider {

template <typename Entry>
class SizeCache {
 public:
  using Key = std::vector<Index>;

  explicit SizeCache(std::size_t capacity) : capacity_(capacity) {}

  // Counts a use. It gives a new entry if the size has just earned a place, and null if it has
  // none.
  std::shared_ptr<Entry> use(const Key& key) {
    const std::scoped_lock lock(mutex_);
    if (++calls_ % (kMemory * capacity_) == 0) forget();
    Record& record = records_[key];
    ++record.uses;
    if (record.entry || record.is_refused) return record.entry;
    if (held_.size() == capacity_) {
      const auto least = std::ranges::min_element(held_, {}, &Record::uses);
      if (record.uses < 2 * (*least)->uses + kLead) return nullptr;
      (*least)->entry.reset();
      held_.erase(least);
    }
    held_.push_back(&record);
    return record.entry = std::make_shared<Entry>();
  }

  // Frees the place of a size that can't be made. It gets no other while it is remembered.
  void refuse(const Key& key) {
    const std::scoped_lock lock(mutex_);
    Record& record = records_[key];
    record.is_refused = true;
    record.entry.reset();
    std::erase(held_, &record);
  }

 private:
  static constexpr std::size_t kMemory = 128;  // Calls for each place, until counts are halved.
  static constexpr Index kLead = 32;           // More uses than chance gives.

  struct Record {
    Index uses = 0;
    bool is_refused = false;
    std::shared_ptr<Entry> entry;
  };

  void forget() {
    for (auto& [key, record] : records_) record.uses /= 2;
    std::erase_if(records_,
                  [](const auto& each) { return each.second.uses == 0 && !each.second.entry; });
  }

  std::size_t capacity_;
  std::mutex mutex_;
  std::size_t calls_ = 0;
  std::map<Key, Record> records_;
  std::vector<Record*> held_;
};

}  // namespace hone::internal::provider
