#include "unwind/runtimes/hotspot/loop_owner.h"

enum { DEEPEST = 64 };

/* A scope and those around it, the compiled method's first. */
struct chain {
    struct scope at[DEEPEST];
    size_t len;
};

static void read_chain(const struct vm *vm, const struct scopes *scopes, uint32_t id,
                       struct chain *chain)
{
    size_t first = DEEPEST;
    for (; id && first; id = chain->at[first].outer)
        chain->at[--first] = scopes_get(scopes, vm, id);
    chain->len = id ? 0 : DEEPEST - first;
    memmove(chain->at, chain->at + first, chain->len * sizeof(*chain->at));
}

struct bytecodes {
    uint32_t lowest, highest;
};

/* Stores where a loop starts that does so in `starts`, and ends after the scope's bytecode. No
 * opcode is as high as the first byte of a short way back, so the bytes need no decoding. */
static struct error *find_loop(struct metadata *metadata, const struct blob *blob,
                               struct scope scope, struct bytecodes starts, uint32_t *start)
{
    enum { IFEQ = 0x99, GOTO = 0xa7, IFNULL = 0xc6, IFNONNULL = 0xc7, BACKWARDS = 0xf0 };
    const struct method *method;
    uint8_t code[4 * KIB];
    *start = NO_BYTECODE;
    TRY(methods_find(&metadata->methods, &metadata->vm, &metadata->history, scope.method,
                     MAX(blob->found, metadata->history.sampled), &method));
    if (!method || scope.bytecode >= method->code_size)
        return NULL;
    const size_t size = MIN(method->code_size - scope.bytecode, sizeof(code));
    if (!memory_read(&metadata->vm.memory, method->code + scope.bytecode, code, size))
        return NULL;
    for (uint32_t at = 0; at + 2 < size && *start == NO_BYTECODE; at++) {
        const bool jumps =
            (code[at] >= IFEQ && code[at] <= GOTO) || code[at] == IFNULL || code[at] == IFNONNULL;
        const uint32_t target =
            scope.bytecode + at + (uint32_t)(int16_t)(code[at + 1] << 8 | code[at + 2]);
        if (jumps && code[at + 1] >= BACKWARDS && target >= starts.lowest &&
            target <= starts.highest)
            *start = target;
    }
    return NULL;
}

/* Leaves the innermost scope that is in a loop, and those around it. */
static struct error *cut_to_loop(struct metadata *metadata, const struct blob *blob,
                                 struct chain *chain)
{
    for (; chain->len; chain->len--) {
        const struct scope scope = *vec_last(chain);
        uint32_t start;
        TRY(find_loop(metadata, blob, scope, (struct bytecodes){.highest = scope.bytecode},
                      &start));
        if (start != NO_BYTECODE)
            break;
    }
    return NULL;
}

/* How many methods both are in, by the same calls. */
static size_t count_common(const struct chain *a, const struct chain *b)
{
    size_t count = 0;
    while (count < MIN(a->len, b->len) && a->at[count].method == b->at[count].method &&
           (!count || a->at[count - 1].bytecode == b->at[count - 1].bytecode))
        count++;
    return count;
}

/* What runs between two scopes is in the innermost method that has both. */
static struct error *choose_between(struct metadata *metadata, const struct blob *blob,
                                    const struct loop_scopes *loop, uint32_t next,
                                    size_t deeper_than, struct scope *owner)
{
    struct chain before, after;
    read_chain(&metadata->vm, &blob->code.scopes, loop->before, &before);
    read_chain(&metadata->vm, &blob->code.scopes, next, &after);
    const size_t common = MAX(count_common(&before, &after), 1);
    if (common <= deeper_than)
        return NULL;
    struct scope scope =
        before.len ? before.at[common - 1] : (struct scope){.method = blob->method};
    const struct bytecodes between = {.lowest = scope.bytecode,
                                      .highest =
                                          after.len ? after.at[common - 1].bytecode : UINT16_MAX};
    *owner = scope;
    return find_loop(metadata, blob, scope, between, &owner->bytecode);
}

struct error *loop_owner_find(struct metadata *metadata, struct blob *blob, uint64_t address,
                              uint32_t next, struct scope *owner)
{
    const struct vm *vm = &metadata->vm;
    *owner = (struct scope){0};
    if (!blob->loops.len) {
        TRY(loops_read(&blob->loops, vm, &blob->code, blob->prologue_end));
        metadata->code.bytes += blob->loops.cap * sizeof(*blob->loops.at);
    }
    const struct loop_scopes *loop =
        &blob->loops.at[vec_upper_bound(&blob->loops, offset, address - blob->code.start) - 1];
    if (!loop->in_loop)
        return NULL;
    struct chain own, poll;
    read_chain(vm, &blob->code.scopes, loop->own, &own);
    read_chain(vm, &blob->code.scopes, loop->poll, &poll);
    TRY(cut_to_loop(metadata, blob, &own));
    const struct chain *deeper = own.len > poll.len ? &own : &poll;
    if (deeper->len)
        *owner = *vec_last(deeper);
    return loop->is_bare ? choose_between(metadata, blob, loop, next, deeper->len, owner) : NULL;
}
