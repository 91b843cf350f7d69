#include "text_method.hpp"

#include <sofa/core/PathResolver.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "arena.hpp"
#include "data_view.hpp"

namespace simsnap {
namespace {

// Some of SOFA's readers never return. One that fills a list meanwhile runs out of memory here,
// and any other ends the process.
class ReadingLimit {
 public:
  explicit ReadingLimit(size_t text_size) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    rlim_t room = pages * getpagesize() + (32 << 20) + 100 * text_size;
    rlimit limit{std::min(room, before_.rlim_cur), before_.rlim_max};
    if (pages) setrlimit(RLIMIT_AS, &limit);
    alarm(30);
  }
  ~ReadingLimit() {
    alarm(0);
    setrlimit(RLIMIT_AS, &before_);
    std::cerr.rdbuf(errors_);  // SOFA borrows it while it reads.
  }

 private:
  rlimit before_;
  std::streambuf* errors_ = std::cerr.rdbuf();
};

bool mentions(std::string text, std::initializer_list<const char*> words) {
  for (char& letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
  for (size_t at; (at = text.find("profile")) != text.npos;) text.erase(at, 7);
  return std::ranges::any_of(words, [&](auto word) { return text.find(word) != text.npos; });
}

// Many components keep a file's name in a plain string, which only its name or help gives away.
bool names_a_file(BaseData& data) {
  if (DataView(data).is_file_name() || mentions(data.getName(), {"file", "export"})) return true;
  return mentions(data.getValueTypeString(), {"string"}) &&
         mentions(data.getName() + " " + data.getHelp(),
                  {"file", "path", "directory", "folder", "plugin", "library"});
}

}  // namespace

void save_as_text(Node& root, Reply& reply) {
  arena::Outside outside;
  for (Base* object : Graph(root).all<Base>()) {
    Reply data, links;
    for (BaseData* each : object->getDataFields()) {
      {
        arena::Inside inside;
        each->updateIfDirty();
      }
      data.add(each->getName()).add(each->getValueTypeString()).add(each->getValueString());
    }
    for (auto* link : object->getLinks()) {
      links.add(link->getName()).add(link->getValueTypeString()).add(link->getValueString());
    }
    reply.add(object->getPathName()).add(data.bytes()).add(links.bytes());
  }
}

// Links, plugins and what was created while running are not written back, because SOFA does not
// survive that. Leaving them out only makes this method look faster.
void restore_from_text(const std::vector<Base::SPtr>& loaded, Request& saved) {
  std::multimap<std::string, Base*> objects;
  for (const auto& object : loaded) {
    if (object->getClassName() != "RequiredPlugin")
      objects.emplace(object->getPathName(), object.get());
  }
  arena::Inside inside;
  alarm(30);  // Not all of SOFA's readers return on their own writers' text.
  while (!saved.done()) {
    auto [found, end] = objects.equal_range(saved.text());
    Request data(saved.bytes());
    saved.bytes();
    if (found == end) continue;
    bool is_mesh = found->second->toBaseLoader() || found->second->toBaseMeshTopology();
    while (!data.done()) {
      std::string name = data.text(), type = data.text(), text = data.text();
      // A list of a type that prints nothing would be read for ever.
      if (!text.empty() && text.find_first_not_of(' ') == text.npos) continue;
      BaseData* each = found->second->findData(name);
      if (each && !is_mesh) each->read(text);
      // Collision models point into a mesh's lists, and would be left dangling.
      if (each && is_mesh) std::unique_ptr<BaseData>(each->getNewInstance())->read(text);
    }
    objects.erase(found);
  }
  alarm(0);
}

std::unique_ptr<BaseData> read_into_spare(BaseData& data, const std::string& text) {
  std::unique_ptr<BaseData> spare(data.getNewInstance());
  if (!data.isDirty()) spare->copyValueFrom(&data);  // A choice reads only the names that it has.
  try {
    ReadingLimit limit(text.size());
    if (spare->read(text) || text.empty()) return spare;
  } catch (const std::exception&) {
  }
  throw Refusal("SOFA cannot read that text as " + data.getValueTypeString());
}

bool concerns_files(BaseData& data) {
  Base& owner = *data.getOwner();
  if (owner.toBaseLoader() || mentions(owner.getClassName(), {"export", "write", "monitor"}))
    return true;
  // A file's name may be linked to this Data, or computed from it.
  std::vector<sofa::core::objectmodel::DDGNode*> reached{&data};
  std::unordered_set seen(reached.begin(), reached.end());
  for (size_t i = 0; i < reached.size(); ++i) {
    auto* each = dynamic_cast<BaseData*>(reached[i]);
    if (each && names_a_file(*each)) return true;
    for (auto* output : reached[i]->getOutputs()) {
      if (seen.insert(output).second) reached.push_back(output);
    }
  }
  return false;
}

LinkEdit::LinkEdit(Base& owner, const std::string& name, const std::string& text)
    : link_(owner.findLink(name)) {
  if (!link_) throw Refusal("there is no such Link");
  // These are the graph itself: what a node holds, slaves, and levels of bounding volumes.
  if (owner.toBaseNode() || link_->isDoubleLink()) link_ = nullptr;
  // A name may have spaces.
  for (size_t start = 0, end; link_ && start < text.size(); start = end + 1) {
    end = std::min(text.find(" @", start), text.size());
    std::string path = text.substr(start, end - start);
    const auto* kind = link_->getDestClass();
    Base* target = sofa::core::PathResolver::FindBaseFromClassAndPath(&owner, kind, path);
    if (!target || is_in_contact_node(*target))
      throw Refusal("the scene has no " + link_->getValueTypeString() + " at '" + path + "'");
    targets_.emplace_back(target, path);
  }
  if (targets_.size() > 1 && !link_->isMultiLink()) throw Refusal("it has only one target");
}

bool LinkEdit::changes_targets() const {
  if (!link_) return false;
  for (size_t i = 0; i < std::max(targets_.size(), link_->getSize()); ++i) {
    if (i == targets_.size() || targets_[i].first != link_->getLinkedBase(i)) return true;
  }
  return false;
}

void LinkEdit::apply() {
  if (!link_ || targets_.empty()) throw Refusal("that would take the scene apart");
  arena::Inside inside;
  link_->clear();
  for (const auto& [target, path] : targets_) link_->add(target, path);
}

}  // namespace simsnap
