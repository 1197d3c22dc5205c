#include "report/summary.h"

#include "base/text.h"
#include "report/ledger.h"

#include <math.h>

static void summarize_ends(const uint64_t ends[STACK_ROOTS], uint64_t samples, struct buffer *out)
{
    /* Rounded down, so that 100% means all. */
    buffer_printf(out, ", %.1f%% whole stacks",
                  floor(share_of(ends[STACK_WHOLE], samples) * 10) / 10);
    if (ends[STACK_INFERRED])
        buffer_printf(out, ", %.1f%% inferred", share_of(ends[STACK_INFERRED], samples));
    const char *separator = " (cut: ";
    for (unsigned end = STACK_CUT; end < STACK_ROOTS; end++) {
        if (!ends[end])
            continue;
        buffer_printf(out, "%s%s %s", separator, text_count(ends[end]).text, stack_end_reason(end));
        separator = "; ";
    }
    buffer_add_text(out, *separator == ';' ? ")" : "");
}

void summarize_samples(const struct profile *profile, uint32_t event,
                       const uint64_t ends[STACK_ROOTS], struct buffer *out)
{
    uint64_t samples = 0;
    for (unsigned end = 0; end < STACK_ROOTS; end++)
        samples += ends[end];
    buffer_printf(out, "%s sample%s", text_count(samples).text, samples == 1 ? "" : "s");
    if (event != NO_ID)
        buffer_printf(out, " of %s%s", profile_string(profile, profile->events.at[event].name),
                      event_scope_suffix(&profile->events.at[event], EVENT_USER_SAMPLES));
    if (samples)
        summarize_ends(ends, samples, out);
    size_t before = out->len;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        if (profile->losses[kind])
            buffer_printf(out, ", %s %s", text_count(profile->losses[kind]).text,
                          loss_kind_name(kind));
    }
    buffer_add_text(out, out->len == before ? ", none lost" : "");
}
