#include "unwind/runtimes/python/python.h"

#include "unwind/runtimes/python/frames.h"
#include "unwind/runtimes/python/roles.h"

/* A sample whose frames are unknown keeps its weight, under a name that no function has. */
#define PYTHON_UNREAD "[Python frames not read]"
#define NATIVE_UNREAD "[native frames not read]"

struct python {
    const struct runtime_process *process;
    struct python_build build;
    struct python_stack stack;
    void *memo; /* for waits, which no capture has run on; made at the first */
    /* The registers of some eval call, with sp and fp counted from its anchor. All have one layout.
     */
    struct walked_frame eval;
};

static void destroy(void *state)
{
    struct python *python = state;
    vec_free(&python->stack.frames);
    vec_free(&python->stack.calls);
    free(python->memo);
    free(python);
}

static struct error *create(const struct runtime_process *process, void **state)
{
    struct python_build build;
    *state = NULL;
    if (!python_identify(process, &build))
        return NULL;
    struct capture capture = {.take = python_take, .needs_no_registers = true};
    _Static_assert(sizeof(build) <= sizeof(capture.settings), "the settings hold a build");
    memcpy(capture.settings, &build, sizeof(build));
    TRY(process->set_capture(process, &capture));
    TRY(roles_survey(process));
    struct python *python = malloc(sizeof(*python));
    TRY_ALLOC(python);
    *python = (struct python){.process = process, .build = build};
    *state = python;
    return NULL;
}

static struct error *read_stack(struct python *python, const struct runtime_sample *sample)
{
    python->stack.calls.len = 0;
    if (!sample->snapshot)
        return NULL;
    if (sample->snapshot->source) {
        if (!python->memo)
            TRY_ALLOC(python->memo = calloc(1, CAPTURE_MEMO_SIZE));
        struct held_thread thread = {.pid = python->process->pid,
                                     .tid = sample->tid,
                                     .registers = *sample->registers,
                                     .copy = sample->copy,
                                     .memo = python->memo};
        python_take(&python->build, &thread, sample->snapshot);
    }
    return python_read_stack(&python->build, &sample->copy, sample->snapshot, &python->stack);
}

static struct error *find_registers(void *state, const struct snapshot *snapshot,
                                    struct registers *registers)
{
    struct python *python = state;
    TRY(python_read_stack(&python->build, &(struct memory_bytes){0}, snapshot, &python->stack));
    if (!python->stack.calls.len || !python->eval.ip)
        return NULL;
    uint64_t anchor = python->stack.calls.at[0].anchor;
    registers->at[host_arch.ip] = python->eval.ip;
    registers->at[host_arch.sp] = anchor + python->eval.sp;
    registers->at[host_arch.fp] = anchor + python->eval.fp;
    return NULL;
}

/* Merges the two stacks of one sample, from the leaf outwards. */
struct merge {
    struct python *python;
    const struct runtime_sample *sample;
    struct unwound *out;
    size_t call, frame; /* the next ones to place */
    size_t marker_end;  /* out's length after the last marker */
    bool past_eval, any_unread;
};

static struct error *add_marker(struct merge *merge, const char *name)
{
    if (!merge->marker_end || merge->marker_end != merge->out->frames.len)
        TRY(merge->sample->add_frame(merge->sample, &(struct interpreted_frame){.name = name},
                                     merge->out));
    merge->marker_end = merge->out->frames.len;
    return NULL;
}

static struct error *add_unread(struct merge *merge)
{
    merge->any_unread = true;
    return add_marker(merge, PYTHON_UNREAD);
}

static struct error *add_frames_until(struct merge *merge, size_t end)
{
    struct python *python = merge->python;
    for (; merge->frame < end; merge->frame++) {
        struct interpreted_frame frame;
        enum code_outcome outcome = code_describe(&python->build, merge->sample->snapshot,
                                                  &python->stack.frames.at[merge->frame], &frame);
        if (outcome == CODE_NAMED)
            TRY(merge->sample->add_frame(merge->sample, &frame, merge->out));
        else if (outcome == CODE_UNREADABLE)
            TRY(add_unread(merge));
    }
    return NULL;
}

static struct error *add_call(struct merge *merge)
{
    return add_frames_until(merge, merge->python->stack.calls.at[merge->call++].end);
}

static const struct eval_call *next_call(const struct merge *merge)
{
    const struct python_stack *stack = &merge->python->stack;
    return merge->call < stack->calls.len ? &stack->calls.at[merge->call] : NULL;
}

static enum native_role role_at(const struct python *python, const struct walked_frame *walked)
{
    return walked->frame.module == python->process->mapping.module ? role_of(&walked->frame)
                                                                   : ROLE_KEPT;
}

/* By address alone, since the cold part of a stripped eval function has no name, and a step by
 * frame pointer from the JIT's code passes over the eval call. */
static bool holds_call(const struct merge *merge, const walked_frames *all,
                       const struct walked_frame *walked)
{
    const struct eval_call *call = next_call(merge);
    if (!call || (walked->frame.module != merge->python->process->mapping.module &&
                  !merge->python->stack.is_own))
        return false;
    const struct walked_frame *caller = walked;
    while (caller < vec_last(all) && caller->sp == walked->sp)
        caller++;
    return call->anchor >= walked->sp && call->anchor < caller->sp;
}

