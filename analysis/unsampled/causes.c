#include "analysis/unsampled/causes.h"

#include "analysis/times/cpu_clock.h"
#include "profile/stack_edits.h"

const char *gap_cause_marker(enum gap_cause cause)
{
    static const char *const markers[GAP_CAUSES] = {
        [GAP_SHORT_THREADS] = "[short threads]",
        [GAP_LOST] = "[lost]",
        [GAP_KERNEL] = "[kernel]",
        [GAP_THROTTLED] = "[throttled]",
        [GAP_OTHER] = "[no interrupt]",
    };
    return markers[cause];
}

enum gap_cause gap_cause_of_rest(const struct profile *profile, uint32_t event)
{
    if (profile->losses[LOSS_THROTTLES])
        return GAP_THROTTLED;
    if (event_misses_kernel(&profile->events.at[event]))
        return GAP_KERNEL;
    /* A thread's last period of faults, unlike one of time, can be most of them. */
    return cpu_clock_init(&(struct cpu_clock){0}, profile, event) ? GAP_OTHER : GAP_SHORT_THREADS;
}

struct error *unsampled_stack_of(struct profile *profile, uint32_t event, uint32_t *stack)
{
    enum gap_cause cause = profile->events.at[event].flags & EVENT_USER_SAMPLES ? GAP_KERNEL
                           : profile->losses[LOSS_SAMPLES]                      ? GAP_LOST
                           : profile->losses[LOSS_THROTTLES]                    ? GAP_THROTTLED
                                                                                : GAP_SHORT_THREADS;
    *stack = STACK_WHOLE;
    TRY(stack_add_marker(profile, UNSAMPLED, stack));
    return stack_add_marker(profile, gap_cause_marker(cause), stack);
}

bool unsampled_has_marker(const char *name)
{
    if (name[0] != '[')
        return false;
    for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++) {
        if (strcmp(name, gap_cause_marker(cause)) == 0)
            return true;
    }
    return strcmp(name, UNSAMPLED) == 0;
}
