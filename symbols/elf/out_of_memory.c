#include "symbols/elf/out_of_memory.h"

#undef NDEBUG /* or assert.h declares nothing */
#include <assert.h>
#include <dlfcn.h>
#include <setjmp.h>

/* libdw's handler takes no argument, so it can find the way out only here. */
static _Thread_local jmp_buf *way_out;

void starving_escape(void)
{
    if (way_out)
        longjmp(*way_out, 1);
    abort();
}

/* libdw asserts that its hash tables could grow, and does not call its handler for them. It finds
 * this function before libc's. */
__attribute__((visibility("default"))) void __assert_fail(const char *assertion, const char *file,
                                                          unsigned line, const char *function)
{
    if (way_out && errno == ENOMEM)
        starving_escape();
    __typeof__(__assert_fail) *in_libc = dlsym(RTLD_NEXT, "__assert_fail");
    if (in_libc)
        in_libc(assertion, file, line, function);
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