/* Whether the interpreter seems to have called this generated code. Its JIT's code runs in an eval
 * call's frame, which the step to the caller passes over. */
static bool hides_eval(const struct python *python, const walked_frames *all,
                       const struct walked_frame *walked)
{
    return !walked->frame.module->file && walked < vec_last(all) &&
           role_at(python, walked + 1) == ROLE_FOLDED;
}

static struct error *add_walked(struct merge *merge, const walked_frames *all,
                                const struct walked_frame *walked)
{
    enum native_role role = role_at(merge->python, walked);
    bool is_last = walked == vec_last(all), is_cut = stack_end_is_cut(merge->out->end);
    bool is_innermost = !merge->past_eval, is_read = merge->python->stack.calls.len;
    if (holds_call(merge, all, walked)) {
        merge->past_eval = true;
        uint64_t anchor = next_call(merge)->anchor;
        if (walked->frame.module != merge->python->process->mapping.module)
            TRY(vec_push(&merge->out->frames, walked->frame));
        else if (role == ROLE_EVAL && !is_last)
            merge->python->eval = (struct walked_frame){
                .ip = walked->ip, .sp = walked->sp - anchor, .fp = walked->fp - anchor};
        return add_call(merge);
    }
    /* With -X perf, each eval call comes from a trampoline that repeats its function's name. */
    if (!walked->frame.module->file && walked > all->at &&
        role_at(merge->python, walked - 1) == ROLE_EVAL)
        return NULL;
    if (!is_read && hides_eval(merge->python, all, walked)) {
        TRY(vec_push(&merge->out->frames, walked->frame));
        return add_unread(merge);
    }
    if (role == ROLE_KEPT || (is_last && !is_cut))
        return vec_push(&merge->out->frames, walked->frame);
    if (role == ROLE_THROW && is_read && merge->python->stack.is_own)
        TRY(add_frames_until(merge, merge->python->stack.thrown_through));
    if (role != ROLE_EVAL)
        return NULL;
    merge->past_eval = true;
    /* The innermost call may be starting or returning, and is then its caller's time. */
    return is_read && (is_innermost || (is_last && next_call(merge))) ? NULL : add_unread(merge);
}

/* Where the native frames end too soon, Python's go on. */
static struct error *add_rest(struct merge *merge, const struct walked_frame *last)
{
    const struct eval_call *call = next_call(merge);
    if (!call || call->anchor < last->sp || !(merge->call || merge->python->stack.is_own))
        return NULL;
    if (role_at(merge->python, last) == ROLE_KEPT)
        TRY(add_marker(merge, NATIVE_UNREAD));
    while (next_call(merge))
        TRY(add_call(merge));
    return NULL;
}

/* A spare anchor is a greenlet's own, if it lies outside the interpreter. Otherwise the innermost
 * call had no frame yet, and each of the others belongs one anchor further out. */
static void place_spare_anchor(struct python *python, const walked_frames *all)
{
    struct python_stack *stack = &python->stack;
    size_t below = vec_upper_bound(all, sp, stack->spare_anchor);
    if (!stack->spare_anchor ||
        (below && below < all->len &&
         all->at[below - 1].frame.module != python->process->mapping.module))
        return;
    vec_for_each (call, &stack->calls)
        call->anchor = call == vec_last(&stack->calls) ? stack->spare_anchor : call[1].anchor;
}

static bool runs_python(const struct merge *merge, const walked_frames *all)
{
    vec_for_each (walked, all) {
        if (role_at(merge->python, walked) == ROLE_EVAL || holds_call(merge, all, walked) ||
            hides_eval(merge->python, all, walked))
            return true;
    }
    return next_call(merge) && merge->python->stack.is_own && stack_end_is_cut(merge->out->end);
}

static struct error *rewrite(void *state, const struct runtime_sample *sample,
                             const walked_frames *all, struct unwound *out)
{
    struct merge merge = {.python = state, .sample = sample, .out = out};
    if (!all->len)
        return NULL;
    TRY(read_stack(merge.python, sample));
    place_spare_anchor(merge.python, all);
    if (!runs_python(&merge, all)) {
        vec_for_each (walked, all)
            TRY(vec_push(&out->frames, walked->frame));
        return NULL;
    }
    vec_for_each (walked, all) {
        const struct eval_call *call = next_call(&merge);
        if (call && !call->anchor && role_at(merge.python, walked) == ROLE_EVAL) {
            out->end = STACK_CUT_DEPTH;
            return add_call(&merge);
        }
        /* A greenlet runs on top of the C stack that started it, whose eval calls are not its own.
         */
        if (!call && merge.call && merge.python->stack.is_whole &&
            role_at(merge.python, walked) == ROLE_EVAL) {
            out->end = merge.any_unread ? STACK_CUT_INTERPRETER : STACK_WHOLE;
            return NULL;
        }
        TRY(add_walked(&merge, all, walked));
    }
    if (stack_end_is_cut(out->end))
        TRY(add_rest(&merge, vec_last(all)));
    else if (merge.any_unread)
        out->end = STACK_CUT_INTERPRETER;
    return NULL;
}

const struct runtime python_runtime = {.object = "[python]",
                                       .recognizes = python_is_in,
                                       .create = create,
                                       .destroy = destroy,
                                       .find_registers = find_registers,
                                       .rewrite = rewrite};
