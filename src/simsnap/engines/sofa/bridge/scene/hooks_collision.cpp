#include "hooks.hpp"
namespace simsnap {
void archive_collision(Base&, Archive&) {}
void archive_contacts(Node&, Archive&) {}
}
