#include "calls.hpp"

#include "world.hpp"

namespace simsnap::box2d {
namespace {

enum Method {
  step,
  destroy_body,
  query,
  ray_cast,
  draw,
  destroy_fixture,
  set_active,
  set_type,
  set_transform
};

EngineWorld* world_of(EngineWorld* world) { return world; }
EngineWorld* world_of(Body* body) { return body->world; }

template <Method method, class Self, class... Arguments>
void watch_method(const char* symbol) {
  static void (*original)(Self*, Arguments...);
  if (original) return;
  original = engine.library->redirect(
      symbol, +[](Self* self, Arguments... arguments) {
        World::Call running(world_of(self), method == step);
        original(self, arguments...);
      });
  if (!original) refuse_build(std::string("does not import ") + symbol);
}

// An exception in the solver, from `PostSolve` or an assertion, skips one of the engine's frees.
// The next is then out of order and throws in a destructor, which would abort the process.
void unwind_stack_allocator() {
  static void (*original)(StackAllocator*, void*);
  if (original) return;
  auto free_down_to = [](StackAllocator* stack, void* data) {
    while (stack->entry_count > 1 && stack->entries[stack->entry_count - 1].data != data) {
      original(stack, stack->entries[stack->entry_count - 1].data);
    }
    original(stack, data);
  };
  original = engine.library->redirect("_ZN16b2StackAllocator4FreeEPv", +free_down_to);
}

}  // namespace

void watch_calls() {
  unwind_stack_allocator();
  watch_method<step, EngineWorld, float, int, int>("_ZN7b2World4StepEfii");
  watch_method<destroy_body, EngineWorld, void*>("_ZN7b2World11DestroyBodyEP6b2Body");
  watch_method<query, EngineWorld, void*, void*>(
      "_ZNK7b2World9QueryAABBEP15b2QueryCallbackRK6b2AABB");
  watch_method<ray_cast, EngineWorld, void*, void*, void*>(
      "_ZNK7b2World7RayCastEP17b2RayCastCallbackRK6b2Vec2S4_");
  watch_method<draw, EngineWorld>("_ZN7b2World13DrawDebugDataEv");
  watch_method<destroy_fixture, Body, void*>("_ZN6b2Body14DestroyFixtureEP9b2Fixture");
  watch_method<set_active, Body, bool>("_ZN6b2Body9SetActiveEb");
  watch_method<set_type, Body, int>("_ZN6b2Body7SetTypeE10b2BodyType");
  watch_method<set_transform, Body, void*, float>("_ZN6b2Body12SetTransformERK6b2Vec2f");
}

}  // namespace simsnap::box2d
