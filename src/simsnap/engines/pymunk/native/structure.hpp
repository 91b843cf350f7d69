// All that changes in a space as it steps: its tables, and the numbers of the objects in it.
#pragma once

#include "delta.hpp"
#include "parts.hpp"

namespace munk {

class Structure {
 public:
  // `parts` must be those that the space has now, and `handlers` its Python handlers.
  Structure(const Space& space, const Parts& parts, nb::tuple handlers);

  std::shared_ptr<const Tables> tables() const;
  // From now on it takes memory only for what differs from `previous`, which was packed before.
  void pack(const Structure* previous);

 private:
  std::shared_ptr<const Tables> plain_;
  std::vector<Delta> packed_;  // One for each table.
};

// Throws if the space is being stepped, here or in another thread.
Space* idle_space_in(nb::handle space);

// Gives the space these tables, and the objects in `parts` their numbers. `is_intact` says that
// the space's fingerprint is still the one that `parts` were listed with.
void install(nb::handle space, const Parts& parts, const Tables& tables, bool is_intact);

template <class Row>
std::span<Row> rows_of(Row& row) {
  return {&row, 1};
}

template <class Row>
std::span<const Row> rows_of(const Vector<Row>& rows) {
  return rows;
}

template <class Row>
void fill(Row& row, const void* bytes, size_t size) {
  if (size != sizeof row) throw Damaged("a table that must have one row has not");
  std::memcpy(&row, bytes, size);
}

template <class Row>
void fill(Vector<Row>& rows, const void* bytes, size_t size) {
  rows.resize(size / sizeof(Row));
  if (!rows.empty()) std::memcpy(rows.data(), bytes, rows.size() * sizeof(Row));
}

}  // namespace munk
