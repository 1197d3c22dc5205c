#include "ingest/perf_data/deferred_chains.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define MOST_HELD (64 * MIB)

bool sample_is_deferred(const struct sample_record *sample)
{
    return sample->chain_length >= 2 &&
           word_at(sample->chain, sample->chain_length - 2) == CONTEXT_USER_DEFERRED;
}

static struct error *release(struct deferred_chains *chains, struct deferred_thread *thread,
                             const struct cursor *user)
{
    AUTO_BUFFER struct buffer samples = thread->samples;
    thread->samples = (struct buffer){0};
    chains->held -= samples.len;
    for (struct cursor in = cursor_over(samples.at, samples.len); cursor_left(&in);) {
        uint32_t event = cursor_u32(&in), size = cursor_u32(&in);
        TRY(chains->deliver(chains->context, event, cursor_over(cursor_bytes(&in, size), size),
                            user));
    }
    return NULL;
}

struct error *deferred_hold(struct deferred_chains *chains, uint32_t event,
                            const struct record *record, struct cursor bytes)
{
    if (chains->held > MOST_HELD)
        TRY(deferred_give_up(chains));
    struct deferred_thread *thread;
    TRY(id_map_item(&chains->place_of_tid, &chains->threads, record->tid, &thread,
                    (struct deferred_thread){0}));
    uint64_t cookie = word_at(record->sample.chain, record->sample.chain_length - 1);
    if (cookie != thread->cookie) /* the frames of its last stay were lost */
        TRY(release(chains, thread, NULL));
    thread->cookie = cookie;
    const uint32_t heading[] = {event, (uint32_t)cursor_left(&bytes)};
    buffer_add(&thread->samples, heading, sizeof(heading));
    buffer_add(&thread->samples, bytes.at, cursor_left(&bytes));
    chains->held += sizeof(heading) + cursor_left(&bytes);
    return buffer_check(&thread->samples);
}

struct error *deferred_complete(struct deferred_chains *chains, uint32_t tid, struct cursor bytes)
{
    uint32_t place = id_map_get(&chains->place_of_tid, tid);
    cursor_bytes(&bytes, sizeof(struct perf_event_header));
    uint64_t cookie = cursor_u64(&bytes), count = cursor_u64(&bytes);
    const void *words = cursor_array(&bytes, count, sizeof(uint64_t));
    if (place == NO_ID || bytes.failed || chains->threads.at[place].cookie != cookie)
        return NULL;
    const struct cursor user = cursor_over(words, count * sizeof(uint64_t));
    return release(chains, &chains->threads.at[place], &user);
}

struct error *deferred_give_up(struct deferred_chains *chains)
{
    vec_for_each (thread, &chains->threads)
        TRY(release(chains, thread, NULL));
    return NULL;
}

void deferred_chains_deinit(struct deferred_chains *chains)
{
    vec_for_each (thread, &chains->threads)
        buffer_deinit(&thread->samples);
    vec_free(&chains->threads);
    id_map_deinit(&chains->place_of_tid);
}

struct error *deferred_join(struct sample_record *sample, struct cursor user, struct buffer *room)
{
    const uint64_t marker = (uint64_t)PERF_CONTEXT_USER;
    room->len = 0;
    buffer_add(room, sample->chain, (sample->chain_length - 2) * sizeof(uint64_t));
    buffer_add(room, &marker, sizeof(marker));
    buffer_add(room, user.at, cursor_left(&user));
    sample->chain = room->at;
    sample->chain_length = room->len / sizeof(uint64_t);
    return buffer_check(room);
}
