/* The engines without ptrace or exit reports: an inherited counter set on each watched thread. */
#include "record/sources/counts/engines.h"
#include "record/sources/counts/thread_counters.h"

static struct error *open_families(struct counts *counts)
{
    counts->rest_use = counts->engine == &totals_engine ? REST_NOT_SHOWN : REST_ESTIMATED;
    return thread_counters_open(counts, counts->context->watch->inherit);
}

#define UNTRACED_ENGINE(its_name)                                                                  \
    {                                                                                              \
        .name = (its_name), .open = open_families, .start = thread_counters_start,                 \
        .enable = thread_counters_enable, .read = thread_counters_read,                            \
        .review = thread_counters_review, .cut = thread_counters_cut,                              \
        .forget = thread_counters_forget, .finish = thread_counters_finish,                        \
        .close = thread_counters_close                                                             \
    }

const struct counts_engine family_engine = UNTRACED_ENGINE("family");
const struct counts_engine totals_engine = UNTRACED_ENGINE("off");
