/* The lines that say what a recording is and how far it can be trusted, for every output. */
#pragma once

#include "analysis/view.h"
#include "report/text/table.h"

/* Appends samples, stack ends and losses as raw text. `ends` counts samples; `event` may be NO_ID.
 */
void summarize_samples(const struct profile *profile, uint32_t event,
                       const uint64_t ends[STACK_ROOTS], struct buffer *out);

/* The lack of a PMU is said once, while recording: a report names the event that was sampled. */
static inline bool is_worth_a_note(const struct warning *warning)
{
    return warning->kind != WARNING_NO_PMU;
}

/* Appends the header of a report: what ran, the samples, any filters, and warnings. Each line ends
 * with a line break, and has been through text_escape. */
MUST_CHECK struct error *summarize_view(const struct view *view, struct buffer *out);
/* Prints that header, with the raw text `label` before its first line. */
MUST_CHECK struct error *screen_header(const struct screen *screen, const struct view *view,
                                       const char *label);
/* Appends its first line alone, as raw text. */
MUST_CHECK struct error *summarize_sources(const struct profile *profile, struct buffer *out);
/* What to say beside counts that a filter has not narrowed with the samples, or NULL. */
const char *summary_of_wider_counts(const struct view *view);
