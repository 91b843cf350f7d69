// The hot path of MjData and MjModel. Offsets come from layout.py, so no MuJoCo header is needed.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "region.hpp"

namespace nb = nanobind;

namespace {

template <typename T>
T read(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

// Bytes to be filled before Python sees them.
nb::bytes unfilled(size_t size) { return nb::bytes(static_cast<const char*>(nullptr), size); }
char* contents(const nb::bytes& bytes) { return const_cast<char*>(bytes.c_str()); }

// Copies an mjData as five byte strings: the struct without its solver statistics, how many of
// those each island uses, the used ones, the main buffer, and the used part of the arena.
struct DataCopier {
  size_t size;                                     // of the struct
  size_t solver, islands, iterations, entry;       // the statistics: offset, shape and item size
  size_t solver_niter, nbuffer, narena, parena;    // offsets of fields
  size_t buffer, arena, nplugin, plugin_data;      // likewise
  std::vector<std::pair<size_t, size_t>> written;  // offset and size of what a restore writes

  size_t solver_size() const { return islands * iterations * entry; }
  size_t row(size_t island) const { return solver + island * iterations * entry; }

  // The table is 160 KB of zeros but for the start of each row, where earlier and longer solves
  // leave entries after the last one's. A single entry may be all zeros, so look at several.
  size_t used_entries(const char* data, size_t island) const {
    constexpr size_t lookahead = 3;
    int last_solve = read<int>(data + solver_niter + island * sizeof(int));
    size_t used = std::min<size_t>(std::max(last_solve, 0), iterations);
    for (size_t next = used; next < std::min(used + lookahead, iterations); ++next) {
      const char* start = data + row(island) + next * entry;
      uint64_t bits = 0;
      for (size_t word = 0; word < entry; word += sizeof bits) bits |= read<uint64_t>(start + word);
      if (bits) used = next + 1;
    }
    return used;
  }

  // Each row of statistics that is looked at costs a cache miss, and an island needs a tree.
  nb::tuple save(uintptr_t address, size_t trees) const {
    size_t rows = std::clamp<size_t>(trees, 1, islands);
    const char* data = reinterpret_cast<const char*>(address);
    nb::bytes header = unfilled(size - solver_size());
    std::memcpy(contents(header), data, solver);
    std::memcpy(contents(header) + solver, data + row(islands), size - row(islands));

    nb::bytes counts = unfilled(rows);
    auto* used = reinterpret_cast<uint8_t*>(contents(counts));
    size_t total = 0;
    for (size_t island = 0; island < rows; ++island) {
      total += used[island] = used_entries(data, island);
    }
    nb::bytes statistics = unfilled(total * entry);
    char* next = contents(statistics);
    for (size_t island = 0; island < rows; next += used[island++] * entry) {
      if (used[island]) std::memcpy(next, data + row(island), used[island] * entry);
    }
    return nb::make_tuple(header, counts, statistics,
                          nb::bytes(read<char*>(data + buffer), read<size_t>(data + nbuffer)),
                          nb::bytes(read<char*>(data + arena), read<size_t>(data + parena)));
  }

  void restore(uintptr_t address, nb::bytes header, nb::bytes counts, nb::bytes statistics,
               nb::bytes saved_buffer, nb::bytes saved_arena) const {
    char* data = reinterpret_cast<char*>(address);
    auto* used = reinterpret_cast<const uint8_t*>(counts.c_str());
    size_t rows = counts.size(), total = 0;
    bool fits = header.size() == size - solver_size() && rows <= islands &&
                saved_buffer.size() == read<size_t>(data + nbuffer) &&
                saved_arena.size() <= read<size_t>(data + narena);
    for (size_t island = 0; fits && island < rows; total += used[island++]) {
      fits = used[island] <= iterations;
    }
    if (!fits || statistics.size() != total * entry) {
      throw std::length_error("the saved state is of another MjData");
    }

    const char* next = statistics.c_str();
    for (size_t island = 0; island < rows; next += used[island++] * entry) {
      size_t stale = used_entries(data, island);
      if (stale > used[island]) std::memset(data + row(island), 0, stale * entry);
      if (used[island]) std::memcpy(data + row(island), next, used[island] * entry);
    }
    for (auto [offset, length] : written) {
      size_t source = offset < solver ? offset : offset - solver_size();
      std::memcpy(data + offset, header.c_str() + source, length);
    }
    // The plugins' own objects stay those that are alive now.
    auto* plugins = read<uintptr_t*>(data + plugin_data);
    std::vector<uintptr_t> alive(plugins, plugins + read<int>(data + nplugin));
    std::memcpy(read<char*>(data + buffer), saved_buffer.c_str(), saved_buffer.size());
    std::copy(alive.begin(), alive.end(), plugins);
    std::memcpy(read<char*>(data + arena), saved_arena.c_str(), saved_arena.size());
  }
};

// An mjModel's sizes and options, and its buffer.
struct ModelState {
  std::vector<char> header;
  std::shared_ptr<const simsnap::Image> image;
};

// Follows one mjModel. While it does not change, every save gives the same state.
class ModelTracker {
 public:
  ModelTracker(uintptr_t address, size_t header_size, uintptr_t buffer, size_t buffer_size)
      : header_(reinterpret_cast<char*>(address)),
        header_size_(header_size),
        region_(reinterpret_cast<void*>(buffer), buffer_size) {}

  nb::object save() {
    auto image = region_.save();
    const ModelState* last = last_ ? nb::inst_ptr<ModelState>(last_) : nullptr;
    if (!last || last->image != image || std::memcmp(last->header.data(), header_, header_size_)) {
      last_ = nb::cast(ModelState{{header_, header_ + header_size_}, std::move(image)});
    }
    return last_;
  }

  void restore(nb::handle_t<ModelState> saved) {
    const ModelState& state = *nb::inst_ptr<ModelState>(saved);
    region_.restore(state.image);
    std::memcpy(header_, state.header.data(), header_size_);
    last_ = nb::borrow(saved);
  }

 private:
  char* header_;
  size_t header_size_;
  simsnap::Region region_;
  nb::object last_;  // Refers to nothing, so it is in no cycle.
};

}  // namespace

NB_MODULE(_native, module) {
  using namespace nb::literals;
  // Trackers live as long as their models, which may outlive the interpreter's last collection.
  nb::set_leak_warnings(false);

  nb::class_<DataCopier>(module, "DataCopier")
      .def(nb::init<size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t,
                    size_t, size_t, size_t, std::vector<std::pair<size_t, size_t>>>(),
           "size"_a, "solver"_a, "islands"_a, "iterations"_a, "entry"_a, "solver_niter"_a,
           "nbuffer"_a, "narena"_a, "parena"_a, "buffer"_a, "arena"_a, "nplugin"_a,
           "plugin_data"_a, "written"_a)
      .def("save", &DataCopier::save)
      .def("restore", &DataCopier::restore);

  nb::class_<ModelState>(module, "ModelState", nb::is_weak_referenceable())
      .def("header",
           [](const ModelState& state) {
             return nb::bytes(state.header.data(), state.header.size());
           })
      .def("buffer", [](const ModelState& state) {
        nb::bytes bytes = unfilled(state.image->size());
        state.image->read(0, bytes.size(), contents(bytes));
        return bytes;
      });

  nb::class_<ModelTracker>(module, "ModelTracker")
      .def(nb::init<uintptr_t, size_t, uintptr_t, size_t>())
      .def("save", &ModelTracker::save)
      .def("restore", &ModelTracker::restore);
}
