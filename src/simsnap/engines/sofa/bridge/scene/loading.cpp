#include "loading.hpp"

#include <sofa/core/ObjectFactory.h>
#include <sofa/helper/logging/MessageDispatcher.h>
#include <sofa/helper/logging/MessageHandler.h>
#include <sofa/helper/system/FileRepository.h>
#include <sofa/helper/system/PluginManager.h>
#include <sofa/helper/system/SetDirectory.h>
#include <sofa/simulation/Simulation.h>
#include <sofa/simulation/common/SceneLoaderXML.h>
#include <sofa/simulation/common/init.h>
#include <sofa/simulation/common/xml/NodeElement.h>
#include <sofa/simulation/common/xml/XML.h>
#include <sofa/simulation/graph/init.h>
#include <sofa/simulation/task/MainTaskSchedulerFactory.h>
#include <sofa/simulation/task/TaskScheduler.h>

#include <filesystem>

#include "arena.hpp"
#include "graph.hpp"
#include "plugins.hpp"

namespace simsnap {
namespace {

namespace logging = sofa::helper::logging;
namespace xml = sofa::simulation::xml;
using sofa::helper::system::PluginManager;
using sofa::helper::system::PluginRepository;

std::string how_to_find_plugins() {
  std::string folders;
  for (const std::string& folder : PluginRepository.getPaths())
    folders += (folders.empty() ? "" : ", ") + folder;
  return "Name its folder in SOFA_PLUGIN_PATH; SOFA " SOFA_VERSION_STR " looked in " + folders;
}

std::string on_one_line(const std::string& text) {
  std::istringstream words(text);
  std::string line;
  for (std::string word; words >> word;) line += word + " ";
  return line;
}

// Forwards messages, and keeps the errors which mean that the scene is not all there.
struct Messages : logging::MessageHandler {
  void process(logging::Message& message) override {
    using logging::Message;
    Message::Type type = message.type();
    std::string text = message.messageAsString();
    const std::string& sender = message.sender();
    log(type >= Message::Error ? 40 : type >= Message::Deprecated ? 30 : 20, sender, text);
    if (!loading || type < Message::Error) return;
    bool lacks_file = text.find("NOT FOUND") != text.npos && text.find("textures/") == text.npos;
    if (sender == "RequiredPlugin") {
      missing += on_one_line(text);
      lacks_plugin = true;
      if (text.find("Plugin not found") != text.npos) advice = how_to_find_plugins();
    } else if (lacks_plugin) {
      return;  // Its components are then missing too, which says nothing more.
    } else if (sender == "InfoComponent" && text.find("in the factory") != text.npos) {
      missing += on_one_line(text);
      advice = "If it is a plugin's, the scene needs a RequiredPlugin for that.";
    } else if (lacks_file || sender == "InfoComponent" || sender == "XMLParser") {
      // The folders that SOFA lists are mostly its own.
      missing +=
          (lacks_file ? text.substr(0, text.find(" in ", text.find("NOT FOUND"))) : text) + "\n";
    }
  }

  void refuse_if_incomplete() const {
    if (!missing.empty()) throw Refusal(missing + advice);
  }

