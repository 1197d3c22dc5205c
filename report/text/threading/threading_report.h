/* What `prof report` adds for programs with several threads: the figures of the two weightings,
 * and the tables of waits, lanes and processes. Each part has a file of its own. */
#pragma once

#include "analysis/load.h"
#include "analysis/threading/process_tree.h"
#include "analysis/threading/serial_hint.h"
#include "analysis/threading/timeline.h"
#include "analysis/threading/wait_rows.h"
#include "report/text/report.h"

struct threading_options {
    bool waits, timeline, processes;
};

static inline unsigned threading_tables(const struct threading_options *options)
{
    return (unsigned)options->waits + options->timeline + options->processes;
}

struct threading_report {
    const struct threading_options *options;
    const struct report *report;
    const struct weightings *weightings;
    struct serial_hint hint;
    struct wait_rows waits;
    struct timeline timeline;
    struct process_tree processes;
    id_vec commands; /* by thread, for the critical path */
};

/* Makes itself the report's extension, so it must not move. `width` is the screen's, or 0. Deinit
 * is safe on a zeroed one, and after init failed. */
MUST_CHECK struct error *threading_report_init(struct threading_report *threading,
                                               const struct threading_options *options,
                                               struct loaded *loaded, struct report *report,
                                               size_t width);
void threading_report_deinit(struct threading_report *threading);
