#include "tests/support/check.h"

void check_ok(struct error *error, const char *file, int line)
{
    if (!error)
        return;
    print_error("%s\n", error->message);
    error_destroy(error);
    _fail(file, line);
}

void assert_error(struct error *error, const char *text)
{
    if (!error || !strstr(error->message, text))
        fail_msg("expected an error with '%s', and got '%s'", text,
                 error ? error->message : "none");
    error_destroy(error);
}

uint64_t random_next(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    uint64_t mixed = (*seed ^ *seed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return mixed ^ mixed >> 32;
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return limit ? random_next(seed) % limit : 0;
}

unsigned repeats(unsigned quick, unsigned full)
{
    return getenv("PROF_TEST_FULL") ? full : quick;
}
