#include "pairing.hpp"

#include "address_set.hpp"

namespace simsnap {
namespace {

constexpr uint32_t kNone = EntryIndex::kNone;

// Which of two candidates takes its state can be seen afterwards, so only the tree may choose.
bool has_identity(const Rule& rule) { return rule.fixed || rule.kind == Kind::Object; }

void refuse_shared_namespaces(const Capture& capture, const EntryIndex& index) {
  AddressSet seen(capture.entries.size());
  for (const Entry& entry : capture.entries) {
    if (entry.dict && (index[entry.dict] != kNone || !seen.insert(entry.dict))) {
      needs_tree("a __dict__ is shared");
    }
  }
}

class Matcher {
 public:
  Matcher(Pairing& result, const Capture& live)
      : result_(result), saved_(result.saved), live_(live), live_index_(live),
        taken_(live.entries.size()) {}

  void run() {
    refuse_shared_namespaces(live_, live_index_);
    propose(saved_.entries[0].object, live_.entries[0].object);
    if (pending_.empty()) needs_tree("the roots differ");
    const Entry &root = saved_.entries[0], &live_root = live_.entries[0];
    if (!match_members(root, live_root) && root.rule->kind != Kind::Adapted) {
      needs_tree("the roots share nothing");
    }
    match_by_key(saved_.implied, live_.implied);
    spread();
    // Code that both hold is the same wherever it stands.
    for (size_t at = 0; at < saved_.entries.size(); ++at) {
      const Entry& entry = saved_.entries[at];
      if (result_.partners[at] || live_index_[entry.object] == kNone) continue;
      if (entry.rule->defines(entry.object)) propose(entry.object, entry.object);
    }
    spread();
    check_complete();
  }

 private:
  void spread() {
    for (; next_ < pending_.size(); ++next_) {
      match_members(saved_.entries[pending_[next_].first], live_.entries[pending_[next_].second]);
    }
  }

  // Returns how many places the two have in common.
  size_t match_members(const Entry& saved, const Entry& live) {
    size_t common = match_by_key(saved.attributes, live.attributes);
    if (saved.keyed && live.keyed) {
      common += match_by_key(saved.items, live.items);
    } else if (saved.rule->kind != Kind::Set && saved.rule->kind != Kind::FrozenSet) {
      common += match_by_index(saved.items, live.items);
    }
    if (saved.hook_state && live.hook_state) propose(saved.hook_state, live.hook_state);
    return common;
  }

  size_t match_by_index(Run saved, Run live) {
    size_t count = std::min(saved.end - saved.begin, live.end - live.begin);
    for (size_t i = 0; i < count; ++i) match_at(saved.begin + i, live_.references[live.begin + i]);
    return count;
  }

  size_t match_by_key(Run saved, Run live) {
    nb::object by_key;
    size_t count = 0;
    for (size_t at = saved.begin, there = live.begin; at < saved.end; at += 2, there += 2) {
      PyObject *key = saved_.references[at], *value = nullptr;
      PyObject* live_key = there < live.end ? live_.references[there] : nullptr;
      if (!is_scalar(key) && result_.index[key] != kNone) {
        // Keys that are objects have no name, so they are matched by their order.
        if (!live_key) continue;
        propose(key, live_key);
        value = live_.references[there + 1];
      } else if (key == live_key) {
        value = live_.references[there + 1];
      } else {
        if (!by_key) by_key = values_by_key(live);
        value = PyDict_GetItem(by_key.ptr(), key);
      }
      if (value) match_at(at + 1, value);
      count += value != nullptr;
    }
    return count;
  }

  nb::object values_by_key(Run live) const {
    nb::dict values;
    for (size_t at = live.begin; at < live.end; at += 2) {
      PyObject* key = live_.references[at];
      if (live_index_[key] == kNone) check(PyDict_SetItem(values.ptr(), key, live_.references[at + 1]));
    }
    return values;
  }

  void match_at(size_t at, PyObject* live) {
    if (!saved_.excluded.empty() && saved_.excluded.contains(at)) {
      result_.excluded[at] = live;
    } else if (!is_scalar(saved_.references[at])) {
      propose(saved_.references[at], live);
    }
  }

  void propose(PyObject* saved, PyObject* live) {
    uint32_t ours = result_.index[saved];
    if (ours == kNone) {
      if (is_left_out(saved)) result_.kept.emplace(saved, live);
      return;
    }
    uint32_t theirs = is_scalar(live) ? kNone : live_index_[live];
    if (theirs == kNone || result_.partners[ours] == live) return;
    const Rule &rule = *saved_.entries[ours].rule, &other = *live_.entries[theirs].rule;
    if (!rule.cls.is(other.cls) || rule.kind != other.kind) {
      // A state machine may swap one object for another of the same module.
      if (has_identity(rule) && has_identity(other) &&
          !rule.cls.attr("__module__").equal(other.cls.attr("__module__"))) {
        needs_tree("two classes clash");
      }
    } else if (result_.partners[ours] || taken_[theirs]) {
      if (has_identity(rule)) needs_tree("the aliases differ");
    } else if (saved == live || !(rule.defines(saved) || other.defines(live))) {
      result_.partners[ours] = live;
      taken_[theirs] = true;
      pending_.emplace_back(ours, theirs);
    }
  }

  void check_complete() const {
    for (size_t at = 0; at < saved_.entries.size(); ++at) {
      const Entry& entry = saved_.entries[at];
      PyObject* partner = result_.partners[at];
      if (entry.rule->fixed && !partner) needs_tree("the simulation lacks an engine's object");
      bool can_change = entry.rule->kind != Kind::Tuple && entry.rule->kind != Kind::FrozenSet;
      if (can_change && partner != entry.object && live_index_[entry.object] != kNone) {
        needs_tree("both hold one object, at different places");
      }
    }
    for (size_t at = 0; at < live_.entries.size(); ++at) {
      if (live_.entries[at].rule->fixed && !taken_[at]) needs_tree("the snapshot lacks an object");
    }
  }

  Pairing& result_;
  const Capture &saved_, &live_;
  EntryIndex live_index_;
  std::vector<bool> taken_;
  std::vector<std::pair<uint32_t, uint32_t>> pending_;
  size_t next_ = 1;  // the root's members are matched apart
};

}  // namespace

void needs_tree(const char* why) { throw nb::value_error(why); }

bool is_left_out(PyObject* object) {
  return !is_scalar(object) && !PyTuple_CheckExact(object) && rule_for(object)->kind != Kind::Atom;
}

Pairing::Pairing(const Capture& saved) : saved(saved), index(saved), partners(saved.entries.size()) {
  if (!saved.shared.empty()) needs_tree("the capture is not expanded");
  refuse_shared_namespaces(saved, index);
  for (const Entry& entry : saved.entries) {
    Kind kind = entry.rule->kind;
    bool is_plain = kind == Kind::Array     ? !entry.state && is_exact_array(entry.object)
                    : kind == Kind::Adapted ? entry.rule->transfer.is_valid()
                                            : kind != Kind::Buffer && kind != Kind::Pointer;
    if (!is_plain) needs_tree("an object has no transfer");
  }
}

void Pairing::match(const Capture& live) { Matcher(*this, live).run(); }

}  // namespace simsnap
