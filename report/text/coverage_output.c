#include "report/text/coverage_output.h"

static const struct {
    const char *key, *text;
} causes[GAP_CAUSES] = {
    {"short_threads", "in threads too short to sample (a higher -F or a lower -c reaches more)"},
    {"lost", "in samples that were lost (raise -m, or lower -F)"},
    {"kernel", "in the kernel, which only root or kernel.perf_event_paranoid=1 may sample"},
    {"throttled", "while the kernel throttled the sampler (lower -F, or raise -c)"},
    {"other", "where the sampler could not interrupt, as when a VM's host holds the CPU"},
};

void coverage_describe(const struct count_table *counts, const struct view *view,
                       struct buffer *out)
{
    enum { NAMED_SHARE = 2 };
    uint64_t gap = view_unsampled(view), whole = view->total.weight;
    if (share_of(gap, whole) < NAMED_SHARE)
        return;
    bool is_weighted = view_event_is(view, EVENT_WAITS);
    buffer_printf(out, "The samples do not cover %s%.1f%% of the %s%s%s, which is shown as %s",
                  counts->total.cells[view->event].status == COUNT_ESTIMATED ? "~" : "",
                  share_of(gap, whole), is_weighted ? "" : "counted ", view_event_name(view),
                  is_weighted ? " time" : "", UNSAMPLED);
    bool by_choice = !view_event_is(view, EVENT_NARROWED);
    const char *separator = ": about";
    for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++) {
        double share = share_of(view->unsampled[cause], whole);
        if (share < 1)
            continue;
        buffer_printf(out, "%s %.0f%% %s", separator, share,
                      cause == GAP_KERNEL && by_choice ? "in the kernel, which :u leaves out"
                                                       : causes[cause].text);
        separator = ";";
    }
    buffer_add_text(out, ".");
}

void coverage_json(const struct count_table *counts, const struct view *view, struct json *json)
{
    struct coverage coverage = coverage_of(counts, view);
    if (!coverage.known)
        return;
    json_begin_object(json, "coverage");
    json_uint(json, "counted", coverage.counted);
    json_uint(json, "sampled", coverage.sampled);
    json_number(json, "uncovered",
                100 - share_of(MIN(coverage.sampled, coverage.counted), coverage.counted));
    json_begin_object(json, "causes");
    for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
        json_number(json, causes[cause].key, share_of(coverage.gaps[cause], coverage.counted));
    json_end_object(json);
    json_end_object(json);
}
