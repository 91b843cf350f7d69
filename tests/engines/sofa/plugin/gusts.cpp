// A plugin whose components kick a state from what they remember. GUSTS_FAULT spoils its hooks.
#include <simsnap_hooks.h>
#include <sofa/core/ObjectFactory.h>
#include <sofa/core/behavior/BaseMechanicalState.h>
#include <sofa/simulation/AnimateBeginEvent.h>
#include <sofa/type/Mat.h>
#include <sofa/type/Quat.h>

#include <deque>
#include <random>

namespace gusts {

using sofa::core::objectmodel::BaseObject;
using sofa::type::Vec3;
using simsnap::InternalState;

bool has_fault(std::string_view name) {
  const char* chosen = std::getenv("GUSTS_FAULT");
  return chosen && chosen == name;
}

class Kicker : public BaseObject {
 public:
  SOFA_ABSTRACT_CLASS(Kicker, BaseObject);
  Kicker() { f_listening.setValue(true); }

  void handleEvent(sofa::core::objectmodel::Event* event) override {
    if (!sofa::simulation::AnimateBeginEvent::checkEventType(event)) return;
    auto* data = getContext()->getMechanicalState()->findData("velocity");
    static_cast<sofa::type::vector<Vec3>*>(data->beginEditVoidPtr())->back() += kick();
    data->endEditVoidPtr();
  }

  virtual Vec3 kick() = 0;
};

class Gusts : public Kicker {
 public:
  SOFA_CLASS(Gusts, Kicker);

  Vec3 kick() override {
    phase_ += 0.3;
    past_.emplace_back(std::sin(phase_), generator_() % 100 / 100., calm_.steps);
    if (past_.size() > 4) past_.pop_front();
    calm_ = {calm_.steps % 3 + 1, 0.5f};
    turn_[0][1] += 0.01;
    weather_ = weather_ == "still" ? "a gale from the north-west" : "still";
    ++counts_[calm_.steps];
    sum_ = turn_ * past_.front() * weather_.size() / counts_[1];
    // No trial is long enough to see this one.
    return sum_ * (++age_ > 30 ? 0.02 : 0.01);
  }

 protected:
  double phase_ = 0;
  int age_ = 0;
  std::deque<Vec3> past_;
  std::mt19937 generator_;
  struct {
    int steps;
    float share;
  } calm_{};
  sofa::type::Mat<3, 3, double> turn_ = sofa::type::Mat<3, 3, double>::Identity();
  std::string weather_;
  std::map<int, int> counts_;
  Vec3 sum_;
};

class HookedGusts : public Gusts, public simsnap::HasInternalState {
 public:
  SOFA_CLASS(HookedGusts, Gusts);

  void saveInternalStateIn(InternalState& state) const override {
    has_fault("ignores phase") ? state.ignore(phase_) : state.save("phase", phase_);
    if (!has_fault("saves no age")) state.save("age", age_);
    state.save("past", past_);
    state.save("generator", generator_);
    state.save("calm", calm_);
    state.save("turn", turn_);
    state.save("weather", weather_);
    std::vector<std::array<int, 2>> counts;
    for (auto [key, count] : counts_) counts.push_back({key, count});
    state.save("counts", counts);
    state.ignore(counts_, sum_);
    if (has_fault("saves a name twice")) state.save("age", age_);
    if (has_fault("saves a pointer")) state.save("owner", std::pair(1L, this));
  }

  void loadInternalStateFrom(const InternalState& state) override {
    if (!has_fault("ignores phase")) state.load("phase", phase_);
    if (!has_fault("saves no age") && !has_fault("loads no age")) state.load("age", age_);
    state.load("past", past_);
    state.load("generator", generator_);
    state.load("calm", calm_);
    state.load("turn", turn_);
    state.load("weather", weather_);
    std::vector<std::array<int, 2>> counts;
    state.load("counts", counts);
    counts_.clear();
    for (auto [key, count] : counts) counts_[key] = count;

    // What a later build of the plugin might ask for.
    float single;
    sofa::type::Quat<double> longer;
    std::vector<std::array<double, 5>> wider;
    if (has_fault("wants more")) state.load("pressure", phase_);
    if (has_fault("wants a float")) state.load("phase", single);
    if (has_fault("wants four numbers")) state.load("phase", longer);
    if (has_fault("wants wider rows")) state.load("past", wider);
    if (has_fault("throws")) throw std::invalid_argument("the past is too long");
  }
};

// It has the name of a class of SOFA's that the audit trusts.
class FrictionContact : public Kicker {
 public:
  SOFA_CLASS(FrictionContact, Kicker);
  Vec3 kick() override { return {0, ++age_ > 30 ? 0.2 : 0.1, 0}; }

 private:
  int age_ = 0;
};

int static_age = 0;
thread_local int thread_age = 0;
std::vector<int> heap_age{0};

// Keeps its age where its Data "kept" says.
class StaticGusts : public Kicker {
 public:
  SOFA_CLASS(StaticGusts, Kicker);

  Vec3 kick() override {
    const std::string& kept = d_kept.getValue();
    if (kept == "drand48") return {0, drand48(), 0};
    if (kept == "random") return {0, random() % 100 / 100., 0};
    int& age = kept == "static" ? static_age : kept == "thread" ? thread_age : heap_age[0];
    return {0, ++age > 30 ? 0.2 : 0.1, 0};
  }

 private:
  sofa::Data<std::string> d_kept{initData(&d_kept, "kept", "Where its state is")};
};

class HookedStaticGusts : public StaticGusts, public simsnap::HasInternalState {
 public:
  SOFA_CLASS(HookedStaticGusts, StaticGusts);
  void saveInternalStateIn(InternalState& state) const override { state.save("age", heap_age); }
  void loadInternalStateFrom(const InternalState& state) override { state.load("age", heap_age); }
};

}  // namespace gusts

extern "C" {
void initExternalModule() {}
const char* getModuleName() { return "Gusts"; }
void registerObjects(sofa::core::ObjectFactory* factory) {
  using sofa::core::ObjectRegistrationData;
  factory->registerObjects(ObjectRegistrationData("Kicks").add<gusts::Gusts>());
  factory->registerObjects(ObjectRegistrationData("Kicks").add<gusts::HookedGusts>());
  factory->registerObjects(ObjectRegistrationData("Kicks").add<gusts::FrictionContact>());
  factory->registerObjects(ObjectRegistrationData("Kicks").add<gusts::StaticGusts>());
  factory->registerObjects(ObjectRegistrationData("Kicks").add<gusts::HookedStaticGusts>());
}
}
