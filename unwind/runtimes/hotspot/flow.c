#include "unwind/runtimes/hotspot/flow.h"

enum { LARGEST_CODE = 128 * KIB, DEEPEST_LOOP = 64 };

/* Until link_steps(), `to[1]` holds the offset of a jump's target. */
static struct error *decode(flow_steps *flow, const struct code *code, const uint8_t *bytes,
                            uint64_t address)
{
    struct traced_instruction last = {.kind = TRACED_OTHER};
    for (bool follows_call = false; address < code->end; address = last.next) {
        const uint32_t offset = (uint32_t)(address - code->start);
        if (!arch_trace(NULL, bytes + offset, code->end - address, address, &last))
            break;
        const bool calls = last.kind == TRACED_CALL;
        const uint32_t poll = follows_call ? 0 : scopes_at(&code->scopes, offset);
        const uint64_t target = last.target - code->start;
        TRY(vec_push(flow,
                     (struct flow_step){
                         .offset = offset,
                         .kind = last.kind,
                         .use = arch_register_use(bytes + offset, code->end - address),
                         .scope = calls ? scopes_at(&code->scopes, last.next - code->start) : poll,
                         .is_poll = poll && !calls,
                         .to = {NO_ID, target < LARGEST_CODE ? (uint32_t)target : NO_ID},
                         .first_in = NO_ID,
                         .loop = NO_ID,
                         .outer = NO_ID}));
        follows_call = calls;
    }
    return NULL;
}

static void add_edge(flow_steps *flow, uint32_t edge, uint32_t to)
{
    flow->at[edge / 2].to[edge % 2] = to;
    flow->at[edge / 2].next_in[edge % 2] = flow->at[to].first_in;
    flow->at[to].first_in = edge;
}

static uint32_t scope_of_slow_path(const flow_steps *flow, uint32_t at)
{
    const size_t end = MIN(at + LONGEST_SLOW_PATH, flow->len) - 1;
    while (at < end && flow->at[at].kind == TRACED_OTHER)
        at++;
    return flow->at[at].kind == TRACED_CALL ? flow->at[at].scope : 0;
}

static void link_steps(flow_steps *flow)
{
    for (uint32_t at = 0; at < flow->len; at++) {
        struct flow_step *step = &flow->at[at];
        const uint32_t target = step->to[1];
        const uint32_t after = (uint32_t)vec_upper_bound(flow, offset, target);
        step->to[1] = NO_ID;
        if (!after || flow->at[after - 1].offset != target)
            continue;
        add_edge(flow, 2 * at + 1, after - 1);
        if (step->kind == TRACED_BRANCH && after - 1 > at && !step->scope)
            step->scope = scope_of_slow_path(flow, after - 1);
    }
    for (uint32_t at = 0; at + 1 < flow->len; at++) {
        const enum traced_kind kind = flow->at[at].kind;
        /* A call that deoptimises never returns. What follows it and its nop is another block. */
        const bool ends_call = kind == TRACED_CALL ||
                               (at && flow->at[at - 1].kind == TRACED_CALL && kind == TRACED_OTHER);
        if (kind != TRACED_JUMP && kind != TRACED_RETURN && kind != TRACED_TRAP &&
            !(ends_call && flow->at[at + 1].first_in != NO_ID))
            add_edge(flow, 2 * at, at + 1);
    }
}

/* Depth first, from the entry and then from whatever only a switch or an exception leads to. */
static struct error *search(flow_steps *flow, id_vec *order)
{
    AUTO_VEC id_vec path = {0};
    uint32_t time = 0;
    for (uint32_t root = 0; root < flow->len; root++) {
        if (!flow->at[root].entered)
            TRY(vec_push(&path, root));
        while (path.len) {
            struct flow_step *step = &flow->at[*vec_last(&path)];
            if (!step->entered) {
                step->entered = ++time;
                TRY(vec_push(order, *vec_last(&path)));
            }
            const size_t side = step->to[0] == NO_ID || flow->at[step->to[0]].entered;
            if (step->to[side] != NO_ID && !flow->at[step->to[side]].entered) {
                TRY(vec_push(&path, step->to[side]));
            } else {
                step->left = ++time;
                path.len--;
            }
        }
    }
    return NULL;
}

bool flow_closes_loop(const flow_steps *flow, uint32_t from, uint32_t to)
{
    return flow->at[to].entered <= flow->at[from].entered &&
           flow->at[to].left >= flow->at[from].left;
}

bool flow_is_within(const flow_steps *flow, uint32_t step, uint32_t head)
{
    uint32_t loop = flow->at[step].loop;
    while (loop != NO_ID && loop != head)
        loop = flow->at[loop].outer;
    return loop != NO_ID;
}

struct error *flow_scope_before(const flow_steps *flow, uint32_t offset,
                                const struct flow_step **found, size_t *distance)
{
    AUTO_VEC id_vec pending = {0};
    AUTO_VEC id_vec distances = {0};
    const uint32_t after = (uint32_t)vec_upper_bound(flow, offset, offset);
    *found = NULL;
    if (after)
        TRY(vec_push(&pending, after - 1));
    TRY(vec_extend(&distances, flow->len, 0));
    for (size_t turn = 0; turn < pending.len && !*found; turn++) {
        const uint32_t at = pending.at[turn];
        *distance = distances.at[at];
        *found = flow->at[at].scope ? &flow->at[at] : NULL;
        flow_for_each_edge_to (edge, flow, at) {
            if (distances.at[edge / 2])
                continue;
            distances.at[edge / 2] = distances.at[at] + 1;
            TRY(vec_push(&pending, edge / 2));
        }
    }
    return NULL;
}

static struct error *push_sources(const flow_steps *flow, uint32_t step, uint32_t head,
                                  id_vec *pending)
{
    flow_for_each_edge_to (edge, flow, step) {
        if (flow_closes_loop(flow, edge / 2, head))
            TRY(vec_push(pending, edge / 2));
    }
    return NULL;
}

/* Goes backwards from the edges that close the loop. Those inside it are known by now, and are
 * passed in one step. Stores how deep they lie. */
static struct error *fill_loop(flow_steps *flow, uint32_t head, id_vec *pending, size_t *deepest)
{
    TRY(push_sources(flow, head, head, pending));
    if (pending->len)
        flow->at[head].loop = head;
    while (pending->len) {
        uint32_t at = pending->at[--pending->len];
        uint32_t *around = &flow->at[at].loop;
        for (size_t depth = 1; *around != NO_ID; depth++) {
            at = *around;
            around = &flow->at[at].outer;
            *deepest = MAX(*deepest, depth);
        }
        if (at == head)
            continue;
        *around = head;
        TRY(push_sources(flow, at, head, pending));
    }
    return NULL;
}

struct error *flow_read(flow_steps *flow, const struct vm *vm, const struct code *code,
                        uint64_t entry)
{
    const uint64_t size = code->end - code->start;
    if (size > LARGEST_CODE || entry - code->start >= size)
        return NULL;
    AUTO_FREE uint8_t *bytes = malloc(size);
    TRY_ALLOC(bytes);
    if (memory_read(&vm->memory, code->start, bytes, size))
        TRY(decode(flow, code, bytes, entry));
    link_steps(flow);
    AUTO_VEC id_vec order = {0};
    AUTO_VEC id_vec pending = {0};
    TRY(search(flow, &order));
    size_t deepest = 0;
    while (order.len && deepest <= DEEPEST_LOOP)
        TRY(fill_loop(flow, order.at[--order.len], &pending, &deepest));
    if (deepest > DEEPEST_LOOP)
        flow->len = 0;
    return NULL;
}
