// The requests that concern the scene. Whatever changes it runs inside the arena.
#include <sofa/simulation/Simulation.h>
#include <sofa/simulation/UpdateContextVisitor.h>

#include "arena.hpp"
#include "fields.hpp"
#include "host.hpp"
#include "loading.hpp"
#include "plugins.hpp"
#include "text_method.hpp"

namespace simsnap {
namespace {

Node::SPtr root;
std::vector<Base::SPtr> loaded;  // The objects before the first step.

std::vector<std::string> take_texts(Request list) {
  std::vector<std::string> texts;
  while (!list.done()) texts.push_back(list.text());
  return texts;
}

void parse(Request& request) {
  std::string path = request.text();
  auto search_paths = take_texts(Request(request.bytes()));
  auto plugin_folders = take_texts(Request(request.bytes()));
  arena::Inside inside;
  root = parse_scene(path, search_paths, plugin_folders);
}

void init(Reply& reply) {
  {
    arena::Inside inside;
    init_scene(*root);
    for (Base* object : Graph(*root).all<Base>()) loaded.push_back(object);
  }
  note_loaded_nodes(Graph(*root, first_layout).all<Node>());
  digest_values(*root, reply);
}

void step() {
  arena::Inside inside;
  sofa::simulation::node::animate(root.get(), root->getDt());
}

// Replies with nothing if the Data would have to be updated, and that was not allowed.
void put_values(const std::vector<BaseData*>& all, bool may_update, Reply& reply) {
  for (BaseData* data : all) {
    if (data->isDirty() && !may_update) return;
    arena::Inside inside;
    data->updateIfDirty();
  }
  for (BaseData* data : all) DataView(*data).value().put(reply);
}

void put_motion(bool may_update, Reply& reply) {
  std::vector<BaseData*> all{root->findData("time")};
  for (auto* state : Graph(*root).all<sofa::core::behavior::BaseMechanicalState>()) {
    for (const char* name : {"position", "velocity"}) {
      if (BaseData* data = state->findData(name)) all.push_back(data);
    }
  }
  put_values(all, may_update, reply);
}

// Reads a path whose last name is a Link's, and then a value.
LinkEdit take_link_edit(Request& request) {
  int64_t count = request.number();
  Reply owner;
  owner.add(count);
  for (int64_t i = 0; i < 2 * (count - 1); ++i) owner.add(request.bytes());
  Request name_of_owner(owner.add("name").add(1).bytes());
  std::string name = request.text();
  request.number();
  return {*find_data(*root, name_of_owner).getOwner(), name, Value::take(request).bytes};
}

bool sets_link(Request request) {
  for (int64_t left = 2 * request.number(); left > 0; --left) request.bytes();
  return request.bytes() == "link";
}

// What a Data would hold after reading a text: as SOFA prints it, and in full.
void reprint(Request& request, Reply& reply) {
  BaseData& data = find_data(*root, request);
  std::string text = request.text();
  if (data.getValueTypeString().find('*') != std::string::npos) throw Refusal("it holds a pointer");
  std::unique_ptr<BaseData> spare;
  {
    arena::Inside inside;  // Where DataView can tell a value's size.
    spare = read_into_spare(data, text);
  }
  DataView(*spare).value().put(reply.add(spare->getValueString()));
}

void set(BaseData& data, const Value& value) {
  DataView view(data);
  if (view.is_file_name()) throw Refusal("a file name cannot be set; name the file in the scene");
  if (data.getValueTypeString().find('*') != std::string::npos) throw Refusal("it holds a pointer");
  Value now = view.exact_value();
  if (value.dtype != (now.is_numeric() ? now.dtype : "text")) throw Refusal("it has another type");
  if (!value.is_numeric()) read_into_spare(data, value.bytes);
  Base* owner = data.getOwner();
  bool has_fixed_count = owner->toBaseMechanicalState() && !now.bytes.empty();
  if (now.is_numeric() && (!now.width || has_fixed_count) &&
      value.bytes.size() != now.bytes.size()) {
    size_t unit = data.getValueTypeInfo()->byteSize();
    throw Refusal("it holds " + std::to_string(now.bytes.size() / unit) + " numbers, not " +
                  std::to_string(value.bytes.size() / unit));
  }
  size_t row = now.width * data.getValueTypeInfo()->byteSize();
  if (row && value.bytes.size() % row)
    throw Refusal("it needs rows of " + std::to_string(now.width));

  arena::Inside inside;
  if (value.is_numeric()) {
    data.beginEditVoidPtr();
    view.write(value);
    data.endEditVoidPtr();
  } else {
    data.read(value.bytes);
  }
  if (auto* node = dynamic_cast<Node*>(owner)) {
    node->execute<sofa::simulation::UpdateSimulationContextVisitor>(
        sofa::core::execparams::defaultInstance());
  }
}

}  // namespace

size_t size_of_value(const BaseData&, const void* value) { return arena::size_of(value); }
bool is_stray(sofa::core::objectmodel::DDGNode&, const Graph&) { return false; }
bool loads_scene_again() { return true; }
void archive_first_step(Base&, Archive&) {}

}  // namespace simsnap

extern "C" void simsnap_serve(std::string_view command, simsnap::Request& request,
                              simsnap::Reply& reply) {
  using namespace simsnap;
  if (command == "step") return step();
  if (command == "motion") return put_motion(request.number(), reply);
  if (command == "get") {
    bool may_update = request.number();
    return put_values({&find_data(*root, request)}, may_update, reply);
  }
  if (command == "peek") return DataView(find_data(*root, request)).exact_value().put(reply);
  if (command == "set") {
    if (sets_link(request)) return take_link_edit(request).apply();
    BaseData& data = find_data(*root, request);
    return set(data, Value::take(request));
  }
  if (command == "save fields") return save_fields(*root, request, reply);
  if (command == "load fields") return load_fields(*root, Request(request.bytes()));
  if (command == "digest private memory") return digest_private_memory(*root, reply);
  if (command == "digest plugins") return digest_plugins(*root, reply);
  if (command == "list open solvers") return list_solvers_open_to_contact_forces(*root, reply);
  if (command == "save text") return save_as_text(*root, reply);
  if (command == "restore text") return restore_from_text(loaded, request);
  if (command == "reprint") return reprint(request, reply);
  if (command == "changes link") return void(reply.add(take_link_edit(request).changes_targets()));
  if (command == "concerns files")
    return void(reply.add(concerns_files(find_data(*root, request))));
  if (command == "parse") return parse(request);
  if (command == "init") return init(reply);
  throw Refusal("unknown request");
}
