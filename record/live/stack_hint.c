#include "record/live/stack_hint.h"

#include "unwind/go_switch.h"
#include "unwind/memory.h"

enum {
    SLACK = 4 * KIB,  /* by which frames may come and go between samples */
    ABOVE_ROOT = 256, /* a guess at the outermost frame looks this far */
    GROWTH = 8,       /* of what is read, after it was too little */
    LARGEST_STACK = 64 * MIB,
    MOST_READ = SNAPSHOT_MOST_BYTES / 4 * 3,
    MOST_SWITCHED = 256 * KIB,
};

static void learn_own_stack(struct stack_hint *hint, const struct stack_demand *wanted, bool met)
{
    uint64_t nearest = wanted->low - wanted->sp, depth = wanted->high - wanted->sp;
    hint->nearest = hint->depth ? MIN(hint->nearest, nearest) : nearest;
    hint->depth = MAX(hint->depth, met ? depth : MIN(depth * GROWTH, depth + MOST_READ));
    if (met)
        hint->top = wanted->high + ABOVE_ROOT;
    else if (wanted->high >= hint->top)
        hint->top = 0;
}

static void learn_other_stack(struct stack_hint *hint, const struct stack_demand *wanted, bool met)
{
    bool same = wanted->low < hint->other_end && hint->other_end - wanted->low < MOST_READ;
    uint64_t size = wanted->high - wanted->low;
    hint->other_start = same ? MIN(hint->other_start, wanted->low - SLACK) : wanted->low - SLACK;
    hint->other_end = met ? wanted->high + ABOVE_ROOT
                          : MAX(same ? hint->other_end : 0, wanted->low + (size + SLACK) * GROWTH);
}

bool stack_hint_learn(struct stack_hint *hint, const struct unwound *stack)
{
    const struct stack_demand *wanted = &stack->beyond_copy;
    /* Just below sp, a table may name a register that has been restored already. */
    if (!wanted->high || (!wanted->switched && wanted->sp - wanted->low - 1 < SLACK))
        return false;
    bool met = stack->end != STACK_CUT_COPY;
    uint64_t size = wanted->high - wanted->low;
    if (wanted->switched)
        hint->switched_size =
            MAX(hint->switched_size, MIN((met ? size : size * 2) + SLACK, MOST_SWITCHED));
    else if (wanted->low - wanted->sp < LARGEST_STACK && size < LARGEST_STACK)
        learn_own_stack(hint, wanted, met);
    else
        learn_other_stack(hint, wanted, met);
    return true;
}

/* The first frame pointer that leads out of the copy, or 0. */
static uint64_t follow_frame_pointers(const struct held_thread *thread)
{
    uint64_t fp = thread->registers.at[host_arch.fp];
    for (uint64_t next; stack_bytes_word(&thread->copy, fp, &next); fp = next) {
        if (next <= fp && next >= thread->copy.start)
            return 0;
    }
    return fp;
}

static size_t add_range(struct memory_range *range, uint64_t start, uint64_t end)
{
    *range = (struct memory_range){.start = start, .size = MIN(end - start, MOST_READ)};
    return start < end;
}

size_t stack_hint_ranges(const struct stack_hint *hint, const struct held_thread *thread,
                         struct memory_range ranges[HINTED_RANGES])
{
    const uint64_t sp = thread->copy.start, copy_end = sp + thread->copy.size;
    size_t count = 0;
    if (hint->depth) {
        uint64_t start = MAX(copy_end, sp + hint->nearest - MIN(hint->nearest, SLACK));
        uint64_t end = sp + 2 * hint->depth + SLACK;
        count += add_range(&ranges[count], start, sp < hint->top ? MIN(end, hint->top) : end);
    }
    if (hint->other_end && (sp < hint->other_start || sp >= hint->other_end))
        count += add_range(&ranges[count], hint->other_start, hint->other_end);
    uint64_t fp = hint->switched_size ? follow_frame_pointers(thread) : 0;
    if (fp)
        count +=
            add_range(&ranges[count], fp - GO_LARGEST_SWITCHING_FRAME, fp + hint->switched_size);
    return count;
}
