#include "analysis/unsampled/causes.h"

#include <string.h>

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
