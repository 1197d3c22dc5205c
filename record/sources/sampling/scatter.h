/* Keeps short threads that do the same from being sampled at the same events.
 *
 * In its frequency mode the kernel gives each of them the same series of periods, so an error in
 * one is repeated in all, and no margin covers it. A new thread inherits the frequency that is set
 * at its birth. So while threads are born, that keeps changing, within a factor of three. */
#pragma once

#include "record/rings/ring.h"

/* Zeroed, it has no rings and does nothing. */
struct scatter {
    VEC(const struct ring *) rings;
    bool has_births; /* since the last change */
    uint32_t changes;
    uint64_t change_at; /* at the earliest */
};

/* After each drain. */
void scatter_update(struct scatter *scatter);
