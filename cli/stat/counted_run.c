#include "cli/stat/counted_run.h"

#include <inttypes.h>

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

void failed_runs_see(struct failed_runs *failed, uint64_t number, int status)
{
    failed->runs++;
    if (status && !failed->failures++) {
        failed->first = number;
        failed->status = status;
    }
}

struct error *failed_runs_tell(const struct failed_runs *failed, const char *subject,
                               struct warnings *warnings)
{
    if (!failed->failures)
        return NULL;
    return warnings_add(warnings, WARNING_RUN_CUT_SHORT,
                        "%" PRIu64 " of %" PRIu64 " runs%s failed; run %" PRIu64
                        " ended with status %d",
                        failed->failures, failed->runs, subject, failed->first, failed->status);
}
