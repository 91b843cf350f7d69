// The requests that concern a scene in Python's own process. Python holds the GIL throughout.
#include <dlfcn.h>
#include <sofa/core/ObjectFactory.h>
#include <sofa/helper/logging/MessageDispatcher.h>
#include <sofa/simulation/Simulation.h>
#include <sofa/simulation/mechanicalvisitor/MechanicalPropagateOnlyPositionAndVelocityVisitor.h>

#include "fields.hpp"
#include "live_hooks.hpp"
#include "loading.hpp"
#include "series.hpp"
#include "structure.hpp"

namespace simsnap {
namespace {

using sofa::core::objectmodel::New;
using Held = std::vector<Base::SPtr>;

int64_t hold(Request& request) {
  auto held = std::make_unique<Held>();
  while (!request.done()) held->push_back(&take_object(request));
  return reinterpret_cast<intptr_t>(held.release());
}

// A component that is in no scene is lent a node, without being told.
struct Root {
  explicit Root(Base& top) : node(dynamic_cast<Node*>(&top)), is_lent(!node) {
    if (!is_lent) return;
    node = New<ConcreteNode>("loose");
    node->object.add(top.toBaseObject());
  }
  ~Root() {
    if (is_lent) node->object.clear();
  }

  Node::SPtr node;
  const bool is_lent;
};

// What SOFA says of values that are about to be overwritten would only mislead.
struct Silence {
  using Dispatcher = sofa::helper::logging::MessageDispatcher;
  explicit Silence(bool is_on) {
    if (is_on) handlers.swap(Dispatcher::getHandlers());
  }
  ~Silence() {
    for (auto* handler : handlers) Dispatcher::addHandler(handler);
  }

