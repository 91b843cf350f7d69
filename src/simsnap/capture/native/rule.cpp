#include "rule.hpp"

#include <structmember.h>

#include <algorithm>
#include <unordered_map>

namespace simsnap {
namespace {

// Programs that make classes without end must not keep them all alive here.
constexpr size_t kMostRules = 4096;

struct Remembered {
  nb::object subject;
  unsigned version;
  RulePtr rule;
};

// Never destroyed: that would happen after the interpreter is gone.
auto& classifier = *new nb::object;
auto& remembered = *new std::unordered_map<PyObject*, Remembered>;
const Remembered* recent[256];

nb::object unless_none(nb::object value) { return value.is_none() ? nb::object() : value; }

Py_ssize_t offset_of(nb::handle descriptor) {
  if (PyDescr_TYPE(descriptor.ptr()) == &PyCell_Type) return offsetof(PyCellObject, ob_ref);
  if (Py_IS_TYPE(descriptor.ptr(), &PyMemberDescr_Type)) {
    const PyMemberDef* member = reinterpret_cast<PyMemberDescrObject*>(descriptor.ptr())->d_member;
    if (member->type == T_OBJECT || member->type == T_OBJECT_EX) return member->offset;
  }
  throw nb::type_error("not a slot that holds an object");
}

// CPython changes a class's version tag whenever the class or one of its bases is edited.
const RulePtr& lookup(PyObject* subject, PyTypeObject* versioned) {
  const Remembered*& quick = recent[reinterpret_cast<uintptr_t>(subject) >> 4 & 255];
  if (!quick || quick->subject.ptr() != subject) {
    auto found = remembered.find(subject);
    quick = found == remembered.end() ? nullptr : &found->second;
  }
  if (quick && quick->version == versioned->tp_version_tag) return quick->rule;

  nb::object held = nb::borrow(subject);
  auto rule = std::make_shared<const Rule>(classifier(held));
  // A class has no tag until something is looked up on it.
  nb::hasattr(reinterpret_cast<PyObject*>(versioned), "__init__");
  if (remembered.size() >= kMostRules) forget_rules();
  // Dropping an outdated rule may run Python code, which may come back here.
  {
    auto outdated = remembered.extract(subject);
    quick = nullptr;
  }
  Remembered& entry = remembered[subject];
  entry = {held, versioned->tp_version_tag, std::move(rule)};
  return entry.rule;
}

// Takes a copy of the rule, since the question runs Python code, which may forget all rules.
const RulePtr& own_or_exempt(RulePtr rule, PyObject* object) {
  static auto& answer = *new RulePtr;
  nb::object is_exempt = checked(PyObject_CallOneArg(rule->is_exempt.ptr(), object));
  return answer = is_exempt.is(Py_True) ? rule->exempt : rule;
}

}  // namespace

Rule::Rule(nb::object from)
    : source(from),
      cls(from.attr("cls")),
      kind(nb::cast<Kind>(from.attr("kind"))),
      has_dict(nb::cast<bool>(from.attr("has_dict"))),
      fallible(nb::cast<bool>(from.attr("fallible"))),
      last(nb::cast<bool>(from.attr("last"))),
      owns_addresses(!from.attr("overridden")("addresses").is_none()),
      is_engine(nb::cast<bool>(from.attr("is_engine"))),
      stays(nb::cast<bool>(from.attr("stays"))),
      uses_globals(nb::cast<bool>(from.attr("uses_globals"))),
      fixed(nb::cast<bool>(from.attr("fixed"))),
      is_data(nb::cast<bool>(from.attr("is_data"))),
      is_exempt(unless_none(from.attr("is_exempt"))),
      exempt(is_exempt ? std::make_shared<const Rule>(from.attr("exempt")) : nullptr),
      save(unless_none(from.attr("overridden")("save"))),
      owner(unless_none(from.attr("overridden")("owner"))),
      held_by(unless_none(from.attr("overridden")("held_by"))),
      ready(unless_none(from.attr("overridden")("ready"))),
      restore(unless_none(from.attr("overridden")("restore"))),
      save_hook(unless_none(from.attr("save_hook"))),
      load_hook(unless_none(from.attr("load_hook"))),
      transfer(unless_none(from.attr("overridden")("transfer"))),
      check_sharing(unless_none(from.attr("overridden")("check_sharing"))),
      is_definition(unless_none(from.attr("overridden")("is_definition"))),
      allocate(unless_none(from.attr("allocate"))),
      held(unless_none(from.attr("overridden")("held"))) {
  for (nb::handle name : from.attr("hidden")) {
    hidden.push_back(checked(PyUnicode_InternFromString(nb::cast<const char*>(name))));
  }
  for (auto [name, descriptor] : nb::cast<nb::dict>(from.attr("slots"))) {
    slots.push_back({nb::borrow(name), offset_of(descriptor)});
  }
}

void set_classifier(nb::object classify) { classifier = std::move(classify); }

void forget_rules() {
  auto dropped = std::exchange(remembered, {});
  std::fill(std::begin(recent), std::end(recent), nullptr);
}

const RulePtr& rule_for(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  const RulePtr& rule = lookup(reinterpret_cast<PyObject*>(type), type);
  if (rule->is_exempt) return own_or_exempt(rule, object);
  return rule->kind == Kind::Module ? lookup(object, type) : rule;
}

}  // namespace simsnap
