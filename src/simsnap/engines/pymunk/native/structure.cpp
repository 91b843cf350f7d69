#include "structure.hpp"

namespace munk {
namespace {

// The tables of a file, and those that only a snapshot in memory has.
void each_table(auto& tables, auto visit) {
  visit(tables.values);
  visit(tables.handlers);
  visit(tables.cache_order);
  visit(tables.cache_size);
  Tables::each(tables, [&](const std::string&, auto& table, auto) { visit(table); });
}

// Sleeping arbiters are numbered after the cached ones, in the order in which this table first
// names them. Counted back from the last one named, they stay the same when others come and go.
void count_sleepers_back(std::span<ListRow> rows, int32_t cached, bool undo) {
  int32_t next = cached;
  for (ListRow& row : rows) {
    if (row.item >= 0 && row.item < cached) continue;
    int32_t given = std::exchange(row.item, undo ? row.item + next + 1 : row.item - next - 1);
    next += (undo ? row.item : given) == next;
  }
}

// How many arbiters the cache and the list of active ones have numbered.
int32_t count_awake(const Tables& tables) {
  auto count = int32_t(tables.counters.cached_arbiters);
  for (int32_t number : tables.active_arbiters) count = std::max(count, number + 1);
  return count;
}

}  // namespace

Structure::Structure(const Space& space, const Parts& parts, nb::tuple handlers) {
  auto tables = std::make_shared<Tables>();
  for (nb::handle each : handlers) {
    tables->handlers.push_back(*pointer_in<Handler>(each, attributes::handler));
  }
  tables->values = parts.read_values();
  read_members(space, parts.roster, *tables);
  read_contacts(space, parts.roster, *tables);
  read_broadphase(space, parts.roster, *tables);
  plain_ = tables;
}

void Structure::pack(const Structure* previous) {
  if (!plain_) return;
  Vector<ListRow> counted_back = plain_->body_arbiters;
  count_sleepers_back(counted_back, count_awake(*plain_), false);
  bool has_base = previous && !previous->plain_;
  std::vector<Delta> packed;
  Vector<uint32_t> words;
  each_table(*plain_, [&](const auto& table) {
    const void* rows = rows_of(table).data();
    if (rows == plain_->body_arbiters.data()) rows = counted_back.data();
    fill(words, rows, rows_of(table).size_bytes());
    packed.emplace_back(words, has_base ? &previous->packed_[packed.size()] : nullptr);
  });
  packed.shrink_to_fit();
  packed_ = std::move(packed);
  plain_.reset();
}

std::shared_ptr<const Tables> Structure::tables() const {
  if (plain_) return plain_;
  auto tables = std::make_shared<Tables>();
  auto next = packed_.begin();
  Vector<uint32_t> words;
  each_table(*tables, [&](auto& table) {
    words.resize(next->size());
    next++->read(words.data());
    fill(table, words.data(), words.size() * sizeof(uint32_t));
  });
  count_sleepers_back(tables->body_arbiters, count_awake(*tables), true);
  return tables;
}

Space* idle_space_in(nb::handle object) {
  Space* space = space_in(object);
  // The engine unlocks a space for a part of each step, but Pymunk's flag stays set.
  if (attributes::locked.of(object).is(Py_True) || is_busy(space)) refuse_busy_space();
  return space;
}

void install(nb::handle object, const Parts& parts, const Tables& tables, bool is_intact) {
  if (!is_intact) parts.leave_other_spaces(tables.values);
  Space& space = *idle_space_in(object);
  release_members(space);
  parts.write_values(tables.values);
  write_members(space, parts.roster, tables);
  write_contacts(space, parts.roster, tables);
  write_broadphase(space, parts.roster, tables);
  if (!is_intact) parts.write_links();
}

}  // namespace munk
