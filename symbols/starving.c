#include "symbols/starving.h"

#include <setjmp.h>

/* libdw's handler takes no argument, so it can find the way out only here. */
static _Thread_local jmp_buf *way_out;

void starving_escape(void)
{
    if (way_out)
        longjmp(*way_out, 1);
    abort();
}

struct error *starving_guard(struct error *(*work)(void *context), void *context)
{
    jmp_buf here, *outer = way_out;
    if (setjmp(here)) {
        way_out = outer;
        return error_no_memory();
    }
    way_out = &here;
    struct error *error = UNLESS_STARVED(work(context));
    way_out = outer;
    return error;
}
