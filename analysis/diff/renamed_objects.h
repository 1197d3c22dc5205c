/* Two builds are often kept under two names, and a library's name holds its version. */
#pragma once

#include "profile/profile.h"

struct counterpart {
    const char *name; /* of the object, as the new side has it */
    bool same_build;  /* so that its addresses mean the same on both sides */
};

typedef VEC(struct counterpart) counterparts;

/* Gives each object of each side its counterpart. Objects whose names the other side lacks are
 * paired if they are the same build, or else the only such programs, or versions of one library. */
MUST_CHECK struct error *pair_objects(const struct profile *old, const struct profile *new,
                                      counterparts *of_old, counterparts *of_new);
