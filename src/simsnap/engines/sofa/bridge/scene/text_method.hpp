// The method of SOFA's snapshot proposal, to compare with: every Data and Link as text.
#pragma once

#include "graph.hpp"

namespace simsnap {

void save_as_text(Node& root, Reply& reply);
void restore_from_text(const std::vector<Base::SPtr>& loaded, Request& saved);

}  // namespace simsnap
