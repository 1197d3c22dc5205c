#include "analysis/threading/own_code.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

/* HotSpot's own generated code, such as the way into a contended monitor, is in no class. */
static bool is_java_stub(const struct routine *routine)
{
    return strcmp(routine->object, "[java]") == 0 && *routine->name != '[' &&
           !strchr(routine->name, '.');
}

/* A static program has the C library inside it, so that is known by its names too. */
bool routine_is_own(const struct routine *routine)
{
    static const char *const objects[] = {
        "libc.so", "libc-",   "libpthread", "librt.",  "librt-", "ld-",    "libstdc++",
        "libc++",  "libgcc_", "libgomp",    "libomp",  "libtbb", "[vdso]", "libpython",
        "libjvm",  "libuv",   "libasan",    "libtsan", NULL};
    static const char *const native[] = {
        "[",       "__",           "_IO_",       "_start",   "pthread_", "futex_",
        "lll_",    "start_thread", "std::",      "<std::",   "core::",   "<core::",
        "alloc::", "parking_lot",  "lock_api::", "runtime.", "runtime/", "internal/",
        "sync.",   "syscall.",     NULL};
    static const char *const interpreted[] = {"java.",      "jdk.",   "sun.",       "Thread.",
                                              "Condition.", "Event.", "Semaphore.", "Queue.",
                                              "Future.",    NULL};
    if (routine->kind != FRAME_NATIVE)
        return routine->kind == FRAME_INTERPRETED && !is_java_stub(routine) &&
               !starts_with_any(routine->name, interpreted);
    return !starts_with_any(routine->object, objects) && !starts_with_any(routine->name, native);
}

/* What every wait goes through, and what every thread starts in. */
static bool is_plumbing(const struct routine *routine)
{
    static const char *const names[] = {"[",
                                        "__",
                                        "pthread_",
                                        "futex_",
                                        "do_futex",
                                        "sem_",
                                        "lll_",
                                        "start_thread",
                                        "clone",
                                        "jdk.internal.",
                                        "java.util.concurrent.locks.",
                                        "java.util.concurrent.ForkJoinPool.",
                                        NULL};
    return is_java_stub(routine) || starts_with_any(routine->name, names);
}

/* The best for a row comes first. An interpreter's native functions are no more the program's than
 * the C library's are. */
enum rank { OWN_INTERPRETED, OWN, OWN_NAMELESS, LIBRARY_INTERPRETED, LIBRARY, PLUMBING, NO_RANK };

static enum rank rank_of(const struct routine *routine)
{
    const bool is_interpreted = routine->kind == FRAME_INTERPRETED;
    if (routine_is_own(routine))
        return is_interpreted ? OWN_INTERPRETED : OWN;
    if (*routine->name == '[' && strchr(routine->name, '+')) {
        struct routine named = *routine;
        named.name = "";
        return routine_is_own(&named)                  ? OWN_NAMELESS
               : starts_with(routine->object, "libc.") ? NO_RANK
                                                       : LIBRARY;
    }
    if (routine->kind != FRAME_NATIVE && !is_interpreted)
        return NO_RANK;
    if (is_plumbing(routine))
        return *routine->name == '[' || starts_with(routine->name, "__") ? NO_RANK : PLUMBING;
    return is_interpreted ? LIBRARY_INTERPRETED : LIBRARY;
}

static uint32_t find_own(const struct call_graph *graph, uint32_t leaf)
{
    enum { MOST_FRAMES = 64 };
    enum rank best = NO_RANK;
    uint32_t found = NO_ID;
    for (uint32_t call = leaf, depth = 0; call >= STACK_ROOTS && depth < MOST_FRAMES && best;
         call = graph->calls.at[call].parent, depth++) {
        enum rank rank = rank_of(&graph->routines.at[graph->calls.at[call].routine]);
        found = rank < best || best == NO_RANK ? call : found;
        best = MIN(best, rank);
    }
    return found;
}

struct error *own_call_of(struct own_calls *own, uint32_t call, uint32_t *found)
{
    TRY(vec_extend(&own->of_call, own->graph->calls.len, FILL_NO_ID));
    if (own->of_call.at[call] == NO_ID)
        own->of_call.at[call] = find_own(own->graph, call);
    *found = own->of_call.at[call];
    return NULL;
}

void own_calls_deinit(struct own_calls *own)
{
    vec_free(&own->of_call);
}
