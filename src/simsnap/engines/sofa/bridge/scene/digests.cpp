// Finds state that neither Data nor a hook holds, by watching the memory that components reach.
#include "arena.hpp"
#include "fields.hpp"
#include "plugins.hpp"

namespace simsnap {
namespace {

// FNV-1a, since files keep these digests.
class Digest {
 public:
  void add(std::string_view bytes) {
    for (const unsigned char *at = reinterpret_cast<const unsigned char*>(bytes.data()),
                             *end = at + bytes.size();
         at != end; ++at) {
      value_ = (value_ ^ *at) * 0x100000001b3;
    }
  }
  int64_t value() const { return value_; }

 private:
  uint64_t value_ = 0xcbf29ce484222325;
};

// sizeof(Data<T>), for a T that is not known here.
size_t size_of(BaseData& data) {
  arena::Inside inside;
  return arena::size_of(std::unique_ptr<BaseData>(data.getNewInstance()).get());
}

class PrivateMemory {
 public:
  explicit PrivateMemory(const Graph& graph) {
    for (const auto& entry : graph.entries()) cover(*entry.object, graph);
    std::ranges::sort(covered_, {}, [](std::string_view range) { return range.data(); });
    blocks_ = arena::blocks();
    for (arena::Bytes block : blocks_) starts_.push_back(block.data());
    for (const void* address : accounted_) boundary_.insert(block_at(address));
  }

  bool is_saved(const void* value) const { return boundary_.contains(block_at(value)); }

  // Of the allocation at `address` and all that it points to.
  int64_t digest(const void* address) const { return digest_from(block_at(address)); }

  int64_t digest_from(const arena::Bytes* first) const {
    std::vector<const arena::Bytes*> pending{first};
    std::unordered_set<const arena::Bytes*> seen(pending.begin(), pending.end());
    uint64_t digest = 0;
    while (!pending.empty()) {
      const arena::Bytes* block = pending.back();
      pending.pop_back();
      if (!block) continue;
      std::string bytes = uncovered(*block);
      digest = digest * 31 + std::hash<std::string>()(bytes);
      const char* const* words = reinterpret_cast<const char* const*>(bytes.data());
      const char *begin = arena::used().data(), *end = begin + arena::used().size();
      for (size_t i = 0, count = bytes.size() / sizeof *words; i < count; ++i) {
        if (words[i] < begin || words[i] >= end) continue;
        const arena::Bytes* next = block_at(words[i]);
        if (!boundary_.contains(next) && seen.insert(next).second) pending.push_back(next);
      }
    }
    return digest;
  }

 private:
  void cover(Base& object, const Graph& graph) {
    Fields unused;
    Archive archive(Archive::Mode::cover, unused, graph, addresses_);
    archive_internal_state(object, archive);
    archive.cover(object);  // Only the Base part: names, messages and the reference count.
    accounted_.push_back(&object);
    for (BaseData* data : object.getDataFields()) {
      archive.cover_bytes(data, size_of(*data));
      DataView view(*data);
      if (view.is_numeric() || view.reads_text() || view.is_plot() || view.plain(addresses_)) {
        accounted_.push_back(view.address());
      }
    }
    covered_.insert(covered_.end(), archive.covered.begin(), archive.covered.end());
  }

  const arena::Bytes* block_at(const void* address) const {
    // Spelled out, as this file is not optimised and most of an audit's time goes here.
    const char* const* starts = starts_.data();
    size_t after = 0;
    for (size_t end = starts_.size(); after < end;) {
      size_t middle = (after + end) / 2;
      starts[middle] <= address ? after = middle + 1 : end = middle;
    }
    if (after == 0) return nullptr;
    const arena::Bytes& block = blocks_[after - 1];
    return address < block.data() + block.size() ? &block : nullptr;
  }

  std::string uncovered(arena::Bytes block) const {
    std::string bytes(block.data(), block.size());
    auto range = std::ranges::lower_bound(covered_, block.data(), {},
                                          [](std::string_view range) { return range.data(); });
    for (; range != covered_.end() && range->data() < block.data() + block.size(); ++range) {
      size_t offset = range->data() - block.data();
      std::memset(bytes.data() + offset, 0, std::min(range->size(), bytes.size() - offset));
    }
    return bytes;
  }

  AddressSpace addresses_;
  std::vector<std::string_view> covered_;
  // Objects and values that are saved in their own right, where a walk from another one stops.
  std::vector<const void*> accounted_;
  std::unordered_set<const arena::Bytes*> boundary_{nullptr};
  std::vector<arena::Bytes> blocks_;
  std::vector<const char*> starts_;
};

}  // namespace

void digest_private_memory(Node& root, Reply& reply) {
  Graph graph(root);
  PrivateMemory memory(graph);
  for (const auto& entry : graph.entries()) {
    Reply unsaved;
    for (BaseData* data : entry.object->getDataFields()) {
      const void* value = DataView(*data).address();
      if (!memory.is_saved(value)) unsaved.add(data->getName()).add(memory.digest(value));
    }
    reply.add(reinterpret_cast<intptr_t>(entry.object)).add(entry.object->getTemplateName());
    reply.add(is_in_contact_node(*entry.object)).add(is_from_plugin(*entry.object));
    reply.add(memory.digest(entry.object)).add(unsaved.bytes());
  }
}

void digest_plugins(Node& root, Reply& reply) {
  std::vector<PluginStatics> all = plugin_statics();
  if (all.empty()) return;
  std::vector<std::string> before;
  for (const auto& each : all) before.emplace_back(each.bytes.data(), each.bytes.size());
  PrivateMemory memory{Graph(root)};
  // Looking at the scene may have made a static variable on its first use.
  for (size_t i = 0; i < all.size(); ++i) std::ranges::copy(before[i], all[i].bytes.begin());
  for (const auto& each : all) reply.add(each.library).add(memory.digest_from(&each.bytes));
}

void digest_values(Node& root, Reply& reply) {
  Graph graph(root);
  for (auto [object, parent] : graph.entries()) {
    Digest digest;
    digest.add(object->getClassName() + object->getTemplateName());
    for (BaseData* data : object->getDataFields()) {
      Value value = DataView(*data).exact_value();
      bool may_be_path = !value.is_numeric() && value.bytes.find('/') != std::string::npos;
      if (!may_be_path) digest.add(value.bytes);
    }
    reply.add(parent).add(name_of(*object)).add(object->getClassName()).add(digest.value());
  }
}

}  // namespace simsnap
