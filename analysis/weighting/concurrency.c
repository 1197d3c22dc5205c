#include "analysis/weighting/concurrency.h"

#include <math.h>

enum {
    LONGEST_THINNED_GAP = 3, /* in periods */
    LONGEST_SHIFT = 8,
    MOST_SAMPLES = INT32_MAX,
};

struct cover {
    uint64_t from, to;
    float density;
};

/* Of a moment, for a cover: `if_full` at a density of 1, and that much less at 0. */
struct part {
    double if_full, less_if_thin;
};

struct workspace {
    VEC(struct cover) covers;
    u64_vec edges, spare, lanes;
    VEC(struct part) integrals;
    float_vec working_parts; /* without the spinners */
};

static void workspace_deinit(struct workspace *work)
{
    vec_free(&work->covers);
    vec_free(&work->edges);
    vec_free(&work->spare);
    vec_free(&work->lanes);
    vec_free(&work->integrals);
    vec_free(&work->working_parts);
}

/* By the upper 32 bits, and stable. qsort would take longer than all the rest of a report. */
static void sort_edges(u64_vec *edges, u64_vec *spare)
{
    enum { BITS = 11, DIGITS = 1 << BITS };
    for (unsigned shift = 32; shift < 64; shift += BITS) {
        size_t next[DIGITS + 1] = {0};
        vec_for_each (edge, edges)
            next[(*edge >> shift & (DIGITS - 1)) + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        vec_for_each (edge, edges)
            spare->at[next[*edge >> shift & (DIGITS - 1)]++] = *edge;
        spare->len = edges->len;
        u64_vec sorted = *spare;
        *spare = *edges;
        *edges = sorted;
    }
}

/* Each thread has a period of its own, so the samples of threads that share a CPU can come closer
 * than one period. Their covers are moved back until they no longer overlap. */
static struct error *lay_covers(struct workspace *work, const struct cpu_clock *clock,
                                const struct sample *samples, size_t count)
{
    work->covers.len = work->lanes.len = 0;
    TRY(vec_extend(&work->covers, count, 0));
    for (size_t i = count; i-- > 0;) {
        uint64_t time = samples[i].time, span = MIN(cpu_clock_time(clock, &samples[i]), time);
        size_t lane = (size_t)(samples[i].cpu + 1);
        TRY(vec_extend(&work->lanes, lane + 1, FILL_NO_ID));
        uint64_t to = lane ? MIN(time, work->lanes.at[lane]) : time;
        to = time - to > LONGEST_SHIFT * span || to < span ? time : to;
        work->covers.at[i] = (struct cover){.from = to - span, .to = to, .density = 1};
        work->lanes.at[lane] = to - span;
    }
    vec_for_each (lane, &work->lanes)
        *lane = 0;
    for (size_t i = 0; i < count; i++) {
        struct cover *cover = &work->covers.at[i];
        uint64_t *last = &work->lanes.at[samples[i].cpu + 1], span = cover->to - cover->from;
        if (samples[i].cpu != NO_CPU && *last < cover->from &&
            cover->from - *last <= LONGEST_THINNED_GAP * span) {
            cover->density = (float)span / (float)(cover->to - *last);
            cover->from = *last;
        }
        *last = cover->to;
    }
    return NULL;
}

/* An edge is its time in ticks, then its cover's number, then whether it is the end. */
static struct error *list_edges(struct workspace *work, uint64_t *origin, unsigned *shift)
{
    uint64_t last = 0;
    *origin = UINT64_MAX;
    vec_for_each (cover, &work->covers) {
        *origin = MIN(*origin, cover->from);
        last = MAX(last, cover->to);
    }
    for (*shift = 0; (last - *origin) >> *shift > UINT32_MAX;)
        ++*shift;
    work->edges.len = 0;
    TRY(vec_reserve(&work->edges, 2 * work->covers.len));
    TRY(vec_reserve(&work->spare, 2 * work->covers.len));
    for (size_t i = 0; i < work->covers.len; i++) {
        const struct cover *cover = &work->covers.at[i];
        work->edges.at[work->edges.len++] = (cover->from - *origin) >> *shift << 32 | i << 1;
        work->edges.at[work->edges.len++] = (cover->to - *origin) >> *shift << 32 | i << 1 | 1;
    }
    sort_edges(&work->edges, &work->spare);
    return NULL;
}

/* With densities that add up to n + f, n + 1 threads run for f of the time, and else n. A thread
 * that is there throughout sees just that. One that comes and goes makes the difference itself, and
 * so sees more of n + 1: by as much as makes all their parts add up to one. */
static struct part part_among(double threads, double variance)
{
    double whole = floor(threads), rest = threads - whole;
    if (whole < 1)
        return (struct part){.if_full = 1};
    double step = 1 / whole - 1 / (whole + 1), own = rest * (1 - rest);
    return (struct part){.if_full = 1 / whole - rest * step,
                         .less_if_thin = own > 0 ? step * own / MAX(variance, own) : 0};
}

/* A cover's part is its mean over the cover, which is a difference of integrals. */
static struct error *sweep(struct workspace *work, float *parts)
{
    uint64_t origin, now = 0;
    unsigned shift;
    double threads = 0, variance = 0;
    struct part integral = {0};
    TRY(list_edges(work, &origin, &shift));
    TRY(vec_extend(&work->integrals, work->covers.len, 0));
    vec_for_each (edge, &work->edges) {
        size_t i = (uint32_t)*edge >> 1;
        const struct cover *cover = &work->covers.at[i];
        const double density = cover->density, passed = (double)((*edge >> 32) - now);
        struct part part = part_among(threads, variance);
        integral.if_full += passed * part.if_full;
        integral.less_if_thin += passed * part.less_if_thin;
        now = *edge >> 32;
        const double sign = *edge & 1 ? -1 : 1;
        threads += sign * density;
        variance += sign * density * (1 - density);
        struct part *start = &work->integrals.at[i];
        if (!(*edge & 1)) {
            *start = integral;
            continue;
        }
        double ticks = (double)(now - ((cover->from - origin) >> shift));
        if (ticks > 0)
            part = (struct part){(integral.if_full - start->if_full) / ticks,
                                 (integral.less_if_thin - start->less_if_thin) / ticks};
        parts[i] = (float)(part.if_full - (1 - density) * part.less_if_thin);
    }
    return NULL;
}

static void divide_bursts(const struct sample *samples, size_t count,
                          const struct spinning *left_out, float *parts)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t busy = 0, cpus = 0;
        for (; end < count && samples[end].burst == samples[first].burst; end++) {
            busy += sample_spins(left_out, &samples[end]) ? 0 : samples[end].burst_part;
            cpus |= UINT64_C(1) << (uint16_t)samples[end].cpu % 64;
        }
        double threads = MIN((double)busy / WHOLE_BURST, __builtin_popcountll(cpus));
        for (size_t i = first; i < end && samples[first].burst; i++)
            parts[i] = (float)(1 / MAX(threads, 1));
    }
}

