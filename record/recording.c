/* A session's file: its description, its periodic writes, and the names at its end. */
#include "record/session_private.h"

#include "base/buffer.h"
#include "symbols/symbolize.h"

#include <errno.h>
#include <sys/utsname.h>

static struct error *describe_source(struct session *session)
{
    struct profile *profile = session->profile;
    struct source *source = &profile->sources.at[0];
    AUTO_BUFFER struct buffer command = {0};
    for (char **word = session->options->command; word && *word; word++)
        buffer_printf(&command, command.len ? " %s" : "%s", *word);
    TRY(profile_intern(profile, buffer_text(&command), &source->command));
    TRY(buffer_check(&command));

    struct utsname system = {0};
    uname(&system);
    TRY(profile_intern(profile, system.nodename, &source->host));
    TRY(profile_intern(profile, system.machine, &source->arch));
    return profile_intern(profile, system.release, &source->kernel);
}

struct error *recording_open(struct session *session)
{
    TRY(describe_source(session));
    const char *path = session->options->output;
    if (!path)
        return NULL;
    TRY(output_open(&session->output, path));
    return writer_create(session->profile, session->output.fd, path, &session->writer);
}

static struct error *explain(const struct session *session, struct error *error)
{
    if (!error || (error->errnum != ENOSPC && error->errnum != EDQUOT && error->errnum != EFBIG))
        return error;
    return error_advise(error, "%s%s, or name another place with -o.",
                        session->output.committed ? "What was written can be read. " : "",
                        error->errnum == EFBIG ? "Raise the limit on file size (ulimit -f)"
                                               : "Free some space");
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
    return explain(session, sink.add(sink.context, sample));
}

struct error *recording_flush(struct session *session)
{
    return session->writer ? explain(session, writer_flush(session->writer)) : NULL;
}

struct error *recording_finish(struct session *session)
{
    session->profile->sources.at[0].finished = true;
    if (!session->writer)
        return NULL;
    TRY(recording_flush(session)); /* naming can take a while, and may be killed */
    struct symbolize_options options = {
        .depth = DEBUG_OWN,
        .held_file = modules_held_file,
        .context = &session->pipeline.modules,
    };
    TRY(symbolize(session->profile, &options, &session->observer->notes));
    TRY(explain(session, writer_finish(session->writer)));
    if (output_was_moved(&session->output))
        note(&session->observer->notes,
             "%s was renamed or removed meanwhile, so that name no longer holds this recording",
             session->output.path);
    return NULL;
}

void recording_close(struct session *session)
{
    writer_destroy(TAKE(session->writer));
    output_close(&session->output);
}
