#include "record/intervals.h"

#include <malloc.h>

struct error *intervals_start(struct measurement *measurement, struct recording *recording)
{
    struct pipeline_output output;
    TRY(recording_begin(recording, measurement->start, &output));
    return measurement_start(measurement, &output);
}

struct error *intervals_flush(struct measurement *measurement, struct recording *recording)
{
    uint64_t losses[LOSS_KINDS];
    measurement_losses(measurement, losses);
    vec_for_each (pause, &measurement->pauses) {
        if (recording->present)
            TRY(vec_push(&recording->present->profile.pauses, *pause));
    }
    measurement->pauses.len = 0;
    TRY(pipeline_flush(measurement->pipeline));
    return recording_flush(recording, &measurement->warnings, losses);
}

struct error *intervals_forget(struct measurement *measurement, struct recording *recording)
{
    enum { FEW_STACKS = 1 << 14 };
    struct interval *interval = recording->present;
    if (!interval || interval->profile.stacks.len <= FEW_STACKS)
        return NULL;
    pipeline_forget_caches(measurement->pipeline);
    /* A thread that waits keeps its stack for as long as it likes. */
    if (measurement->context.options->off_cpu || pipeline_holds_samples(measurement->pipeline))
        return NULL;
    TRY(pipeline_forget_profile(measurement->pipeline));
    TRY(writer_forget(interval->writer));
    interval->has_forgotten = true;
    /* malloc raises this as large blocks are freed, and tables that regrow then leave holes. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
    malloc_trim(0);
    return NULL;
}

/* To forget for the first time now would write every address twice. */
struct error *intervals_make_room(struct measurement *measurement, struct recording *recording)
{
    pipeline_forget_caches(measurement->pipeline);
    return recording->present && recording->present->has_forgotten
               ? intervals_forget(measurement, recording)
               : NULL;
}

struct error *intervals_rotate(struct measurement *measurement, struct recording *recording)
{
    TRY(recording_collect(recording));
    if (recording_is_behind(recording))
        return warnings_add(&measurement->warnings, WARNING_SLOW_ROTATION,
                            "files take longer to finish than --rotate allows, so some intervals "
                            "are longer; nothing is lost");
    uint64_t end;
    AUTO_VEC stack_refs carried = {0};
    TRY(measurement_end_interval(measurement, &end, &carried));
    TRY(pipeline_end_output(measurement->pipeline));
    TRY(intervals_flush(measurement, recording));
    TRY(recording_end(recording, end, measurement->pipeline));

    struct pipeline_output output;
    TRY(recording_begin(recording, end, &output));
    TRY(measurement_begin_interval(measurement, &output, &carried));
    recording_submit(recording); /* only now: the stacks were carried from its profile */
    return intervals_flush(measurement, recording);
}
