#include "cli/stat/counted_run.h"

#include <inttypes.h>

#include "cli/messages.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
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

static bool input_is_pipe(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* Its level says nothing, since the writer fills it again. */
static size_t peek_at_pipe(char *bytes, size_t size)
{
    int copy[2];
    if (!input_is_pipe() || pipe2(copy, O_CLOEXEC) != 0)
        return 0;
    AUTO_CLOSE int reading = copy[0], writing = copy[1];
    ssize_t taken = tee(STDIN_FILENO, writing, size, SPLICE_F_NONBLOCK);
    taken = taken > 0 ? read(reading, bytes, size) : 0;
    return (size_t)MAX(taken, 0);
}

struct shared_input shared_input_find(void)
{
    enum { WRITER_STARTS_MS = 100 }; /* the shell has started it together with prof */
    if (input_is_pipe())
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, WRITER_STARTS_MS);
    return (struct shared_input){.start = lseek(STDIN_FILENO, 0, SEEK_CUR)};
}

struct error *shared_input_restore(struct shared_input *input)
{
    if (input->start >= 0)
        lseek(STDIN_FILENO, input->start, SEEK_SET);
    const struct shared_input before = *input;
    input->size = peek_at_pipe(input->next, sizeof(input->next));
    if (input->size >= before.size && memcmp(input->next, before.next, before.size) == 0)
        return NULL;
    return error_new(ERROR_USAGE, "the first run has used up the pipe that all would read\n"
                                  "Put the input in a file, and add < FILE.");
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
