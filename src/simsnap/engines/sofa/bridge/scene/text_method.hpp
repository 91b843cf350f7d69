// The method of SOFA's snapshot proposal: every Data and Link as text.
#pragma once

#include "graph.hpp"

namespace simsnap {

void save_as_text(Node& root, Reply& reply);
// The proposal's way back, to compare with.
void restore_from_text(const std::vector<Base::SPtr>& loaded, Request& saved);

// A copy of `data` that has read `text`, so that bad text changes nothing.
std::unique_ptr<BaseData> read_into_spare(BaseData& data, const std::string& text);
// Whether its value bears on which files the scene reads or writes.
bool concerns_files(BaseData& data);

// A Link, with the targets that a text names.
class LinkEdit {
 public:
  LinkEdit(Base& owner, const std::string& name, const std::string& text);
  bool changes_targets() const;
  void apply();

 private:
  sofa::core::objectmodel::BaseLink* link_;
  std::vector<std::pair<Base*, std::string>> targets_;
};

}  // namespace simsnap
