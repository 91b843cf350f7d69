#include "tables.hpp"

#include <unordered_map>

namespace simsnap::bullet {
namespace {

// Bytes that follow one another both in an object and in its row.
struct Run {
  size_t place, column, size;
  bool written;
};

struct Layout {
  size_t number, row_size;
  std::vector<Run> runs = {};
  Integers flags = {};
};

std::unordered_map<std::string_view, Layout> layouts;

}  // namespace

void define_table(const std::string& name, const Integers& places, const Integers& written,
                  const Integers& flags) {
  Layout layout{layouts.size(), places.size()};
  for (size_t i = 0; i < places.size(); ++i) {
    if (!i || places[i] != places[i - 1] + 1 || written[i] != written[i - 1]) {
      layout.runs.push_back({size_t(places[i]), i, 0, bool(written[i])});
    }
    ++layout.runs.back().size;
    if (flags[i]) layout.flags.push_back(int(i));
  }
  if (!layouts.contains(name)) layouts.emplace(strdup(name.c_str()), std::move(layout));
}

void damaged(std::string_view table, const std::string& how) {
  throw Damaged("PyBullet's table '" + std::string(table) + "' " + how);
}

void require_within(std::string_view table, int value, long low, long end) {
  if (value >= low && value < end) return;
  damaged(table, "has a value outside " + std::to_string(low) + " to " + std::to_string(end - 1));
}

void require_distinct(std::string_view table, Integers values) {
  std::ranges::sort(values);
  if (std::ranges::adjacent_find(values) != values.end()) damaged(table, "names something twice");
}

Places::Places(const Addresses& objects) : sorted_{{0, -1}} {
  for (size_t i = 0; i < objects.size(); ++i) sorted_.emplace_back(objects[i], int(i));
  std::ranges::sort(sorted_);
}

int Places::operator[](Address object) const {
  auto found = std::ranges::lower_bound(sorted_, std::pair(object, -1));
  if (found != sorted_.end() && found->first == object) return found->second;
  throw Unreachable("a contact or a constraint refers to a body that was removed");
}

Integers Places::of(const Addresses& objects) const {
  Integers found(objects.size());
  for (size_t i = 0; i < found.size(); ++i) found[i] = (*this)[objects[i]];
  return found;
}

Tables::Tables(const Memory& memory) : writing(false), bytes(layouts.size()), memory_(memory) {}

Tables::Tables(const Memory& memory, std::vector<std::string> given)
    : writing(true), bytes(std::move(given)), memory_(memory) {}

std::string& Tables::table(std::string_view name) { return bytes.at(layouts.at(name).number); }

size_t Tables::count(std::string_view name, size_t expected) {
  size_t size = table(name).size(), row_size = layouts.at(name).row_size, found = size / row_size;
  if (size % row_size) damaged(name, "is missing or has the wrong type");
  if (expected == any || found == expected) return found;
  damaged(name, "has " + std::to_string(found) + " rows, but the world needs " +
                    std::to_string(expected));
}

void Tables::rows(std::string_view name, const Addresses& objects) {
  const Layout& layout = layouts.at(name);
  writing ? void(count(name, objects.size())) : table(name).resize(layout.row_size * objects.size());
  char* row = table(name).data();
  for (Address address : objects) {
    char* object = memory_.view<char>(address, 1).data();
    for (int flag : layout.flags) {
      if (writing && uint8_t(row[flag]) > 1) damaged(name, "has a flag that is neither true nor false");
    }
    for (const Run& run : layout.runs) {
      if (!writing) std::memcpy(row + run.column, object + run.place, run.size);
      if (writing && run.written) std::memcpy(object + run.place, row + run.column, run.size);
    }
    row += layout.row_size;
  }
}

void Tables::numbers(std::string_view name, const std::vector<std::span<double>>& buffers) {
  std::vector<double> all;
  for (auto buffer : buffers) append(all, buffer);
  if (!writing) return put(name, all);
  const double* next = given<double>(name, all.size()).data();
  for (auto buffer : buffers) next = std::ranges::copy_n(next, buffer.size(), buffer.begin()).in;
}

void Tables::order(std::string_view name, Address array, const Addresses& objects) {
  if (!writing) return put(name, Places(objects).of(memory_.pointers(array)));
  Addresses ordered;
  for (int index : permutation(name, objects.size())) ordered.push_back(objects[index]);
  memory_.set_pointers(array, ordered);
}

void Tables::order_of_keys(std::string_view name, Address map, size_t value_size,
                           const Integers& all) {
  // Keys may be zero, which `Places` takes for null.
  auto marked = [](const Integers& keys) {
    Addresses marks;
    for (int key : keys) marks.push_back(Address(unsigned(key)) + 1);
    return marks;
  };
  if (!writing) return put(name, Places(marked(all)).of(marked(memory_.keys(map))));
  if (sorted(all) != sorted(memory_.keys(map))) damaged(name, "does not fit the world");
  Integers ordered = permutation(name, all.size());
  for (int& each : ordered) each = all[each];
  memory_.reorder(map, value_size, ordered);
}

Integers Tables::indices(std::string_view name, long low, long end, size_t expected) {
  auto values = given<int>(name, expected);
  for (int value : values) require_within(name, value, low, end);
  return {values.begin(), values.end()};
}

Integers Tables::permutation(std::string_view name, size_t size) {
  Integers found = indices(name, 0, size, size);
  require_distinct(name, found);
  return found;
}

char* Tables::member(std::string_view name, size_t row, size_t offset) {
  const Layout& layout = layouts.at(name);
  auto run = std::ranges::find_if(layout.runs, [&](auto& r) { return offset - r.place < r.size; });
  return &table(name).at(row * layout.row_size + run->column + offset - run->place);
}

int Tables::integer(std::string_view name, size_t row, size_t offset) {
  int value;
  std::memcpy(&value, member(name, row, offset), sizeof value);
  return value;
}

void Tables::require_same_bits(std::string_view name, const Addresses& objects, size_t offset,
                               int settable) {
  for (size_t i = 0, end = writing ? count(name, objects.size()) : 0; i < end; ++i) {
    int changed = integer(name, i, offset) ^ memory_.integer(objects[i] + offset);
    if (changed & ~settable) damaged(name, "has flags that no call can set");
  }
}

void Tables::require_equal(const std::vector<std::string>& found) const {
  if (found == bytes) return;
  size_t first = std::ranges::mismatch(found, bytes).in1 - found.begin();
  for (const auto& [name, layout] : layouts) {
    if (layout.number == first) damaged(name, "does not fit the world that the journal builds");
  }
}

}  // namespace simsnap::bullet
