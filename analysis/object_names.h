/* An object goes by its file's name, so that its builds in several recordings add up wherever they
 * lay. But where one recording has different files of one name, all of that name get as much of
 * their paths as tells them apart. */
#pragma once

#include "analysis/aggregate.h"

/* Stores a name for each object. They are ends of the profile's strings. */
MUST_CHECK struct error *object_names_find(const struct profile *profile,
                                           const struct aggregate *aggregate, string_vec *names);
/* False too if nothing is known of them. */
bool objects_are_one_build(const struct object *a, const struct object *b);
