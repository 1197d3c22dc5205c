#include "unwind/runtimes/hotspot/owners.h"

#include "unwind/runtimes/hotspot/flow.h"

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

/* Those from the scope's on, as far as there is room. */
struct code_copy {
    uint8_t at[4 * KIB];
    size_t len;
};

static struct error *read_bytecodes(struct metadata *metadata, const struct blob *blob,
                                    struct scope scope, struct code_copy *code)
{
    const struct method *method;
    TRY(methods_find(&metadata->methods, &metadata->vm, &metadata->history, scope.method,
                     MAX(blob->found, metadata->history.sampled), &method));
    code->len = method && scope.bytecode < method->code_size
                    ? MIN(method->code_size - scope.bytecode, sizeof(code->at))
                    : 0;
    if (code->len &&
        !memory_read(&metadata->vm.memory, method->code + scope.bytecode, code->at, code->len))
        code->len = 0;
    return NULL;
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
    struct code_copy copy;
    TRY(read_bytecodes(metadata, blob, scope, &copy));
    const uint8_t *code = copy.at;
    *start = NO_BYTECODE;
    for (uint32_t at = 0; at + 2 < copy.len && *start == NO_BYTECODE; at++) {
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
struct between {
    struct scope scope; /* as the first has it */
    size_t depth;
    struct bytecodes bytecodes;
};

static struct between find_between(const struct vm *vm, const struct blob *blob, uint32_t first,
                                   uint32_t second)
{
    struct chain before, after;
    read_chain(vm, &blob->code.scopes, first, &before);
    read_chain(vm, &blob->code.scopes, second, &after);
    const size_t depth = MAX(count_common(&before, &after), 1);
    const struct scope scope =
        before.len ? before.at[depth - 1] : (struct scope){.method = blob->method};
    return (struct between){
        .scope = scope,
        .depth = depth,
        .bytecodes = {.lowest = scope.bytecode,
                      .highest = after.len ? after.at[depth - 1].bytecode : UINT16_MAX}};
}

/* An intrinsic's arguments are checked just before it, with the scope of the invoke; and there is a
 * check for room before an object is cleared. */
static struct error *find_checked(struct metadata *metadata, const struct blob *blob,
                                  uint32_t check, bool or_allocation, struct scope *owner)
{
    enum { INVOKEVIRTUAL = 0xb6, INVOKEINTERFACE = 0xb9, ANEWARRAY = 0xbd };
    const struct scope scope = scopes_get(&blob->code.scopes, &metadata->vm, check);
    struct code_copy code;
    TRY(read_bytecodes(metadata, blob, scope, &code));
    if (code.len && code.at[0] >= INVOKEVIRTUAL &&
        code.at[0] <= (or_allocation ? ANEWARRAY : INVOKEINTERFACE))
        *owner = scope;
    return NULL;
}

static struct error *find_loop_at(struct metadata *metadata, struct blob *blob, uint64_t address,
                                  const struct loop_scopes **loop)
{
    if (!blob->loops.len) {
        TRY(loops_read(&blob->loops, &metadata->vm, &blob->code, blob->prologue_end));
        metadata->code.bytes += blob->loops.cap * sizeof(*blob->loops.at);
    }
    *loop = &blob->loops.at[vec_upper_bound(&blob->loops, offset, address - blob->code.start) - 1];
    return NULL;
}

/* Stores the owner if the loop has one that is at least that deep. */
static struct error *choose_by_loop(struct metadata *metadata, const struct blob *blob,
                                    const struct loop_scopes *loop, size_t depth,
                                    struct scope *owner)
{
    struct chain own, poll;
    read_chain(&metadata->vm, &blob->code.scopes, loop->own, &own);
    read_chain(&metadata->vm, &blob->code.scopes, loop->poll, &poll);
    TRY(cut_to_loop(metadata, blob, &own));
    const struct chain *deeper = own.len > poll.len ? &own : &poll;
    if (deeper->len && deeper->len >= depth)
        *owner = *vec_last(deeper);
    return NULL;
}

struct error *owner_of_loop(struct metadata *metadata, struct blob *blob, uint64_t address,
                            uint32_t next, struct scope *owner)
{
    const struct loop_scopes *loop;
    *owner = (struct scope){0};
    TRY(find_loop_at(metadata, blob, address, &loop));
    if (!loop->is_bare)
        return choose_by_loop(metadata, blob, loop, 0, owner);
    if (loop->follows_check)
        TRY(find_checked(metadata, blob, loop->own, true, owner));
    if (owner->method)
        return NULL;
    const struct between between = find_between(&metadata->vm, blob, loop->before, next);
    *owner = between.scope;
    TRY(find_loop(metadata, blob, between.scope, between.bytecodes, &owner->bytecode));
    return choose_by_loop(metadata, blob, loop, between.depth, owner);
}

/* System.arraycopy calls its stub with no safepoint; Math.sin has no check either. */
struct error *owner_of_call(struct metadata *metadata, struct blob *blob, uint64_t address,
                            uint32_t next, struct scope *owner)
{
    enum { CHECK_TO_CALL = 32 }; /* instructions, at most */
    const struct vm *vm = &metadata->vm;
    AUTO_VEC flow_steps flow = {0};
    const struct flow_step *before;
    size_t distance;
    *owner = (struct scope){0};
    TRY(flow_read(&flow, vm, &blob->code, blob->prologue_end));
    TRY(flow_scope_before(&flow, (uint32_t)(address - blob->code.start), &before, &distance));
    if (before && before->kind == TRACED_BRANCH && distance <= CHECK_TO_CALL)
        TRY(find_checked(metadata, blob, before->scope, false, owner));
    if (owner->method)
        return NULL;
    const struct between between = find_between(vm, blob, before ? before->scope : 0, next);
    const struct loop_scopes *loop;
    *owner = between.scope;
    owner->bytecode = NO_BYTECODE;
    TRY(find_loop_at(metadata, blob, address, &loop));
    return choose_by_loop(metadata, blob, loop, between.depth + 1, owner);
}
