/* Names of C++ functions, cut down to what a reader needs to find them. */
#ifndef LK_BASE_SHORT_NAME_H
#define LK_BASE_SHORT_NAME_H

#include "base/arena.h"

/* Begins the name of a call site that is a guess. It is short already, and this is no return type. */
#define LK_PROBABLY "probably "

/*
 * Drops the return type, template arguments, parameters and qualifiers of a demangled name, so that
 * "void ns::Grid<double, 3>::save(int) const (io.cpp:7)" becomes "ns::Grid::save (io.cpp:7)". A place in parentheses
 * after the name stays. Returns `name` itself if it is no such name, if its brackets do not match, or if memory ran
 * out.
 */
const char *lk_short_name(struct lk_arena *arena, const char *name);

#endif
