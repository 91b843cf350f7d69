"""Where Box2D 2.3 keeps its numbers, in 64-bit builds. `native/layout.hpp` has its pointers.

The offsets are those in the debug information of the `box2d` wheel. Names are the binding's, where
it has one. Fields that each step sets before it reads them are left out. Fields stand in the order
that files have them, since `diff` reports another order.
"""
