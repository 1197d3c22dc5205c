#include "report/text/folding.h"

bool is_start_up(const char *function)
{
    static const char *const names[] = {"_start",
                                        "clone",
                                        "__clone",
                                        "clone3",
                                        "__clone3",
                                        "__GI___clone3",
                                        "start_thread",
                                        "thread_start",
                                        "runtime.main",
                                        "runtime.goexit",
                                        "execute_native_thread_routine"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (strcmp(function, names[i]) == 0)
            return true;
    }
    return starts_with(function, "__libc_start_") || starts_with(function, "std::rt::lang_start");
}

/* A line that stood for one frame would save nothing. */
static void fold_range(struct chain_link *links, size_t from, size_t to, enum fold fold)
{
    for (size_t i = from; from + 1 < to && i < to; i++)
        links[i].fold = fold;
}

static bool is_kernel(const struct node *node)
{
    return node->kernel > node->total.weight / 2;
}

static const char *object_of(const struct call_graph *graph, const struct node *node)
{
    return node->routine == NO_ID ? NULL
           : is_kernel(node)      ? ""
                                  : graph->routines.at[node->routine].object;
}

void fold_chain(const struct call_graph *graph, struct chain_link *links, size_t count)
{
    enum { LONGEST_WHOLE = 12, OUTERMOST = 3, INNERMOST = 10, INNERMOST_OF_KERNEL = 1 };
    if (count <= LONGEST_WHOLE)
        return;
    size_t first = 0;
    while (first + 1 < count && (links[first].node->kind == NODE_THREAD))
        first++;
    size_t start = first;
    while (start + 1 < count && is_start_up(links[start].node->name))
        start++;
    fold_range(links, first, start, FOLD_START_UP);
    for (size_t from = start, to; from < count; from = to) {
        const char *object = object_of(graph, links[from].node);
        for (to = from + 1; to < count && object_of(graph, links[to].node) == object;)
            to++;
        /* Without user frames before them, the kernel's are what there is to see. */
        if (is_kernel(links[from].node) && from > start)
            fold_range(links, from, to - INNERMOST_OF_KERNEL, FOLD_KERNEL);
        else if (to - from > OUTERMOST + INNERMOST)
            fold_range(links, from + OUTERMOST, to - INNERMOST, FOLD_OUTER);
    }
}
