#include "unwind/runtimes/hotspot/loops.h"

#include "unwind/runtimes/hotspot/flow.h"

enum { LONGEST_WALK = 2048, MOST_LOOPS = 256 };

/* A loop of so few instructions is part of an intrinsic: String.indexOf's first copies a pattern.
 */
enum { LONGEST_PRELUDE = 4 };

struct loop {
    struct loop_scopes scopes;
    uint32_t head;
    uint32_t writes; /* the registers that it changes */
    uint32_t steps;
};

struct survey {
    flow_steps flow;
    VEC(struct loop) loops; /* in the order of execution */
    id_vec loop_at;         /* by head */
    id_vec visited;         /* by step: the registers that were wanted there, and VISITED */
};

enum { VISITED = USE_FLAGS << 1 };

static void survey_deinit(struct survey *survey)
{
    vec_free(&survey->flow);
    vec_free(&survey->loops);
    vec_free(&survey->loop_at);
    vec_free(&survey->visited);
}

static struct loop *loop_of(const struct survey *survey, uint32_t head)
{
    return head == NO_ID ? NULL : &survey->loops.at[survey->loop_at.at[head]];
}

/* A place in a walk back from a loop's tests, with the registers that its counter comes from. */
struct place {
    uint32_t step, wanted;
};

typedef VEC(struct place) places;

/* The outermost loop that has the step and not `loop`; or NULL. */
static const struct loop *earlier_loop(const struct survey *survey, uint32_t step,
                                       const struct loop *loop)
{
    const flow_steps *flow = &survey->flow;
    uint32_t found = NO_ID;
    if (flow_is_within(flow, step, loop->head))
        return NULL;
    for (uint32_t head = flow->at[step].loop;
         head != NO_ID && !flow_is_within(flow, loop->head, head); head = flow->at[head].outer)
        found = head;
    return loop_of(survey, found);
}

static struct error *push_exits(const flow_steps *flow, uint32_t head, places *pending)
{
    for (uint32_t at = 0; at < flow->len; at++) {
        const struct flow_step *step = &flow->at[at];
        if (step->loop == head && step->to[0] != NO_ID && step->to[1] != NO_ID &&
            !(flow_is_within(flow, step->to[0], head) && flow_is_within(flow, step->to[1], head)))
            TRY(vec_push(pending, (struct place){.step = at, .wanted = USE_FLAGS}));
    }
    return NULL;
}

/* Breadth first, so the nearest scope is met first. */
static struct error *look_before(struct survey *survey, struct loop *loop)
{
    const flow_steps *flow = &survey->flow;
    struct loop_scopes *scopes = &loop->scopes;
    AUTO_VEC places pending = {0};
    TRY(push_exits(flow, loop->head, &pending));
    memset(survey->visited.at, 0, flow->len * sizeof(*survey->visited.at));
    bool follows_other = false, is_check = false;
    for (size_t turn = 0; turn < MIN(pending.len, LONGEST_WALK); turn++) {
        struct place place = pending.at[turn];
        const struct flow_step *step = &flow->at[place.step];
        const struct loop *earlier = earlier_loop(survey, place.step, loop);
        if (earlier && (earlier->writes & place.wanted & ~USE_FLAGS)) {
            scopes->own = earlier->scopes.own;
            scopes->follows_check = earlier->scopes.follows_check;
            scopes->before = earlier->scopes.own ? earlier->scopes.own : earlier->scopes.before;
            return NULL;
        }
        follows_other |= earlier && earlier->steps > LONGEST_PRELUDE;
        const uint32_t met = !earlier              ? step->scope
                             : earlier->scopes.own ? earlier->scopes.own
                                                   : earlier->scopes.before;
        if (!scopes->before) {
            scopes->before = met;
            is_check = earlier ? earlier->scopes.follows_check : step->kind == TRACED_BRANCH;
        }
        if (earlier || met)
            continue;
        if (step->use.writes & place.wanted)
            place.wanted = (place.wanted & ~step->use.writes) | step->use.reads;
        flow_for_each_edge_to (edge, flow, place.step) {
            uint32_t *visited = &survey->visited.at[edge / 2];
            if (flow_closes_loop(flow, edge / 2, place.step) ||
                !((place.wanted | VISITED) & ~*visited))
                continue;
            *visited |= place.wanted | VISITED;
            TRY(vec_push(&pending, (struct place){.step = edge / 2, .wanted = place.wanted}));
        }
    }
    scopes->own = follows_other ? 0 : scopes->before;
    scopes->follows_check = scopes->own && is_check;
    return NULL;
}

static int compare_heads(const void *left, const void *right, void *context)
{
    const flow_steps *flow = context;
    const struct loop *a = left, *b = right;
    return COMPARE(flow->at[b->head].left, flow->at[a->head].left);
}

static struct error *list_loops(struct survey *survey)
{
    flow_steps *flow = &survey->flow;
    for (uint32_t at = 0; at < flow->len; at++) {
        if (flow->at[at].loop == at)
            TRY(vec_push(&survey->loops, (struct loop){.head = at}));
    }
    vec_sort_with(&survey->loops, compare_heads, flow);
    TRY(vec_extend(&survey->loop_at, flow->len, 0));
    TRY(vec_extend(&survey->visited, flow->len, 0));
    for (uint32_t i = 0; i < survey->loops.len; i++)
        survey->loop_at.at[survey->loops.at[i].head] = i;
    return NULL;
}

/* A loop's own poll says the most, since a check may be that of a method that it calls. */
static void look_inside(const struct survey *survey)
{
    vec_for_each (step, &survey->flow) {
        struct loop *loop = loop_of(survey, step->loop);
        if (loop && step->is_poll)
            loop->scopes.poll = step->scope;
        if (loop && step->scope)
            loop->scopes.own = loop->scopes.poll ? loop->scopes.poll : step->scope;
        for (; loop; loop = loop_of(survey, survey->flow.at[loop->head].outer)) {
            loop->writes |= step->use.writes;
            loop->steps++;
        }
    }
}

struct error *loops_read(loop_list *loops, const struct vm *vm, const struct code *code,
                         uint64_t entry)
{
    CLEANUP(survey_deinit) struct survey survey = {0};
    TRY(vec_push(loops, (struct loop_scopes){0}));
    TRY(flow_read(&survey.flow, vm, code, entry));
    TRY(list_loops(&survey));
    if (!survey.loops.len || survey.loops.len > MOST_LOOPS)
        return NULL;
    look_inside(&survey);
    vec_for_each (loop, &survey.loops) {
        const struct loop *outer = loop_of(&survey, survey.flow.at[loop->head].outer);
        if (outer && !loop->scopes.poll)
            loop->scopes.poll = outer->scopes.poll;
        loop->scopes.is_bare = !loop->scopes.own;
        if (loop->scopes.is_bare)
            TRY(look_before(&survey, loop));
    }
    const struct loop *last = NULL;
    vec_for_each (step, &survey.flow) {
        const struct loop *loop = loop_of(&survey, step->loop);
        if (loop == last)
            continue;
        last = loop;
        TRY(vec_push(loops, loop ? loop->scopes : (struct loop_scopes){0}));
        vec_last(loops)->offset = step->offset;
    }
    return NULL;
}