  bool loading = true, lacks_plugin = false;
  std::string missing, advice;
} messages;

void start_sofa() {
  logging::MessageDispatcher::clearHandlers();
  logging::MessageDispatcher::addHandler(&messages);
  sofa::simulation::common::init();
  sofa::simulation::graph::init();
  auto& plugins = PluginManager::getInstance();
  // SOFA_PLUGIN_PATH may lead to another SOFA's.
  check_release_of(plugins.findPlugin("Sofa.Component"));
  plugins.loadPlugin("Sofa.Component");
  plugins.init();
  sofa::core::ObjectFactory::getInstance()->registerObjectsFromPlugin("Sofa.Component");
  // Parallel components then take turns on this thread: sums keep their order, and memory can be
  // copied.
  sofa::simulation::MainTaskSchedulerFactory::createInRegistry()->init(1);
}

// The components of Sofa.GL. They only draw.
bool needs_opengl(const std::string& type) {
  static constexpr std::string_view others[] = {"ClipPlane",
                                                "CompositingVisualLoop",
                                                "DataDisplay",
                                                "DirectionalLight",
                                                "LightManager",
                                                "MergeVisualModels",
                                                "OrderIndependentTransparencyManager",
                                                "PointSplatModel",
                                                "PositionalLight",
                                                "PostProcessManager",
                                                "SlicedVolumetricModel",
                                                "SpotLight",
                                                "TextureInterpolation",
                                                "VisualManagerPass",
                                                "VisualManagerSecondaryPass"};
  return type.starts_with("Ogl") || std::ranges::count(others, type);
}

// Takes Sofa.GL out of a RequiredPlugin, and says whether any plugin is left.
bool requires_other_plugins(xml::BaseElement& element) {
  const char* attribute = element.getAttribute("pluginName") ? "pluginName" : "name";
  std::istringstream names(element.getAttribute(attribute, ""));
  std::string others;
  bool found = false;
  for (std::string name; names >> name;) {
    bool is_opengl = name.starts_with("Sofa.GL") || name == "SofaOpenglVisual";
    found |= is_opengl;
    if (!is_opengl) others += name + " ";
  }
  if (found) element.setAttribute("pluginName", others);
  return !found || !others.empty();
}

void remove(xml::BaseElement& parent, xml::BaseElement* element) {
  parent.children.remove(element);  // removeChild never returns, unless given the first child.
  delete element;
}

// Gone from SOFA, but still named by scenes of its own, which SOFA runs without them.
bool is_retired(const std::string& type) { return type == "BoxConstraint"; }

// An OglModel stays as its base class, since mappings write to it.
void leave_out_unavailable(xml::BaseElement& parent) {
  for (xml::BaseElement* element : std::list(parent.children)) {
    std::string type = element->getType();
    if (type == "OglModel" || type == "VisualModel" || type == "DataDisplay") {
      element->setType("VisualModelImpl");
      element->removeAttribute("texturename");
    } else if (needs_opengl(type) ||
               (type == "RequiredPlugin" && !requires_other_plugins(*element))) {
      log(20, "simsnap", "left out, as it only draws: " + type + " " + element->getName());
      remove(parent, element);
    } else if (is_retired(type)) {
      log(40, "simsnap", "left out, as SOFA no longer has it: " + type);
      remove(parent, element);
    } else {
      leave_out_unavailable(*element);
    }
  }
}

// Finds each library as RequiredPlugin will.
void check_required_plugins(xml::BaseElement& element) {
  for (xml::BaseElement* child : element.children) check_required_plugins(*child);
  if (element.getType() != std::string("RequiredPlugin")) return;
  std::vector<std::string> names{element.getAttribute("name", "")};
  if (const char* listed = element.getAttribute("pluginName")) {
    std::istringstream words(listed);
    names.assign(std::istream_iterator<std::string>(words), {});
  }
  for (const std::string& name : names) {
    bool is_path = std::filesystem::is_regular_file(name);
    check_release_of(is_path ? name : PluginManager::getInstance().findPlugin(name));
  }
}

Node::SPtr build(xml::BaseElement& document, const std::string& path) {
  auto* factory = sofa::core::ObjectFactory::getInstance();
  std::vector<std::string> checked;
  // Again whenever the scene has added a folder, with an AddPluginRepository.
  auto check = [&](auto...) {
    arena::Outside outside;
    if (checked == PluginRepository.getPaths()) return;
    checked = PluginRepository.getPaths();
    check_required_plugins(document);
  };
  sofa::helper::system::SetDirectory beside_scene(path);
  check();
  factory->setCallback(check);
  std::shared_ptr<void> afterwards(nullptr, [&](void*) { factory->setCallback({}); });
  Node::SPtr root = sofa::simulation::SceneLoaderXML::processXML(&document, path.c_str());
  check_releases();
  return root;
}

void note_missing_meshes(const Graph& graph) {
  for (Base* object : graph.all<Base>()) {
    auto* file = dynamic_cast<sofa::core::objectmodel::DataFileName*>(object->findData("filename"));
    if (!file || !(object->toBaseLoader() || object->toBaseMeshTopology())) continue;
    bool is_generated = file->getValue().empty() || file->getValue() == "nofile";
    if (is_generated || std::filesystem::exists(file->getFullPath())) continue;
    messages.missing += object->getClassName() + " '" + object->getName() + "': the file " +
                        file->getValue() + " was NOT FOUND\n";
  }
}

}  // namespace

Node::SPtr parse_scene(const std::string& path, const std::vector<std::string>& search_paths,
                       const std::vector<std::string>& plugin_folders) {
  for (const auto& folder : plugin_folders) {
    if (!std::ranges::count(PluginRepository.getPaths(), folder))
      PluginRepository.addLastPath(folder);
  }
  for (const auto& folder : search_paths) sofa::helper::system::DataRepository.addLastPath(folder);
  start_sofa();
  note_own_libraries();
  std::unique_ptr<xml::BaseElement> document(xml::loadFromFile(path.c_str()));
  messages.refuse_if_incomplete();
  if (!dynamic_cast<xml::NodeElement*>(document.get()))
    throw Refusal("its top element must be <Node>");
  leave_out_unavailable(*document);
  Node::SPtr root = build(*document, path);
  if (!root) throw Refusal("SOFA could not build its root node");
  note_missing_meshes(Graph(*root));
  messages.refuse_if_incomplete();
  return root;
}

void init_scene(Node& root) {
  sofa::simulation::node::initRoot(&root);
  messages.refuse_if_incomplete();
  messages.loading = false;
  // Each type's description is made on first use, which must not be undone by a restore.
  for (Base* object : Graph(root).all<Base>()) {
    for (BaseData* data : object->getDataFields()) data->getValueTypeInfo();
  }
}

}  // namespace simsnap
