/* cmocka, and what every unit test needs beside it. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Fails the test with the error's message. */
void check_ok(struct error *error, const char *file, int line);
#define assert_ok(call) check_ok(call, __FILE__, __LINE__)

/* Consumes the error, which must exist and mention `text`. */
void assert_error(struct error *error, const char *text);

/* A seeded generator, so that a failure repeats. */
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t limit);

/* `full` under scripts/test --full, and otherwise `quick`. */
unsigned repeats(unsigned quick, unsigned full);
