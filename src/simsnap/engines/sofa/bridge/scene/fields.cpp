#include "fields.hpp"

#include <sofa/simulation/mechanicalvisitor/MechanicalPropagateOnlyPositionAndVelocityVisitor.h>

#include "arena.hpp"
#include "hooks.hpp"
#include "host.hpp"
#include "plugins.hpp"
#include "series.hpp"

namespace simsnap {
namespace {

struct Record {
  std::string classname;
  Fields data, internal;
};

Layout take_layout(Request& request) {
  int64_t layout = request.number();
  if (layout < first_layout || layout > newest_layout) throw Refusal("its layout is unknown");
  return Layout(layout);
}

void put_links(Base& object, bool shown, Reply& reply) {
  Reply links;
  for (BaseData* data : object.getDataFields()) {
    BaseData* parent = data->getParent();
    if (parent) links.add("parent of " + data->getName()).add("Data").add(parent->getLinkPath());
  }
  for (auto* link : object.getLinks()) {
    // These may name what the graph leaves out.
    if (link->getName() == "slaves" && is_in_contact_node(object)) continue;
    if (shown)
      links.add(link->getName()).add(link->getValueTypeString()).add(link->getValueString());
  }
  reply.add(links.bytes());
}

void archive_members(Base& object, Archive& archive) {
  archive_collision(object, archive);
  archive_topology(object, archive);
  archive_mechanics(object, archive);
  archive_opaque_data(object, archive);
  if (archive.graph.layout == first_layout) return;
  archive_solvers(object, archive);
  archive_matrices(object, archive);
  archive_files(object, archive);
  archive_contact_ages(object, archive);
  archive_plots(object, archive);
  archive_first_step(object, archive);
  archive_series(object, archive);
  archive_plugin_state(object, archive);
  if (archive.graph.layout == second_layout) return;
  archive_elements(object, archive);
  archive_forces(object, archive);
  archive_constraints(object, archive);
  archive_shapes(object, archive);
  archive_momenta(object, archive);
  archive_mapped_masses(object, archive);
  archive_comparisons(object, archive);
  archive_incisions(object, archive);
  archive_choices(object, archive);
}

void archive_scene(Archive& archive) {
  if (archive.graph.layout >= third_layout) archive_tree_depths(archive);
  archive_contacts(archive);
  arena::Random& random = arena::random_state();
  archive.value<int32_t>("rand", random);
  auto in_table = [](int32_t index) { return 0 <= index && index < 31; };
  Archive::require(in_table(random.front) && in_table(random.rear), "rand");
}

void load_data(Base& object, const Graph& graph, const Fields& saved) {
  std::vector<BaseData*> fields = graph.data_of(object);
  if (fields.size() != saved.size()) throw Refusal("it has other Data");
  for (size_t i = 0; i < saved.size(); ++i) {
    if (name_of(*fields[i], graph.layout) != saved[i].first)
      throw Refusal("it has no Data '" + saved[i].first + "'");
    DataView(*fields[i]).write(saved[i].second);
  }
}

class Loader {
 public:
  Loader(Node& root, Layout layout, std::vector<Record>& records)
      : graph_(root, layout), records_(records) {
    if (graph_.entries().size() != records.size()) throw Refusal("components came or went");
    each([](Base& object, Record& record, Archive& archive) {
      if (object.getClassName() != record.classname) throw Refusal("it was a " + record.classname);
      archive_state_vectors(object, archive);
    });
  }

  void load_values() {
    each([](Base& object, Record& record, Archive& archive) {
      load_data(object, archive.graph, record.data);
      archive_members(object, archive);
    });
    each([](Base& object, Record&, Archive& archive) { archive_data_flags(object, archive); });
  }

 private:
  void each(void (*visit)(Base&, Record&, Archive&)) {
    for (size_t i = 0; i < records_.size(); ++i) {
      Base& object = *graph_.entries()[i].object;
      Archive archive(Archive::Mode::load, records_[i].internal, graph_, addresses_);
      try {
        visit(object, records_[i], archive);
      } catch (const Refusal& refusal) {
        throw Refusal(object.getClassName() + " '" + name_of(object) + "': " + refusal.what());
      }
    }
  }

  Graph graph_;
  AddressSpace addresses_;
  std::vector<Record>& records_;
};

}  // namespace

Fields take_fields(Request request) {
  Fields fields;
  while (!request.done()) {
    std::string name = request.text();
    fields.emplace_back(name, Value::take(request));
  }
  return fields;
}

void archive_internal_state(Base& object, Archive& archive) {
  if (&object == archive.graph.entries().front().object) archive_scene(archive);
  archive_state_vectors(object, archive);
  archive_members(object, archive);
  archive_data_flags(object, archive);
}

void save_fields(Node& root, Request& request, Reply& reply) {
  Graph graph(root, take_layout(request));
  bool shown = request.number();
  AddressSpace addresses;
  for (auto [object, parent] : graph.entries()) {
    reply.add(parent).add(object->toBaseNode() != nullptr).add(name_of(*object));
    reply.add(object->getClassName());
    Reply data, internal;
    for (BaseData* each : graph.data_of(*object)) {
      data.add(name_of(*each, graph.layout)).add(shown ? each->getValueTypeString() : "");
      DataView view(*each);
      (shown ? view.value() : view.exact_value()).put(data);
    }
    Fields fields;
    Archive archive(Archive::Mode::save, fields, graph, addresses);
    archive_internal_state(*object, archive);
    for (const auto& [name, value] : fields) value.put(internal.add(name));
    reply.add(data.bytes()).add(internal.bytes());
    put_links(*object, shown, reply);
  }
}

void load_fields(Node& root, Request request, Part part) {
  Layout layout = take_layout(request);
  std::vector<Record> records;
  while (!request.done()) {
    records.push_back({request.text(), take_fields(Request(request.bytes())),
                       take_fields(Request(request.bytes()))});
  }
  if (records.empty()) throw Refusal("it has no root");
  arena::Inside inside;
  if (part != Part::values) {
    Graph graph(root, layout);
    AddressSpace addresses;
    Archive archive(Archive::Mode::load, records[0].internal, graph, addresses);
    archive_scene(archive);
  }
  if (part == Part::contacts) return;
  Loader loader(root, layout, records);
  loader.load_values();
  if (!root.isInitialized()) return;
  // A mapping keeps its Jacobian from the last time that it was applied, at the end of the step.
  sofa::core::MechanicalParams parameters;
  parameters.setDt(root.getDt());
  using sofa::simulation::mechanicalvisitor::MechanicalPropagateOnlyPositionAndVelocityVisitor;
  MechanicalPropagateOnlyPositionAndVelocityVisitor(&parameters, root.getTime()).execute(&root);
  if (layout > first_layout) factorize_matrices(Graph(root, layout));
  loader.load_values();
}

}  // namespace simsnap