/* Divides the time again without the spinners. What the others gain by that, the spinners of the
 * same few samples lose. */
static struct error *discount_spinning(struct workspace *work, const struct cpu_clock *clock,
                                       const struct spinning *spinning,
                                       const struct sample *samples, size_t count, float *parts)
{
    enum { NEIGHBOURS = 256 };
    TRY(vec_extend(&work->working_parts, count, 0));
    float *working = work->working_parts.at;
    for (size_t i = 0; i < count; i++)
        work->covers.at[i].density *= sample_spins(spinning, &samples[i]) ? 0 : 1;
    TRY(sweep(work, working));
    divide_bursts(samples, count, spinning, working);
    double gained = 0;
    for (size_t first = 0; first < count; first += NEIGHBOURS) {
        const size_t end = MIN(first + NEIGHBOURS, count);
        double spun = 0;
        for (size_t i = first; i < end; i++) {
            const double time = (double)cpu_clock_time(clock, &samples[i]);
            if (sample_spins(spinning, &samples[i])) {
                spun += time * parts[i];
                continue;
            }
            gained += time * (working[i] - parts[i]);
            parts[i] = working[i];
        }
        const double lost = MIN(MAX(gained, 0), spun);
        gained -= lost;
        for (size_t i = first; i < end && lost > 0; i++)
            parts[i] *= sample_spins(spinning, &samples[i]) ? (float)(1 - lost / spun) : 1;
    }
    return NULL;
}

struct error *concurrency_find(const struct profile *profile, const struct cpu_clock *clock,
                               const struct spinning *spinning, sample_vec *samples,
                               float_vec *parts)
{
    CLEANUP(workspace_deinit) struct workspace work = {0};
    if (samples->len > MOST_SAMPLES)
        return error_new(ERROR_FAILED, "there are too many samples to weigh by elapsed time\n"
                                       "Read fewer files at once.");
    TRY(vec_extend(parts, samples->len, 0));
    for (size_t first = 0, end = 0; first < samples->len; first = end) {
        uint32_t source = profile->tasks.at[samples->at[first].task].source;
        while (end < samples->len && profile->tasks.at[samples->at[end].task].source == source)
            end++;
        samples_sort_by_time(samples->at + first, end - first);
        TRY(lay_covers(&work, clock, samples->at + first, end - first));
        TRY(sweep(&work, parts->at + first));
        divide_bursts(samples->at + first, end - first, &(struct spinning){0}, parts->at + first);
        if (spinning->of_stack.len)
            TRY(discount_spinning(&work, clock, spinning, samples->at + first, end - first,
                                  parts->at + first));
    }
    return NULL;
}
