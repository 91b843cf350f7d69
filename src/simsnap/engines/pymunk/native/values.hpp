// The numbers of one body, shape or constraint as 8-byte words, in the order of `fields.py`.
#pragma once

#include "layout.hpp"

namespace munk {

using Word = uint64_t;
using Words = std::span<const Word>;

void read_values(const Body& body, Vector<Word>& out);
void read_values(const Shape& shape, Vector<Word>& out);
void read_values(const Constraint& constraint, Vector<Word>& out);

bool fits(const Body& body, size_t words);
bool fits(const Shape& shape, size_t words);
bool fits(const Constraint& constraint, size_t words);

void write_values(Body& body, Words words);
void write_values(Shape& shape, Words words);
void write_values(Constraint& constraint, Words words);

BodyType body_type_in(Words words);

}  // namespace munk
