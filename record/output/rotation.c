/* --rotate: ending one interval's file, and going on in a fresh profile and a new file. */
#include "record/session_private.h"

#include "record/output/symbolize_thread.h"

/* Intervals that wait for their names hold memory, so beyond this the present one grows longer. */
enum { MOST_WAITING = 8 };

struct rotation {
    struct rotated_files files;
    struct rotated_file file; /* the present interval's */
    struct finisher *finisher;
    uint64_t intervals, bytes; /* given to the finisher */
    struct finished finished;
};

static struct error *open_file(struct session *session)
{
    struct rotation *rotation = session->rotation;
    TRY(rotated_files_create(&rotation->files, session_now(session), &rotation->file));
    return writer_create(session->profile, rotation->file.fd, rotation->files.path,
                         &session->writer);
}

struct error *rotation_open(struct session *session)
{
    struct rotation *rotation = session->rotation = calloc(1, sizeof(*rotation));
    TRY_ALLOC(rotation);
    rotation->file = NO_ROTATED_FILE;
    TRY(rotated_files_open(&rotation->files, session->options->output, session->options->keep));
    TRY(finisher_create(&rotation->files, &rotation->finisher));
    return open_file(session);
}

void rotation_close(struct session *session)
{
    AUTO_FREE struct rotation *rotation = TAKE(session->rotation);
    if (!rotation)
        return;
    finisher_destroy(rotation->finisher);
    if (!session->started || !session->writer || !writer_size(session->writer))
        rotated_files_discard(&rotation->files, &rotation->file);
    rotated_file_close(&rotation->file);
    rotated_files_close(&rotation->files);
}

struct error *rotation_collect(struct session *session)
{
    struct rotation *rotation = session->rotation;
    if (!rotation)
        return NULL;
    struct notes notes = {session_tell, session};
    struct error *error = finisher_collect(rotation->finisher, &notes, &rotation->finished);
    session->status->files = rotation->finished.intervals;
    session->earlier_size = rotation->bytes + rotation->finished.bytes;
    return recording_explain(session, error);
}

static struct error *copy_string(const struct profile *from, struct profile *to, uint32_t *id)
{
    return profile_intern(to, profile_string(from, *id), id);
}

/* Events and threads keep their ids. */
static struct error *copy_description(const struct profile *from, struct profile *to)
{
    struct source source = from->sources.at[0];
    uint32_t *texts[] = {&source.command, &source.host, &source.arch, &source.kernel,
                         &source.engine};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        TRY(copy_string(from, to, texts[i]));
    source.start = source.end;
    source.end = 0;
    TRY(vec_push(&to->sources, source));
    vec_for_each (label, &from->labels) {
        TRY(vec_push(&to->labels, *label));
        TRY(copy_string(from, to, &vec_last(&to->labels)->key));
        TRY(copy_string(from, to, &vec_last(&to->labels)->value));
    }
    vec_for_each (event, &from->events) {
        TRY(vec_push(&to->events, *event));
        TRY(copy_string(from, to, &vec_last(&to->events)->name));
    }
    vec_for_each (thread, &from->threads) {
        struct thread copy = *thread;
        uint32_t id;
        copy.host = source.host;
        TRY(copy_string(from, to, &copy.name));
        TRY(profile_add_thread(to, &copy, &id));
    }
    return NULL;
}

/* Moves the profile and its file out. The fresh one repeats its first `remarks` remarks. */
static struct error *take_interval(struct session *session, size_t remarks,
                                   struct interval **result)
{
    struct rotation *rotation = session->rotation;
    CLEANUP(profile_deinit) struct profile fresh;
    TRY(profile_init(&fresh));
    TRY(copy_description(session->profile, &fresh));
    for (size_t i = 0; i < remarks; i++) {
        uint32_t remark = session->profile->remarks.at[i];
        if (!pipeline_remark_passes(&session->pipeline, remark))
            TRY(profile_add_remark(&fresh, "%s", profile_string(session->profile, remark)));
    }
    struct interval *interval = *result = malloc(sizeof(*interval));
    TRY_ALLOC(interval);
    *interval = (struct interval){*session->profile, TAKE(session->writer), .file = rotation->file};
    rotation->file = NO_ROTATED_FILE;
    writer_follow(interval->writer, &interval->profile);
    *session->profile = fresh;
    fresh = (struct profile){0};

    session->remarks_told = session->profile->remarks.len;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++)
        session->earlier_losses[kind] += interval->profile.losses[kind];
    return pipeline_start_afresh(&session->pipeline, &interval->held);
}

static struct error *hand_over(struct session *session, size_t remarks)
{
    struct rotation *rotation = session->rotation;
    CLEANUP(interval_destroy) struct interval *interval = NULL;
    TRY(take_interval(session, remarks, &interval));
    TRY(off_cpu_carry_over(session->waits, &interval->profile));
    rotation->intervals++;
    rotation->bytes += writer_size(interval->writer);
    finisher_add(rotation->finisher, TAKE(interval));
    return rotation_collect(session);
}

struct error *rotation_rotate(struct session *session)
{
    struct rotation *rotation = session->rotation;
    TRY(rotation_collect(session));
    if (rotation->intervals - rotation->finished.intervals >= MOST_WAITING) {
        session_tell(session, "files take longer to finish than --rotate allows, so some intervals "
                              "are longer; nothing is lost");
        return NULL;
    }
    TRY(rings_drain(&session->rings)); /* so that little lies between the counts and the cut */
    TRY(tidy_end_vanished(session));
    TRY(counts_read(&session->counts));
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    TRY(rings_merge(&session->rings.all, now, &session->rings.heap));
    session->profile->sources.at[0].end = now + session->pipeline.time_offset;
    session_total_losses(session);

    size_t lasting = session->profile->remarks.len; /* later ones are about this interval alone */
    TRY(off_cpu_close_interval(session->waits, session->profile->sources.at[0].end));
    TRY(tidy_threads(session, true));
    session_publish(session);
    TRY(hand_over(session, lasting));
    TRY(open_file(session));
    return recording_flush(session);
}

struct error *rotation_finish(struct session *session)
{
    TRY(hand_over(session, session->profile->remarks.len));
    struct profile *profile = session->profile;
    profile->sources.at[0].end = profile->sources.at[0].start;
    memcpy(profile->losses, session->earlier_losses, sizeof(profile->losses));
    finisher_wait(session->rotation->finisher);
    return rotation_collect(session);
}
