// The hot path of MjData, MjModel and MjSpec.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "arrays.hpp"
#include "bytes.hpp"
#include "data.hpp"
#include "region.hpp"

namespace nb = nanobind;
using namespace simsnap::mujoco;

namespace {

void join_parts(DataState* state, const std::array<nb::bytes, DataState::kParts>& parts) {
  std::array<size_t, DataState::kParts> sizes;
  std::ranges::transform(parts, sizes.begin(), &nb::bytes::size);
  new (state) DataState(sizes);
  for (size_t i = 0; i < parts.size(); ++i) {
    std::copy_n(parts[i].c_str(), sizes[i], (*state)[i].data());
  }
}

nb::list split_parts(const DataState& state) {
  nb::list parts;
  for (size_t i = 0; i < DataState::kParts; ++i) parts.append(simsnap::to_bytes(state[i]));
  return parts;
}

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
    if (state.image->size() != region_.size()) throw std::length_error("it is of another MjModel");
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

// Tells whether any of many small ranges of memory has changed. They are compared in order, so
// one may lie behind a pointer that an earlier one holds.
class MemoryWatch {
 public:
  explicit MemoryWatch(std::vector<std::pair<uintptr_t, size_t>> ranges)
      : ranges_(std::move(ranges)) {
    for (auto [address, size] : ranges_) {
      auto* start = reinterpret_cast<const char*>(address);
      bytes_.insert(bytes_.end(), start, start + size);
    }
  }

  bool unchanged() const {
    const char* next = bytes_.data();
    for (auto [address, size] : ranges_) {
      if (std::memcmp(reinterpret_cast<const char*>(address), next, size)) return false;
      next += size;
    }
    return true;
  }

 private:
  std::vector<std::pair<uintptr_t, size_t>> ranges_;
  std::vector<char> bytes_;
};

}  // namespace

NB_MODULE(_native, module) {
  using namespace nb::literals;
  // Trackers live as long as their models, which may outlive the interpreter's last collection.
  nb::set_leak_warnings(false);

  module.def("differing", differing).def("fill", fill);

  nb::class_<DataState>(module, "DataState").def("__init__", join_parts).def("parts", split_parts);

  nb::class_<DataLayout>(module, "DataLayout")
      .def(nb::init<size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t,
                    size_t, std::vector<std::pair<size_t, size_t>>, std::vector<size_t>>(),
           "size"_a, "solver"_a, "islands"_a, "iterations"_a, "entry"_a, "solver_niter"_a,
           "parena"_a, "buffer"_a, "arena"_a, "nplugin"_a, "plugin_data"_a, "written"_a,
           "into_arena"_a);

  nb::class_<DataCopier>(module, "DataCopier")
      .def(nb::init<const DataLayout&, uintptr_t, size_t, size_t, size_t>())
      .def("save", &DataCopier::save)
      .def("restore", &DataCopier::restore);

  nb::class_<ModelState>(module, "ModelState")
      .def("header", [](const ModelState& state) { return simsnap::to_bytes(state.header); })
      .def("read",
           [](const ModelState& state, size_t offset, size_t size) {
             auto fill = [&](char* out) { state.image->read(offset, size, out); };
             return simsnap::filled_bytes(size, fill);
           })
      .def("equals", [](const ModelState& state, const ModelState& other, size_t offset,
                        size_t size) { return state.image->equals(*other.image, offset, size); });

  nb::class_<ModelTracker>(module, "ModelTracker")
      .def(nb::init<uintptr_t, size_t, uintptr_t, size_t>())
      .def("save", &ModelTracker::save)
      .def("restore", &ModelTracker::restore);

  nb::class_<MemoryWatch>(module, "MemoryWatch")
      .def(nb::init<std::vector<std::pair<uintptr_t, size_t>>>())
      .def("unchanged", &MemoryWatch::unchanged);
}
