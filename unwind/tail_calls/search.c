#include "unwind/tail_calls/search.h"

#include "unwind/tail_calls/exits.h"

/* A set of nodes is a word, whose last bit is the end of all paths. */
typedef uint64_t node_set;
enum { MOST_NODES = 63 };
#define END ((node_set)1 << MOST_NODES)

struct node {
    struct unwind_module *module;
    uint64_t address;
    bool has_frame; /* it is a function, and not the callee */
    node_set next;
};

struct edge {
    size_t node;
    uint64_t from;
    node_set to;
};

struct search {
    const address_space *space;
    const struct unwound_frame *callee;
    bool by_name;
    size_t count;
    struct node nodes[MOST_NODES]; /* breadth first, so dominators are in their order */
    VEC(struct edge) edges;
};

static void search_deinit(struct search *search)
{
    vec_free(&search->edges);
}

static node_set only(size_t node)
{
    return (node_set)1 << node;
}

/* What is not explored is taken to lead to the end, which can only cost frames. */
static node_set node_at(struct search *search, struct unwind_module *module, uint64_t address)
{
    for (size_t i = 0; i < search->count; i++) {
        if (search->nodes[i].module == module && search->nodes[i].address == address)
            return only(i);
    }
    if (search->count == MOST_NODES)
        return END;
    search->nodes[search->count] = (struct node){.module = module, .address = address};
    return only(search->count++);
}

/* The order in which the dynamic linker searched is unknown, so any definition may be the one.
 * `sole` gets a module only if there is one definition. */
static struct error *find_definitions(struct search *search, struct resolved_name *sole,
                                      node_set *to)
{
    size_t count = 0;
    *to = 0;
    vec_for_each (mapping, search->space) {
        struct unwind_module *module = mapping->module;
        struct definition found;
        TRY(exits_prepare(module));
        for (uint32_t position = 0;
             module->exits &&
             linkage_next_export(&module->exits->linkage, sole->name, &position, &found);) {
            *to |= found.is_resolver ? END : node_at(search, module, found.address);
            sole->module = count++ || found.is_resolver ? NULL : module;
            sole->address = found.address;
        }
    }
    *to = *to ? *to : END;
    return NULL;
}

/* A library calls its own exported functions by name too, each from many places. */
static struct error *follow_name(struct search *search, struct module_exits *from, const char *name,
                                 node_set *to)
{
    enum { RESOLVED_NAMES = 512 };
    search->by_name = true;
    if (!from->resolved)
        TRY_ALLOC(from->resolved = calloc(RESOLVED_NAMES, sizeof(*from->resolved)));
    struct resolved_name *known = &from->resolved[hash_pair((uintptr_t)name, 0) % RESOLVED_NAMES];
    if (known->name == name && known->space == search->space->version && known->module) {
        TRY(exits_prepare(known->module));
        *to = node_at(search, known->module, known->address);
        return NULL;
    }
    struct resolved_name found = {.name = name, .space = search->space->version};
    TRY(find_definitions(search, &found, to));
    *known = found;
    return NULL;
}

static struct error *follow(struct search *search, struct unwind_module *module,
                            const struct exit *exit, node_set *to)
{
    if (exit->target.name)
        return follow_name(search, module->exits, exit->target.name, to);
    *to = exit->target.address ? node_at(search, module, exit->target.address) : END;
    return NULL;
}

/* Whether a stub's function may be yet to run: the callee is a stub or a veneer itself, or the
 * dynamic linker, which the first call through a stub goes to. */
static bool may_be_linking(const struct unwound_frame *callee)
{
    const struct module_exits *exits = callee->module->exits;
    struct code_range function;
    struct definition found;
    return exits && (linkage_is_stub(&exits->linkage, callee->address) ||
                     !function_bounds_find(&exits->bounds, callee->address, &function) ||
                     linkage_next_export(&exits->linkage, "_r_debug", &(uint32_t){0}, &found));
}

/* Most calls enter the callee itself, and then its code need not be read. */
static bool is_callee(const struct search *search, const struct node *node)
{
    const struct module_exits *exits = node->module->exits;
    struct code_range function;
    return node->module == search->callee->module &&
           function_bounds_find(&exits->bounds, search->callee->address, &function) &&
           function.start == node->address;
}

static struct error *explore(struct search *search, size_t id)
{
    struct node *node = &search->nodes[id];
    struct entered code;
    node->next = END;
    if (is_callee(search, node))
        return NULL;
    TRY(exits_of_code(node->module, node->address, &code));
    if (code.is_function ? node->module == search->callee->module &&
                               entered_holds(&code, search->callee->address)
                         : may_be_linking(search->callee))
        return NULL;
    node->has_frame = code.is_function;
    node->next = 0;
    vec_for_each (exit, &code.exits) {
        /* Nothing after a jump that may lead anywhere is on every path. */
        struct edge edge = {.node = id, .from = exit->from, .to = END};
        if (!code.goes_anywhere)
            TRY(follow(search, node->module, exit, &edge.to));
        node->next |= edge.to;
        TRY(vec_push(&search->edges, edge));
    }
    return NULL;
}

static bool reaches_end(const struct search *search, node_set from, node_set avoided)
{
    node_set seen = avoided;
    for (node_set left; (left = from & ~seen) && !(left & END);) {
        size_t node = (size_t)__builtin_ctzll(left);
        seen |= only(node);
        from |= search->nodes[node].next;
    }
    return from & END;
}

static uint64_t address_in(const struct search *search, size_t node)
{
    uint64_t from = 0;
    size_t ways = 0;
    vec_for_each (edge, &search->edges) {
        if (edge->node == node && reaches_end(search, edge->to, only(node))) {
            from = edge->from;
            ways++;
        }
    }
    return ways == 1 && from ? from : search->nodes[node].address;
}

struct error *tail_calls_search(const address_space *space, const struct unwound_frame *caller,
                                const struct unwound_frame *callee, frame_vec *restored,
                                bool *by_name)
{
    *by_name = false;
    TRY(exits_prepare(caller->module));
    TRY(exits_prepare(callee->module));
    if (!caller->module->exits)
        return NULL;
    CLEANUP(search_deinit) struct search search = {.space = space, .callee = callee};
    struct exit call;
    node_set first;
    TRY(exits_of_call(caller->module, caller->address + 1, &call));
    TRY(follow(&search, caller->module, &call, &first));
    for (size_t node = 0; node < search.count; node++)
        TRY(explore(&search, node));
    *by_name = search.by_name;
    /* With no path at all, the code or the stack is not what it seems. */
    if (!reaches_end(&search, first, 0))
        return NULL;
    for (size_t node = 0; node < search.count; node++) {
        if (search.nodes[node].has_frame && !reaches_end(&search, first, only(node)))
            TRY(vec_push(restored, (struct unwound_frame){.module = search.nodes[node].module,
                                                          .address = address_in(&search, node),
                                                          .provenance = FRAME_TAIL_CALL}));
    }
    return NULL;
}