  std::vector<sofa::helper::logging::MessageHandler*> handlers;
};

// Where the numbers of each Data lie. SofaPython3's arrays are views of that memory.
void list_buffers(Node& root, Reply& reply) {
  int64_t index = 0;
  for (Base* object : Graph(root).all<Base>()) {
    for (BaseData* data : object->getDataFields()) {
      if (!data->getValueTypeInfo()->Container()) continue;
      DataView view(*data);
      if (!view.is_numeric() || view.flat_bytes().empty()) continue;
      reply.add(std::to_string(index) + " " + name_of(*data));
      reply.add(reinterpret_cast<intptr_t>(view.flat_bytes().data())).add(view.flat_bytes().size());
    }
    ++index;
  }
}

// Of an object that may be gone. Each pointer is followed only if it leads into a library.
std::string_view class_at(const void* object) {
  for (int index : {0, -1, 1}) {  // The virtual table, its type, and the type's name.
    Dl_info library;
    object = static_cast<const void* const*>(object)[index];
    if (!dladdr(object, &library) || object == library.dli_fbase) return "";
  }
  return static_cast<const char*>(object);
}

// A component may outlive its node, and then still points to it. A new node in that place does not
// list the component.
void forget_destroyed_node(BaseObject& component) {
  auto* context = component.l_context.get();
  if (component.getMaster() || context == sofa::core::objectmodel::BaseContext::getDefault())
    return;
  std::string_view kind = class_at(context);
  auto* node = static_cast<Node*>(context);
  bool is_node = kind == typeid(ConcreteNode).name() || kind.find("Prefab") != kind.npos;
  bool is_listed = is_node && dynamic_cast<Node*>(context) == node && node->ref_counter > 0 &&
                   std::ranges::count(node->object, &component, &BaseObject::SPtr::get);
  if (!is_listed) component.l_context.reset();
}

void apply_mappings(Node& root) {
  sofa::core::MechanicalParams parameters;
  parameters.setDt(root.getDt());
  using sofa::simulation::mechanicalvisitor::MechanicalPropagateOnlyPositionAndVelocityVisitor;
  MechanicalPropagateOnlyPositionAndVelocityVisitor(&parameters, root.getTime()).execute(&root);
}

// Takes the components that are not to hear of this step.
void step(Node& root, Request& request) {
  if (!root.isInitialized()) throw Refusal("the scene has not been through initRoot");
  std::vector<sofa::Data<bool>*> muted;
  while (!request.done()) {
    auto& listening = take_object<BaseObject>(request).f_listening;
    if (listening.getValue()) muted.push_back(&listening);
  }
  for (auto* listening : muted) listening->setValue(false);
  std::shared_ptr<void> unmute(nullptr, [&](void*) {
    for (auto* listening : muted) listening->setValue(true);
  });
  sofa::simulation::node::animate(&root, root.getDt());
}

// `load`, and the requests from `add` on, do for tests what SofaPython3 does for its users.
int64_t load(Request& request) {
  std::string path = request.text();
  std::string plugins = request.text();
  std::vector<std::string> search_paths;
  while (!request.done()) search_paths.push_back(request.text());
  Node::SPtr root = parse_scene(path, search_paths, {plugins});
  init_scene(*root);
  // The one that `parse_scene` adds would be destroyed before SOFA's last messages.
  sofa::helper::logging::MessageDispatcher::clearHandlers();
  return reinterpret_cast<intptr_t>(static_cast<Base*>(root.detach()));
}

void add(Request& request) {
  Node& node = take_object<Node>(request);
  sofa::core::objectmodel::BaseObjectDescription description("", request.text().c_str());
  while (!request.done()) {
    std::string name = request.text();
    description.setAttribute(name, request.text());
  }
  auto component = sofa::core::ObjectFactory::CreateObject(&node, &description);
  if (!component) throw Refusal("SOFA cannot make that component");
  component->init();
}

void serve(std::string_view command, Request& request, Reply& reply) {
  if (command == "owner") {
    reply.add(
        reinterpret_cast<intptr_t>(reinterpret_cast<BaseData*>(request.number())->getOwner()));
    return;
  }
  if (command == "release") return delete reinterpret_cast<Held*>(request.number());
  if (command == "check node") return forget_destroyed_node(take_object<BaseObject>(request));
  if (command == "load") return void(reply.add(load(request)));
  Root top(take_object(request));
  Node& root = *top.node;
  note_own_nodes(root);
  if (command == "save fields") return save_fields(root, request, reply);
  if (command == "list structure") return list_structure(root, reply);
  if (command == "list buffers") return list_buffers(root, reply);
  if (command == "list open solvers") return list_solvers_open_to_contact_forces(root, reply);
  if (command == "hold") return void(reply.add(hold(request)));
  if (command == "remove contacts") return remove_contacts(root);
  if (command == "arrange") return arrange(root, request);
  if (command == "arrange data") return arrange_data(request);
  if (command == "forget absent") return forget_absent_contributors(root, request);
  if (command == "sum in scene order") return sum_in_scene_order(root);
  Silence silence(command == "make" || command == "start" || command == "step");
  if (command == "make") return void(reply.add(reinterpret_cast<intptr_t>(&make(request))));
  if (command == "fill") return fill(root, request);
  if (command == "start") return start(request);
  if (command == "set link") return set_link(request);
  if (command == "set parent") return set_parent(request);
  if (command == "drop vectors") return drop_vectors(request);
  if (command == "load contacts")
    return load_fields(root, Request(request.bytes()), Part::contacts);
  if (command == "load values") return load_fields(root, Request(request.bytes()), Part::values);
  if (command == "apply mappings") return apply_mappings(root);
  if (command == "read") {
    BaseData& data = take_data(request);
    return void(data.read(request.text()));
  }
  if (command == "step") return step(root, request);
  if (command == "add") return add(request);
  if (command == "reinit") return take_object<BaseObject>(request).reinit();
  if (command == "init") return sofa::simulation::node::init(&root);
  if (command == "reset") return sofa::simulation::node::reset(&root);
  if (command == "unload") return sofa::simulation::node::unload(&root);
  throw Refusal("unknown request");
}

}  // namespace
}  // namespace simsnap

// Hands `receive` the reply, or the reason why there is none.
extern "C" void simsnap_call(const char* message, size_t size,
                             void (*receive)(bool failed, const char* bytes, size_t size)) {
  try {
    simsnap::Request request({message, size});
    simsnap::Reply reply;
    simsnap::serve(request.bytes(), request, reply);
    receive(false, reply.bytes().data(), reply.bytes().size());
  } catch (const std::exception& error) {
    receive(true, error.what(), std::strlen(error.what()));
  }
}
