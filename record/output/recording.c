/* A session's file: its description, its periodic writes, and the names at its end. */
#include "record/session_private.h"

#include "base/buffer.h"
#include "base/text.h"
#include "symbols/symbolize.h"

#include <errno.h>
#include <poll.h>
#include <sys/utsname.h>

static void describe_numbers(struct buffer *text, const char *what, const int_vec *numbers)
{
    vec_for_each (number, numbers)
        buffer_printf(text, "%s%d", number == numbers->at ? what : ",", *number);
}

static void describe_targets(const struct record_options *options, struct buffer *text)
{
    describe_numbers(text, "process ", &options->pids);
    describe_numbers(text, "thread ", &options->tids);
    describe_numbers(text, "CPU ", &options->cpus);
    if (options->all_cpus && !options->cpus.len)
        buffer_add_text(text, "all CPUs");
    if (text->len && record_has_command(options))
        buffer_add_text(text, " during");
    for (char **word = options->command; word && *word; word++)
        buffer_printf(text, text->len ? " %s" : "%s", *word);
}

static struct error *describe_source(struct session *session)
{
    struct profile *profile = session->profile;
    struct source *source = &profile->sources.at[0];
    AUTO_BUFFER struct buffer command = {0};
    describe_targets(session->options, &command);
    TRY(profile_intern(profile, buffer_text(&command), &source->command));
    TRY(buffer_check(&command));

    struct utsname system = {0};
    uname(&system);
    TRY(profile_intern(profile, system.nodename, &source->host));
    TRY(profile_intern(profile, system.machine, &source->arch));
    return profile_intern(profile, system.release, &source->kernel);
}

static struct error *add_label(struct profile *profile, const char *text)
{
    size_t length = strcspn(text, "=");
    if (!length || !text[length])
        return error_new(ERROR_USAGE, "'%s' is not a label\nWrite it as --label KEY=VALUE.", text);
    if (profile->labels.len >= MAX_LABELS)
        return error_new(ERROR_USAGE, "a recording holds at most %d labels", MAX_LABELS);
    struct label label = {0};
    TRY(strings_intern_n(&profile->strings, text, length, &label.key));
    TRY(profile_intern(profile, text + length + 1, &label.value));
    vec_for_each (known, &profile->labels) {
        if (known->key == label.key) {
            *known = label;
            return NULL;
        }
    }
    return vec_push(&profile->labels, label);
}

struct error *recording_open(struct session *session)
{
    TRY(describe_source(session));
    vec_for_each (label, &session->options->labels)
        TRY(add_label(session->profile, *label));
    const char *path = session->options->output;
    if (!path)
        return NULL;
    if (session->options->rotate)
        return rotation_open(session);
    TRY(output_open(&session->output, path));
    return writer_create(session->profile, session->output.fd, path, &session->writer);
}

struct error *recording_explain(const struct session *session, struct error *error)
{
    if (!error || (error->errnum != ENOSPC && error->errnum != EDQUOT && error->errnum != EFBIG))
        return error;
    return error_advise(
        error, "%s%s, or name another place with -o.",
        session->output.committed || session->status->files ? "What was written can be read. " : "",
        error->errnum == EFBIG ? "Raise the limit on file size (ulimit -f)" : "Free some space");
}

struct error *recording_start(struct session *session)
{
    TRY(recording_flush(session));
    return output_commit(&session->output);
}

struct error *recording_add_sample(struct session *session, const struct sample *sample)
{
    if (!session->writer)
        return NULL;
    struct sample_sink sink = writer_sink(session->writer);
    return recording_explain(session, sink.add(sink.context, sample));
}

struct error *recording_flush(struct session *session)
{
    return session->writer ? recording_explain(session, writer_flush(session->writer)) : NULL;
}

/* The subject has been let go by now, so a pipe's reader may take its time. A signal that comes
 * twice, as from `timeout`, costs nothing if the reader is merely slow. */
static struct error *await_reader(struct session *session)
{
    enum { SILENT_MS = 1000, MOMENT_MS = 50 };
    const char *path = session->output.path;
    uint64_t tell_at = clock_ns(CLOCK_MONOTONIC) + SILENT_MS * NS_PER_MS;
    while (writer_backlog(session->writer)) {
        if (tell_at == UINT64_MAX && output_is_asked_to_stop())
            return error_new(ERROR_FAILED,
                             "the reader of %s has not taken the last %s of the recording\n"
                             "What it has taken can be read.",
                             path, text_size(writer_backlog(session->writer)).text);
        if (clock_ns(CLOCK_MONOTONIC) >= tell_at) {
            note(&session->observer->notes, "waiting for the reader of %s; Ctrl-C gives up", path);
            tell_at = UINT64_MAX;
        }
        poll(&(struct pollfd){session->output.fd, POLLOUT}, 1, MOMENT_MS);
        TRY(recording_explain(session, writer_send(session->writer)));
    }
    return NULL;
}

struct error *recording_finish(struct session *session)
{
    session->profile->sources.at[0].finished = true;
    if (!session->writer)
        return NULL;
    TRY(recording_flush(session)); /* naming can take a while, and may be killed */
    if (session->rotation)
        return rotation_finish(session);
    struct symbolize_options options = {
        .depth = DEBUG_OWN,
        .held_file = modules_held_file,
        .context = &session->pipeline.modules,
    };
    TRY(symbolize(session->profile, &options, &session->observer->notes));
    TRY(recording_explain(session, writer_finish(session->writer)));
    TRY(await_reader(session));
    return output_settle(&session->output, &session->observer->notes);
}

void recording_close(struct session *session)
{
    rotation_close(session);
    writer_destroy(TAKE(session->writer));
    output_close(&session->output);
}
