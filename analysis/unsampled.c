#include "analysis/unsampled.h"

#include "analysis/times/awake.h"
#include "analysis/unsampled/gaps.h"
#include "profile/stack_edits.h"

#include <math.h>

enum { MOST_SLICES = 1000 };

/* Sampled weight. */
struct presence {
    uint64_t on_chosen_cpus, anywhere;
};

/* A thread's life, cut into equal slices. */
struct life {
    uint64_t from, slice;
    size_t first, slices; /* places in `sampled` */
    uint32_t source;
    struct presence presence;
};

struct filler {
    struct profile *profile;
    struct aggregate *aggregate;
    unsampled_pieces *in_kernel;
    uint32_t event;
    thread_gaps gaps;
    struct awake awake;
    VEC(struct life) lives;   /* by thread; without slices where nothing was missed */
    u64_vec sampled;          /* in each slice */
    uint64_t least_piece;     /* so that many threads do not make many more pieces than samples */
    struct presence presence; /* of all threads */
};

static void filler_deinit(struct filler *filler)
{
    vec_free(&filler->gaps);
    awake_deinit(&filler->awake);
    vec_free(&filler->lives);
    vec_free(&filler->sampled);
}

static uint32_t thread_of(const struct filler *filler, uint32_t task)
{
    return filler->profile->tasks.at[task].thread;
}

static uint64_t scaled(const struct filler *filler, uint32_t task, uint64_t weight)
{
    double scale = filler->gaps.at[thread_of(filler, task)].scale;
    return scale == 1 ? weight : (uint64_t)MIN((double)weight * scale + 0.5, 0x1p63);
}

/* Each sample takes over what the earlier ones of its entry lost to rounding, so that exports of
 * samples and of sums agree to the last digit. */
static struct error *scale_kept_samples(const struct filler *filler)
{
    struct aggregate *aggregate = filler->aggregate;
    AUTO_VEC u64_vec so_far = {0};
    vec_for_each (sample, &aggregate->samples) {
        uint32_t entry =
            sample->event == filler->event ? aggregate_entry_of(aggregate, *sample) : NO_ID;
        if (entry == NO_ID)
            continue;
        TRY(vec_extend(&so_far, (size_t)entry + 1, 0));
        uint64_t before = so_far.at[entry];
        so_far.at[entry] += sample->weight;
        sample->weight =
            scaled(filler, sample->task, so_far.at[entry]) - scaled(filler, sample->task, before);
    }
    return NULL;
}

static struct error *scale_to_counts(struct filler *filler)
{
    struct aggregate *aggregate = filler->aggregate;
    uint64_t excess = 0, kept = 0;
    vec_for_each (entry, &aggregate->entries) {
        if (entry->event != filler->event)
            continue;
        const struct thread_gap *gap = &filler->gaps.at[thread_of(filler, entry->task)];
        uint64_t weight = scaled(filler, entry->task, entry->cost.weight);
        excess += gap->overweight ? entry->cost.weight - weight : 0;
        kept += weight;
        entry->cost.weight = weight;
        entry->cost.squares *= gap->scale * gap->scale * gap->repeats;
    }
    TRY(scale_kept_samples(filler));
    vec_for_each (run, &aggregate->activity.runs) {
        if (run->event != filler->event)
            continue;
        uint64_t dropped = scaled(filler, run->task, run->dropped);
        if (run->dropped)
            aggregate->dropped.at[filler->event].weight += dropped - run->dropped;
        run->weight = scaled(filler, run->task, run->weight);
        run->on_other_cpus = scaled(filler, run->task, run->on_other_cpus);
    }
    if (share_of(excess, kept) < 5)
        return NULL;
    return warnings_add(
        &filler->profile->warnings, WARNING_INPUT_LIMITED,
        "the samples of %s weighed %.0f%% more than was counted, so they are scaled to their "
        "threads' counts; a fixed period (-c) avoids this",
        profile_string(filler->profile, filler->profile->events.at[filler->event].name),
        share_of(excess, kept));
}

/* Threads come in the order of their recordings, so the search goes on from the last one. */
static uint32_t find_source(const struct profile *profile, const struct thread *thread,
                            uint64_t time, uint32_t last)
{
    for (size_t i = 0; i < profile->sources.len; i++) {
        uint32_t id = (uint32_t)((last + i) % profile->sources.len);
        const struct source *source = &profile->sources.at[id];
        if (source->host == thread->host && time >= source->start && time <= source->end)
            return id;
    }
    return last;
}

