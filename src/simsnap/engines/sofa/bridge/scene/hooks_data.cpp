// What a Data has besides its numbers: bytes of unknown types, counters, flags and listeners.
#include <sofa/core/topology/BaseTopology.h>
#include <sofa/helper/OptionsGroup.h>

#include "hooks.hpp"
#include "host.hpp"

namespace simsnap {
namespace {

using sofa::core::DataTracker;
using sofa::core::objectmodel::DDGNode;

DataTracker* tracker_of(DDGNode& listener) {
  if (auto* engine = dynamic_cast<sofa::core::DataEngine*>(&listener))
    return &engine->m_dataTracker;
  auto* tracking = dynamic_cast<sofa::core::DataTrackerDDGNode*>(&listener);
  return tracking ? &tracking->m_dataTracker : nullptr;
}

// Gathers scattered numbers and flags into one list.
class Counters {
 public:
  explicit Counters(Archive& archive) : archive_(archive) {}

  template <class T>
  void add(T& member) {
    archive_.cover(member);
    values_.push_back(member);
    setters_.push_back([&member](int32_t value) { member = value; });
  }

  void add_flags(DDGNode& node) {
    add(node.dirtyFlags.dirtyValue);
    add(node.dirtyFlags.dirtyOutputs);
  }

  void add_tracked(DataTracker* tracker, const BaseData* data) {
    if (tracker && tracker->m_dataTrackers.contains(data)) add(tracker->m_dataTrackers[data]);
  }

  void archive(const std::string& name) {
    if (values_.empty()) return;
    archive_.list(name, values_);
    if (!archive_.loading()) return;
    Archive::require(values_.size() == setters_.size(), name);
    for (size_t i = 0; i < values_.size(); ++i) setters_[i](values_[i]);
  }

 private:
  Archive& archive_;
  std::vector<int32_t> values_;
  std::vector<std::function<void(int32_t)>> setters_;
};

}  // namespace

void archive_opaque_data(Base& object, Archive& archive) {
  for (BaseData* data : archive.graph.data_of(object)) {
    DataView view(*data, archive.graph.layout);
    if (view.is_numeric()) continue;
    std::string name = data->getName() + " bytes";
    std::optional<Plain> plain = view.plain(archive.addresses);
    if (!plain || (archive.loading() && !archive.has(name))) continue;
    clear_padding(*data, plain->bytes, archive.graph.layout);
    std::vector<uint8_t> bytes(plain->bytes.begin(), plain->bytes.end());
    archive.list(name, bytes);
    name = data->getName() + " rows";
    if (archive.loading() ? archive.has(name) : !plain->rows.empty()) {
      archive.list(name, plain->rows);
    } else {
      plain->rows.clear();
    }
    if (archive.loading())
      view.write({{bytes.begin(), bytes.end()}, plain->rows}, archive.addresses);
  }
}

void archive_plots(Base& object, Archive& archive) {
  for (BaseData* data : object.getDataFields()) {
    if (!DataView(*data).is_plot()) continue;
    auto& value = static_cast<sofa::Data<Plot>*>(data)->m_value;
    std::string names;
    std::vector<Plot::mapped_type> curves;
    for (const auto& [name, curve] : value.getValue()) {
      names += name + "\n";
      curves.push_back(curve);
    }
    archive.text(data->getName() + " names", names);
    archive.rows(data->getName() + " curves", curves);
    if (!archive.loading()) continue;
    Plot& plot = *value.beginEdit();
    plot.clear();
    std::istringstream lines(names);
    for (const auto& curve : curves) {
      std::string name;
      std::getline(lines, name);
      plot[name] = curve;
    }
  }
}

void archive_choices(Base& object, Archive& archive) {
  for (BaseData* data : object.getDataFields()) {
    auto* options = dynamic_cast<sofa::Data<sofa::helper::OptionsGroup>*>(data);
    if (!options) continue;
    const auto& group = options->m_value.getValue();
    std::string name = data->getName() + " choice";
    uint32_t choice = group.selectedItem;
    archive.cover(group.selectedItem);
    archive.value(name, choice);
    if (choice == group.selectedItem) continue;
    Archive::require(choice < group.size(), name);
    options->m_value.beginEdit()->selectedItem = choice;
  }
}

void archive_data_flags(Base& object, Archive& archive) {
  Counters flags(archive), listeners(archive);
  auto* component = dynamic_cast<BaseObject*>(&object);
  std::vector<BaseData*> all = archive.graph.data_of(object);
  when<sofa::core::topology::TopologyContainer>(object, [&](auto& mesh) {
    // These are empty between steps, and not listed. The first one's counter is the revision.
    all.insert(all.end(), {&mesh.m_changeList, &mesh.m_stateChangeList});
    archive.cover(mesh.m_changeList, mesh.m_stateChangeList);
  });
  for (BaseData* data : all) {
    flags.add(data->m_counter);
    flags.add(data->m_isSet);
    flags.add_flags(*data);
    if (component) listeners.add_tracked(&component->m_internalDataTracker, data);
    for (DDGNode* listener : data->outputs) {
      if (dynamic_cast<BaseData*>(listener) || is_stray(*listener, archive.graph)) continue;
      listeners.add_flags(*listener);
      listeners.add_tracked(tracker_of(*listener), data);
    }
  }
  flags.archive("data flags");
  listeners.archive("listener flags");
}

}  // namespace simsnap
