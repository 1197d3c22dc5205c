#include "analysis/threading/own_code.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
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
        return routine->kind == FRAME_INTERPRETED && !starts_with_any(routine->name, interpreted);
    return !starts_with_any(routine->object, objects) && !starts_with_any(routine->name, native);
}

/* An interpreter's native functions are no more the program's than the C library's are. */
static uint32_t find_own(const struct call_graph *graph, uint32_t leaf)
{
    enum { MOST_FRAMES = 64 };
    uint32_t native = NO_ID, nameless = NO_ID, library = NO_ID, outermost = NO_ID;
    for (uint32_t call = leaf, depth = 0; call >= STACK_ROOTS && depth < MOST_FRAMES;
         call = graph->calls.at[call].parent, depth++) {
        const struct routine *routine = &graph->routines.at[graph->calls.at[call].routine];
        bool own = routine_is_own(routine);
        if (own && routine->kind == FRAME_INTERPRETED)
            return call;
        if (own && native == NO_ID)
            native = call;
        struct routine named = *routine;
        named.name = "";
        if (nameless == NO_ID && *routine->name == '[' && strchr(routine->name, '+') &&
            routine_is_own(&named))
            nameless = call;
        if (routine->kind == FRAME_NATIVE && *routine->name != '[' &&
            !starts_with(routine->name, "__"))
            library = library == NO_ID ? call : library;
        outermost = call;
    }
    const uint32_t choices[] = {native, nameless, library};
    for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
        if (choices[i] != NO_ID)
            return choices[i];
    }
    return outermost;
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