static struct error *slice_lives(struct filler *filler)
{
    enum { MOST_IN_ALL = 1 << 18, PIECES_WANTED = 1 << 15 };
    const uint64_t shortest_slice = 10 * NS_PER_MS;
    const struct profile *profile = filler->profile;
    size_t with_gaps = 0;
    uint64_t missed = 0;
    vec_for_each (gap, &filler->gaps) {
        with_gaps += gap->missed > 0;
        missed += gap->missed;
    }
    filler->least_piece = MAX(missed / PIECES_WANTED, 1);
    size_t most = aggregate_knows_times(filler->aggregate)
                      ? MIN(MOST_SLICES, MOST_IN_ALL / MAX(with_gaps, 1))
                      : 1;
    TRY(vec_extend(&filler->lives, filler->gaps.len, 0));
    for (uint32_t id = 0, source = 0; id < filler->gaps.len; id++) {
        const struct thread_gap *gap = &filler->gaps.at[id];
        const struct thread *thread = &profile->threads.at[id];
        if (!gap->missed)
            continue;
        source = find_source(profile, thread, gap->to ? gap->from : thread->start, source);
        uint64_t from = gap->to ? gap->from : MAX(thread->start, profile->sources.at[source].start);
        uint64_t to = gap->to       ? gap->to
                      : thread->end ? thread->end
                                    : profile->sources.at[source].end;
        uint64_t length = to - MIN(from, to);
        size_t slices = MAX(1, MIN(most, length / shortest_slice));
        filler->lives.at[id] = (struct life){.from = from,
                                             .slice = MAX(1, length / slices),
                                             .first = filler->sampled.len,
                                             .slices = slices,
                                             .source = source};
        TRY(vec_extend(&filler->sampled, filler->sampled.len + slices, 0));
    }
    return NULL;
}

static void add_presence(const struct sample_run *run, struct presence *presence)
{
    presence->anywhere += run->weight;
    presence->on_chosen_cpus += run->weight - run->on_other_cpus;
}

/* A thread without samples is taken to have run where the others did. */
static uint64_t part_on_chosen_cpus(const struct filler *filler, const struct life *life,
                                    uint64_t weight)
{
    struct presence seen = life->presence.anywhere ? life->presence : filler->presence;
    if (seen.on_chosen_cpus == seen.anywhere)
        return weight;
    return (uint64_t)((double)weight * (double)seen.on_chosen_cpus / (double)seen.anywhere);
}

/* A run is taken to be even from its first sample to its last. */
static void add_to_slices(struct filler *filler, const struct sample_run *run)
{
    if (run->event != filler->event)
        return;
    struct life *life = &filler->lives.at[thread_of(filler, run->task)];
    add_presence(run, &filler->presence);
    add_presence(run, &life->presence);
    if (!life->slices)
        return;
    uint64_t from = run->from - MIN(life->from, run->from), to = run->to - MIN(life->from, run->to);
    uint64_t last = MIN(to / life->slice, life->slices - 1), given = 0;
    for (uint64_t slice = MIN(from / life->slice, last); slice <= last; slice++) {
        uint64_t due = slice == last
                           ? run->weight
                           : (uint64_t)((__uint128_t)run->weight *
                                        ((slice + 1) * life->slice - from) / MAX(to - from, 1));
        filler->sampled.at[life->first + slice] += due - given;
        given = due;
    }
}

/* The time in a slice for which the thread can have run beside its samples. */
static uint64_t room_in(const struct filler *filler, uint32_t thread, size_t slice)
{
    const struct life *life = &filler->lives.at[thread];
    uint64_t from = life->from + life->slice * slice;
    uint64_t awake = awake_time(&filler->awake, thread, from, from + life->slice);
    bool of_time = filler->profile->events.at[filler->event].unit == UNIT_NANOSECONDS;
    return awake - MIN(of_time ? filler->sampled.at[life->first + slice] : 0, awake);
}

/* Replaces each slice's sampled weight with its claim to the gap, and returns their sum. The gap
 * goes where the thread was sampled, as far as there is time for it, and the rest where else it can
 * have run. */
static double weigh_slices(const struct filler *filler, uint32_t thread)
{
    const struct life *life = &filler->lives.at[thread];
    const struct thread_gap *gap = &filler->gaps.at[thread];
    uint64_t *slices = &filler->sampled.at[life->first], rooms[MOST_SLICES];
    bool of_time = filler->profile->events.at[filler->event].unit == UNIT_NANOSECONDS;
    double each = (double)gap->missed / (double)MAX(gap->sampled, 1), placed = 0, room = 0, sum = 0;
    for (size_t i = 0; i < life->slices; i++) {
        rooms[i] = life->slices > 1 ? room_in(filler, thread, i) : 1;
        slices[i] = (uint64_t)MIN((double)slices[i] * each, of_time ? (double)rooms[i] : 0x1p63);
        rooms[i] -= of_time ? slices[i] : 0;
        placed += (double)slices[i];
        room += (double)rooms[i];
    }
    double rest = MAX((double)gap->missed - placed, 0);
    for (size_t i = 0; i < life->slices; i++) {
        slices[i] += (uint64_t)MIN(room > 0 ? rest * (double)rooms[i] / room : 0, 0x1p62);
        sum += (double)slices[i];
    }
    for (size_t i = 0; sum <= 0 && i < life->slices; i++)
        slices[i] = 1;
    return sum > 0 ? sum : (double)life->slices;
}

