// A scene as plain fields: every object with its Data, Links and internal state.
#pragma once

#include "archive.hpp"

namespace simsnap {

// Takes a layout, and whether to add what only people read: Links, and the text of unknown types.
void save_fields(Node& root, Request& request, Reply& reply);
enum class Part { all, contacts, values };
// Takes a layout and what `save_fields` gave. Refuses, possibly halfway, what does not fit.
void load_fields(Node& root, Request request, Part part = Part::all);
// Runs every hook on one object.
void archive_internal_state(Base& object, Archive& archive);

// For each object, digests of the memory that it reaches and that the fields do not hold: one of
// its members, and one of each Data whose value cannot be saved.
void digest_private_memory(Node& root, Reply& reply);
// The index of each linear solver whose assembled matrix a contact's force field could enter. SOFA
// sums those in the order of their addresses, which only a replay gives again.
void list_solvers_open_to_contact_forces(Node& root, Reply& reply);
// For each object, a digest of its class and values that does not depend on the process.
void digest_values(Node& root, Reply& reply);

// Reads names and values in turn, to the end of the request.
Fields take_fields(Request request);

}  // namespace simsnap
