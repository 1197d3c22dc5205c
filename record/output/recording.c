#include "record/output/recording.h"

#include "base/text.h"

#include <errno.h>
#include <poll.h>

struct error *recording_open(struct recording *recording, const struct output_options *options,
                             struct profile *description, struct warnings *warnings)
{
    *recording = (struct recording){.options = *options,
                                    .description = description,
                                    .warnings = warnings,
                                    .memory.profile = description};
    if (!options->path)
        return NULL;
    if (!options->rotates)
        return output_open(&recording->output, options->path);
    recording->files.taker = options->taker;
    if (!options->taker.take)
        TRY(rotated_files_open(&recording->files, options->path, options->keep));
    return symbolize_thread_create(&recording->files, &recording->worker);
}

void recording_close(struct recording *recording)
{
    struct interval *present = recording->present;
    if (recording->worker && recording->ended)
        recording_submit(recording);
    symbolize_thread_destroy(TAKE(recording->worker));
    if (present && (!recording->committed || !present->writer || !writer_size(present->writer)))
        staged_file_discard(&present->file);
    interval_destroy(&recording->present);
    interval_destroy(&recording->ended);
    rotated_files_close(&recording->files);
    output_close(&recording->output);
}

struct error *recording_begin(struct recording *recording, uint64_t start,
                              struct pipeline_output *output)
{
    if (!recording->options.path) {
        *output = (struct pipeline_output){.profile = recording->description,
                                           .sink = profile_sink_in_memory(&recording->memory)};
        return NULL;
    }
    TRY(interval_create(recording->description, start, &recording->present));
    struct interval *interval = recording->present;
    if (recording->options.rotates)
        TRY(rotated_files_create(&recording->files, start, &interval->file));
    int fd = recording->options.rotates ? interval->file.fd : recording->output.file.fd;
    TRY(writer_create(&interval->profile, fd, recording->options.path, &interval->writer));
    *output = (struct pipeline_output){.profile = &interval->profile,
                                       .sink = writer_sink(interval->writer)};
    return NULL;
}

struct error *recording_flush(struct recording *recording, const struct warnings *warnings,
                              const uint64_t losses[LOSS_KINDS])
{
    memcpy(recording->description->losses, losses, sizeof(recording->description->losses));
    struct profile *profile =
        recording->present ? &recording->present->profile : recording->description;
    TRY(warnings_copy(&profile->warnings, warnings, SCOPE_INTERVAL));
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++)
        profile->losses[kind] = losses[kind] - recording->earlier_losses[kind];
    return recording->present ? writer_flush(recording->present->writer) : NULL;
}

struct error *recording_commit(struct recording *recording)
{
    recording->committed = true;
    return output_commit(&recording->output);
}

struct error *recording_end(struct recording *recording, uint64_t end,
                            const struct pipeline *pipeline)
{
    struct interval *interval = recording->present;
    if (!interval)
        return NULL;
    interval->profile.sources.at[0].end = end;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++)
        recording->earlier_losses[kind] += interval->profile.losses[kind];
    TRY(pipeline_list_held(pipeline, &interval->held));
    recording->ended = TAKE(recording->present);
    return NULL;
}

void recording_submit(struct recording *recording)
{
    recording->submitted++;
    recording->submitted_bytes += writer_size(recording->ended->writer);
    symbolize_thread_add(recording->worker, TAKE(recording->ended));
}

struct error *recording_collect(struct recording *recording)
{
    if (!recording->worker)
        return NULL;
    return symbolize_thread_collect(recording->worker, recording->warnings, &recording->finished);
}

/* Intervals that wait for their names hold memory. */
bool recording_is_behind(const struct recording *recording)
{
    enum { MOST_WAITING = 8 };
    return recording->submitted - recording->finished.intervals >= MOST_WAITING;
}

uint64_t recording_size(const struct recording *recording)
{
    const struct interval *last = recording->present ? recording->present : recording->ended;
    return recording->submitted_bytes + recording->finished.bytes +
           (last && last->writer ? writer_size(last->writer) : 0);
}

struct error *recording_explain(const struct recording *recording, struct error *error)
{
    if (!error || error->code != ERROR_WRITE ||
        (error->errnum != ENOSPC && error->errnum != EDQUOT && error->errnum != EFBIG))
        return error;
    bool readable = recording->output.committed || recording->finished.intervals;
    return error_advise(error, "%s%s, or name another place with -o.",
                        readable ? "What was written can be read. " : "",
                        error->errnum == EFBIG ? "Raise the limit on file size (ulimit -f)"
                                               : "Free some space");
}

/* The target has been let go by now, so a pipe's reader may take its time. A signal that comes
 * twice, as from `timeout`, costs nothing if the reader is merely slow. */
static struct error *await_reader(struct recording *recording, struct warnings *status)
{
    enum { SILENT_MS = 1000, MOMENT_MS = 50 };
    struct writer *writer = recording->ended->writer;
    const char *path = recording->options.path;
    uint64_t warn_at = clock_ns(CLOCK_MONOTONIC) + SILENT_MS * NS_PER_MS;
    while (writer_backlog(writer)) {
        if (warn_at == UINT64_MAX && output_is_asked_to_stop())
            return error_new(ERROR_FAILED,
                             "the reader of %s has not taken the last %s of the recording\n"
                             "What it has taken can be read.",
                             path, text_size(writer_backlog(writer)).text);
        if (clock_ns(CLOCK_MONOTONIC) >= warn_at) {
            warn_of(status, WARNING_STATUS, "waiting for the reader of %s; Ctrl-C gives up", path);
            warn_at = UINT64_MAX;
        }
        poll(&(struct pollfd){.fd = recording->output.file.fd, .events = POLLOUT}, 1, MOMENT_MS);
        TRY(writer_send(writer));
    }
    return NULL;
}

struct error *recording_finish(struct recording *recording, struct warnings *status)
{
    if (!recording->ended)
        return NULL;
    if (recording->worker) {
        recording_submit(recording);
        symbolize_thread_wait(recording->worker);
        return recording_collect(recording);
    }
    TRY(interval_finish(recording->ended, NULL));
    TRY(warnings_copy(recording->warnings, &recording->ended->profile.warnings, SCOPE_USER));
    TRY(await_reader(recording, status));
    return output_settle(&recording->output, recording->warnings);
}
