#include "record/live/head_start.h"

#include "base/util.h"

#define NARROW (180 * NS_PER_US) /* a longer wait is for another task's turn */

enum {
    SOON = 100, /* a late read within so many is no accident */
    LEAST_SPAN = 16,
    MOST_SPAN = 1024,
    LEAST_PAUSE = 4,
    MOST_PAUSE = 1024,
};

bool head_start_see(struct head_start *start, uint64_t sampled, bool late, uint64_t delay)
{
    if (late && sampled < start->back_at) {
        start->rest = start->pause = MIN(MAX(4 * start->pause, LEAST_PAUSE), MOST_PAUSE);
        start->left = 0;
        start->span /= 4;
    } else if (late && delay <= NARROW && !start->left && !start->rest) {
        bool soon = start->since_needed < SOON && start->has_missed;
        uint32_t span = soon ? MAX(8 * start->span, LEAST_SPAN) : start->span / 2;
        start->left = start->span = span < LEAST_SPAN ? 0 : MIN(span, MOST_SPAN);
        start->since_needed = 0;
        start->has_missed = true;
    }
    start->rest -= start->rest > 0;
    if (!start->left) {
        start->since_needed = MIN(start->since_needed + 1, SOON);
        return false;
    }
    start->since_needed = 0;
    if (--start->left % LEAST_SPAN == 0)
        start->pause /= 2;
    return true;
}
