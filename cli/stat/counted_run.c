#include "cli/stat/counted_run.h"

#include "cli/messages.h"

#include <sys/wait.h>

struct error *count_once(const struct record_options *options, struct warnings *warnings,
                         struct counted_run *run)
{
    struct record_observer observer = {.warnings = warnings, .is_ready = stderr_has_room};
    TRY(profile_init(&run->profile));
    TRY(record_run(options, &observer, &run->profile, &run->status));
    return count_table_init(&run->counts, &run->profile, NULL);
}

void counted_run_deinit(struct counted_run *run)
{
    count_table_deinit(&run->counts);
    profile_deinit(&run->profile);
}

bool counted_run_is_cut_short(const struct counted_run *run)
{
    return run->status.interrupted || WIFSIGNALED(run->status.target_status);
}
