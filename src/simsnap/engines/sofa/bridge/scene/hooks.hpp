// State that lies outside Data. Each function looks at the object's class, and does nothing if it
// has no hook for it.
#pragma once

#include "archive.hpp"

namespace simsnap {

// What makes or removes components. It is kept with the root, and loaded before all else.
void archive_contacts(Archive& archive);
void archive_tree_depths(Archive& archive);  // From layout 3 on.

void archive_state_vectors(Base& object, Archive& archive);
void archive_collision(Base& object, Archive& archive);
void archive_topology(Base& object, Archive& archive);
void archive_mechanics(Base& object, Archive& archive);
// From layout 2 on.
void archive_solvers(Base& object, Archive& archive);
void archive_matrices(Base& object, Archive& archive);
void archive_files(Base& object, Archive& archive);
void archive_contact_ages(Base& object, Archive& archive);
void archive_plots(Base& object, Archive& archive);
// From layout 3 on.
void archive_elements(Base& object, Archive& archive);
void archive_forces(Base& object, Archive& archive);
void archive_constraints(Base& object, Archive& archive);
void archive_shapes(Base& object, Archive& archive);
void archive_momenta(Base& object, Archive& archive);
void archive_mapped_masses(Base& object, Archive& archive);
void archive_comparisons(Base& object, Archive& archive);
void archive_incisions(Base& object, Archive& archive);
void archive_choices(Base& object, Archive& archive);
// The bytes of Data whose type SOFA does not describe.
void archive_opaque_data(Base& object, Archive& archive);
// Counters and dirty flags. Writing any value changes them, so they are loaded last.
void archive_data_flags(Base& object, Archive& archive);

// Gives each linear solver the factors of the matrix that was loaded. Spoils some loaded values.
void factorize_matrices(const Graph& graph);
// Zeroes the gaps between members in the bytes of a Data, if its type is one that has some.
void clear_padding(const BaseData& data, std::string& bytes, Layout layout);
// The position and the flags of an input file, if it is open.
void archive_place(std::ifstream*& file, Archive& archive);
// Renews a pointer to a mesh's list, which moves when it stops sharing its loader's.
using Tetrahedra = sofa::core::topology::BaseMeshTopology::SeqTetrahedra;
void point_at_tetrahedra(const Tetrahedra*& pointer, sofa::core::topology::BaseMeshTopology* mesh);
// Whether a state has this vector, and the tree lists it.
bool lists_vector(Base& state, sofa::core::VecType type, size_t index, const Graph& graph);

// The scene file counts as one write, so this errs only towards true.
inline bool was_ever_on(const sofa::Data<bool>& option) {
  return option.m_value.getValue() || option.getCounter() > 1;
}

// Far more than any solver asks for.
constexpr uint32_t most_vectors = 1000;

// Calls `hook` if `object` is one of `Classes`.
template <class... Classes, class Object, class Hook>
void when(Object& object, Hook hook) {
  (
      [&] {
        if (auto* found = dynamic_cast<Classes*>(&object)) hook(*found);
      }(),
      ...);
}

template <template <class> class Class, class Hook>
void when_3d(Base& object, Hook hook) {
  when<Class<sofa::defaulttype::Vec3Types>, Class<sofa::defaulttype::Rigid3Types>>(object, hook);
}

}  // namespace simsnap
