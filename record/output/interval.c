#include "record/output/interval.h"

#include "symbols/symbolize.h"

struct error *interval_create(const struct profile *description, uint64_t start,
                              struct interval **result)
{
    CLEANUP(interval_destroy) struct interval *interval = malloc(sizeof(*interval));
    TRY_ALLOC(interval);
    *interval = (struct interval){.file = NO_STAGED_FILE};
    TRY(profile_init(&interval->profile));
    TRY(profile_copy_description(&interval->profile, description));
    interval->profile.sources.at[0].start = start;
    *result = TAKE(interval);
    return NULL;
}

void interval_destroy(struct interval **pointer)
{
    AUTO_FREE struct interval *interval = TAKE(*pointer);
    if (!interval)
        return;
    writer_destroy(interval->writer);
    profile_deinit(&interval->profile);
    vec_free(&interval->held);
    staged_file_close(&interval->file);
}

struct error *interval_finish(struct interval *interval, struct open_objects *objects)
{
    struct symbolize_options options = {
        .depth = DEBUG_OWN, .held = &interval->held, .open_objects = objects};
    TRY(symbolize(&interval->profile, &options, &interval->profile.warnings));
    return writer_finish(interval->writer);
}
