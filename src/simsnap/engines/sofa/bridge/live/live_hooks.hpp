// The hooks that only a scene in Python's own process needs.
#pragma once

#include "archive.hpp"

namespace simsnap {

// What `init` and `reinit` compute. The worker gets that back by loading the scene again.
void archive_force_tables(Base& object, Archive& archive);
void archive_mapping_tables(Base& object, Archive& archive);

void archive_schedules(Base& object, Archive& archive);
void archive_results(Base& object, Archive& archive);
void archive_assembly(Base& object, Archive& archive);
// Else linear systems would go on summing the components that a restore took out or switched off.
// Takes the components that they are also to meet as if for the first time.
void forget_absent_contributors(Node& root, Request& request);
// In place of the order of addresses, which differs from run to run.
void sum_in_scene_order(Node& root);
bool is_sorter(sofa::core::objectmodel::DDGNode& listener);
// Whether a linear system made it on first use.
bool is_scratch(Base& object);

}  // namespace simsnap