/* The weight goes in equal parts. Each thread rounds at another point, so that those with a single
 * part do not all put it in the same slice. */
static struct error *add_pieces(struct filler *filler, const struct life *life, double claims,
                                struct sample piece, unsampled_pieces *copies)
{
    struct sample_sink sink = aggregate_sink(filler->aggregate);
    uint64_t whole = piece.weight, given = 0;
    double claimed = 0, parts = (double)MAX(whole / filler->least_piece, 1);
    double rounding = (double)(piece.task * UINT32_C(0x9e3779b9)) * 0x1p-32;
    for (size_t i = 0; i < life->slices; i++) {
        claimed += (double)filler->sampled.at[life->first + i];
        double part = floor(parts * claimed / claims + rounding) / parts;
        uint64_t due = i + 1 == life->slices ? whole : MIN(whole, (uint64_t)((double)whole * part));
        piece.time = life->from + life->slice * i + life->slice / 2;
        piece.weight = due - given;
        given = due;
        if (piece.weight)
            TRY(sink.add(sink.context, &piece));
        if (piece.weight && copies)
            TRY(vec_push(copies, (struct unsampled_piece){piece, life->from + life->slice * i,
                                                          life->slice}));
    }
    return NULL;
}

static struct error *fill_thread(struct filler *filler, uint32_t thread)
{
    struct profile *profile = filler->profile;
    const struct thread_gap *gap = &filler->gaps.at[thread];
    const struct life *life = &filler->lives.at[thread];
    struct sample piece = {.event = (uint16_t)filler->event, .cpu = NO_CPU, .unsampled = true};
    struct task task = {
        .thread = thread, .name = profile->threads.at[thread].name, .source = life->source};
    TRY(profile_add_task(profile, &task, &piece.task));
    double claims = weigh_slices(filler, thread);
    for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++) {
        if (!gap->by_cause[cause])
            continue;
        piece.stack = STACK_WHOLE;
        piece.weight = part_on_chosen_cpus(filler, life, gap->by_cause[cause]);
        if (piece.weight < gap->by_cause[cause]) /* so the filter has dropped samples too */
            filler->aggregate->dropped.at[filler->event].weight +=
                gap->by_cause[cause] - piece.weight;
        TRY(stack_add_marker(profile, UNSAMPLED, &piece.stack));
        TRY(stack_add_marker(profile, gap_cause_marker(cause), &piece.stack));
        TRY(add_pieces(filler, life, claims, piece,
                       cause == GAP_KERNEL ? filler->in_kernel : NULL));
    }
    return NULL;
}

static struct error *find_gaps(struct filler *filler)
{
    const struct aggregate *aggregate = filler->aggregate;
    TRY(vec_extend(&filler->gaps, filler->profile->threads.len, 0));
    vec_for_each (entry, &aggregate->entries) {
        if (entry->event == filler->event)
            filler->gaps.at[thread_of(filler, entry->task)].sampled += entry->cost.weight;
    }
    vec_for_each (run, &aggregate->activity.runs) {
        if (run->event == filler->event)
            filler->gaps.at[thread_of(filler, run->task)].sampled += run->dropped;
    }
    struct event_tally tally = filler->event < aggregate->tallies.len
                                   ? aggregate->tallies.at[filler->event]
                                   : (struct event_tally){0};
    struct sample_sums sums = {.samples = tally.all.samples,
                               .weight = tally.all.weight,
                               .in_bursts = tally.in_bursts,
                               .squares = tally.all.squares};
    return gaps_find(filler->profile, filler->event, &sums, &filler->gaps);
}

static struct error *fill_event(struct profile *profile, struct aggregate *aggregate,
                                uint32_t event, unsampled_pieces *in_kernel)
{
    CLEANUP(filler_deinit)
    struct filler filler = {
        .profile = profile, .aggregate = aggregate, .in_kernel = in_kernel, .event = event};
    TRY(find_gaps(&filler));
    bool missed = false, rescaled = false;
    vec_for_each (gap, &filler.gaps) {
        missed |= gap->missed > 0;
        rescaled |= gap->scale != 1 || gap->repeats > 1;
    }
    if (rescaled)
        TRY(scale_to_counts(&filler));
    if (!missed)
        return NULL;
    TRY(slice_lives(&filler));
    if (aggregate_knows_times(aggregate))
        TRY(awake_init(&filler.awake, profile));
    vec_for_each (run, &aggregate->activity.runs)
        add_to_slices(&filler, run);
    for (uint32_t thread = 0; thread < filler.gaps.len; thread++) {
        if (filler.gaps.at[thread].missed)
            TRY(fill_thread(&filler, thread));
    }
    return aggregate_flush(aggregate);
}

struct error *unsampled_add(struct profile *profile, struct aggregate *aggregate,
                            unsampled_pieces *in_kernel)
{
    for (uint32_t event = 0; event < profile->events.len; event++) {
        if (profile->events.at[event].flags & EVENT_SAMPLED)
            TRY(fill_event(profile, aggregate, event, in_kernel));
    }
    return NULL;
}
