#include "analysis/unsampled/gaps.h"

#include <math.h>

enum { ENOUGH_BURSTS = 30, SHORT_PERIODS = 50 };

struct judge {
    const struct profile *profile;
    thread_gaps *gaps;
    struct count total;
    bool of_cpus;         /* the count includes idle time */
    bool kernel_left_out; /* of the samples, but not of the count */
    bool may_exceed;      /* the weights are estimates that can be too high */
    double period;
    double burst_grain; /* the weight that chance moves at once in bursts, times their share */
    double lost;        /* the weight of lost samples */
};

/* Threads that are judged together. */
struct pool {
    double counted, sampled;
    double basis; /* what its gap is shared out by */
    size_t threads;
    bool inexact;
    enum { POOL_OPEN, POOL_SHORT, POOL_OVER, POOL_LEVEL } verdict;
};

static bool is_counted(const struct thread_gap *gap)
{
    return gap->to && gap->status <= COUNT_ESTIMATED;
}

static double own_gap(const struct thread_gap *gap)
{
    return (double)(gap->counted - MIN(gap->sampled, gap->counted));
}

/* The 1 gives a part to a thread that has neither a count nor samples. */
static double basis_of(const struct thread_gap *gap)
{
    return is_counted(gap) ? own_gap(gap) : (double)gap->sampled + 1;
}

static double least_share(const struct judge *judge, const struct pool *pool)
{
    if (judge->total.status == COUNT_ESTIMATED)
        return 0.1;
    if (judge->kernel_left_out)
        return 0.01;
    bool has_cause = judge->lost > 0 || judge->profile->losses[LOSS_THROTTLES] ||
                     pool->counted < SHORT_PERIODS * judge->period * (double)pool->threads;
    return has_cause ? 0.02 : 0.05;
}

static void judge_pool(const struct judge *judge, struct pool *pool, bool last)
{
    enum { STANDARD_ERRORS = 3, CLEAR_PERIODS = 3 };
    bool enough = pool->counted >= ENOUGH_BURSTS * judge->burst_grain;
    if (!last && !enough)
        return;
    double chance = STANDARD_ERRORS * sqrt(judge->burst_grain * pool->counted);
    double least = MAX(CLEAR_PERIODS * judge->period, least_share(judge, pool) * pool->counted);
    double gap = pool->counted - pool->sampled;
    /* Every program spends time in the kernel, so there a rough figure is better than none. */
    if (gap >= (last && judge->kernel_left_out ? least : MAX(least, chance)))
        pool->verdict = POOL_SHORT;
    else if (judge->may_exceed && !pool->inexact &&
             -gap >= MAX(MAX(least, chance), 0.05 * pool->counted))
        /* Bursts slow a thread that switches often, so it fills more of them: that is no news.
         * Nor is the half period that a thread's last sample may have beyond its end. */
        pool->verdict = judge->burst_grain > 0 || -gap < (double)pool->threads * judge->period / 2
                            ? POOL_LEVEL
                            : POOL_OVER;
    /* Bursts divide the cost among threads by chance, and the counts do so exactly. Where a gap may
     * be the kernel's, one thread's chance surplus must first offset another's chance lack. */
    else if (judge->may_exceed && !pool->inexact && enough && pool->sampled > 0 &&
             judge->burst_grain > judge->period && (last || !judge->kernel_left_out))
        pool->verdict = POOL_LEVEL;
    /* A last sample is weighed with events that may never come (stamps.h in record/). */
    if (pool->verdict == POOL_OPEN && judge->may_exceed && !pool->inexact && last && gap < 0 &&
        judge->burst_grain <= 0)
        pool->verdict = POOL_LEVEL;
}

static void pool_add(struct pool *pool, const struct thread_gap *gap)
{
    pool->counted += is_counted(gap) ? (double)gap->counted : 0;
    pool->sampled += (double)gap->sampled;
    pool->basis += basis_of(gap);
    pool->threads++;
    pool->inexact |= !is_counted(gap) || gap->status != COUNT_EXACT;
}

/* Whether its samples are as many as chance gave it, and enough to be scaled to its count. */
static bool has_many_bursts(const struct judge *judge, const struct thread_gap *gap)
{
    return judge->may_exceed && judge->burst_grain > judge->period && is_counted(gap) &&
           gap->status == COUNT_EXACT &&
           (double)gap->sampled >= ENOUGH_BURSTS * judge->burst_grain / 2;
}

static void settle(const struct judge *judge, struct thread_gap *gap, const struct pool *pool)
{
    gap->settled = pool->verdict != POOL_OPEN;
    gap->overweight = pool->verdict == POOL_OVER;
    if (pool->verdict == POOL_OVER || pool->verdict == POOL_LEVEL)
        gap->scale = pool->counted / pool->sampled;
    else if (pool->verdict == POOL_SHORT && pool->basis > 0)
        gap->missed = (uint64_t)MIN(
            (pool->counted - pool->sampled) * (basis_of(gap) / pool->basis) + 0.5, 0x1p63);
    if (gap->settled && pool->threads > 1 && judge->kernel_left_out &&
        has_many_bursts(judge, gap) && gap->missed < gap->counted)
        gap->scale = (double)(gap->counted - gap->missed) / (double)gap->sampled;
}

/* Bursts give a thread of some dozen periods a fifth too much or too little by chance. A gap of
 * that size tells of no cause, and the count has its true part. */
static bool differs_by_chance(const struct judge *judge, const struct pool *pool)
{
    enum { FEWEST_PERIODS = 20, STANDARD_ERRORS = 3 };
    return judge->may_exceed && judge->burst_grain > 0 && !judge->kernel_left_out && !judge->lost &&
           !pool->inexact && MIN(pool->counted, pool->sampled) >= FEWEST_PERIODS * judge->period &&
           fabs(pool->counted - pool->sampled) <
               STANDARD_ERRORS * sqrt(judge->burst_grain * pool->counted);
}

static void judge_alone(const struct judge *judge)
{
    vec_for_each (gap, judge->gaps) {
        if (!is_counted(gap))
            continue;
        struct pool pool = {0};
        pool_add(&pool, gap);
        judge_pool(judge, &pool, false);
        if (pool.verdict == POOL_OPEN && differs_by_chance(judge, &pool))
            pool.verdict = POOL_LEVEL;
        settle(judge, gap, &pool);
    }
}

static struct error *judge_by_name(const struct judge *judge)
{
    CLEANUP(id_map_deinit) struct id_map pool_at = {0};
    AUTO_VEC VEC(struct pool) pools = {0};
    const struct thread *threads = judge->profile->threads.at;
    for (size_t id = 0; id < judge->gaps->len; id++) {
        const struct thread_gap *gap = &judge->gaps->at[id];
        if (gap->settled || !is_counted(gap))
            continue;
        struct pool *pool;
        TRY(id_map_item(&pool_at, &pools, threads[id].name, &pool, (struct pool){0}));
        pool_add(pool, gap);
    }
    vec_for_each (pool, &pools)
        judge_pool(judge, pool, false);
    for (size_t id = 0; pools.len && id < judge->gaps->len; id++) {
        struct thread_gap *gap = &judge->gaps->at[id];
        if (!gap->settled && is_counted(gap))
            settle(judge, gap, &pools.at[id_map_get(&pool_at, threads[id].name)]);
    }
    return NULL;
}

/* The total has the cost of threads without a count too. */
static void judge_the_rest(const struct judge *judge)
{
    struct pool pool = {0};
    double counted = (double)judge->total.value;
    vec_for_each (gap, judge->gaps) {
        if (gap->settled)
            counted -= (double)gap->counted;
        else
            pool_add(&pool, gap);
    }
    pool.counted = MAX(counted, 0);
    pool.inexact = judge->total.status != COUNT_EXACT;
    if (judge->of_cpus)
        pool.counted = MIN(pool.counted, pool.sampled + judge->lost);
    judge_pool(judge, &pool, true);
    vec_for_each (gap, judge->gaps) {
        if (!gap->settled)
            settle(judge, gap, &pool);
    }
}

/* A thread ends within a period, and what it did since its last sample is in none. That is half a
 * period on average; a thread of only a few may lose them all, one on each CPU that it visits. */
static double hidden_by_shortness(const struct judge *judge, const struct thread_gap *gap)
{
    enum { FEW_PERIODS = 4 };
    if (judge->kernel_left_out && judge->burst_grain > judge->period)
        return 0;
    double few = judge->period * (judge->kernel_left_out ? 1 : FEW_PERIODS);
    return (double)(is_counted(gap) ? gap->counted : gap->sampled) < few ? (double)gap->missed
                                                                         : judge->period / 2;
}

/* Causes are worked out, not measured, so a small one goes to the largest. */
static void assign_causes(const struct judge *judge, enum gap_cause otherwise)
{
    double unexplained = 1;
    vec_for_each (gap, judge->gaps) {
        gap->by_cause[GAP_SHORT_THREADS] =
            MIN(gap->missed, (uint64_t)hidden_by_shortness(judge, gap));
        unexplained += (double)(gap->missed - gap->by_cause[GAP_SHORT_THREADS]);
    }
    vec_for_each (gap, judge->gaps) {
        if (!gap->missed)
            continue;
        uint64_t *parts = gap->by_cause, rest = gap->missed - parts[GAP_SHORT_THREADS];
        parts[GAP_LOST] =
            MIN(rest, (uint64_t)((double)rest * MIN(1, judge->lost / unexplained) + 0.5));
        parts[otherwise] += rest - parts[GAP_LOST];

        enum gap_cause largest = 0;
        for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
            largest = parts[cause] > parts[largest] ? cause : largest;
        for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++) {
            if (parts[cause] < gap->missed / 20) {
                parts[largest] += parts[cause];
                parts[cause] = 0;
            }
        }
    }
}

static bool is_short(const struct judge *judge, const struct thread_gap *gap)
{
    return gap->sampled && (double)gap->sampled < SHORT_PERIODS * judge->period;
}

/* In the kernel's frequency mode, short threads that do the same are sampled at nearly the same
 * events. However many have one name, they are as sure as a few dozen (measured on page faults). */
static struct error *find_repeats(const struct judge *judge)
{
    enum { MOST_INDEPENDENT = 50 };
    CLEANUP(id_map_deinit) struct id_map count_at = {0};
    AUTO_VEC id_vec counts = {0};
    const struct thread *threads = judge->profile->threads.at;
    for (size_t id = 0; id < judge->gaps->len; id++) {
        uint32_t *count;
        TRY(id_map_item(&count_at, &counts, threads[id].name, &count, 0));
        *count += is_short(judge, &judge->gaps->at[id]);
    }
    for (size_t id = 0; counts.len && id < judge->gaps->len; id++) {
        const double alike = counts.at[id_map_get(&count_at, threads[id].name)];
        if (is_short(judge, &judge->gaps->at[id]))
            judge->gaps->at[id].repeats = MAX(alike / MOST_INDEPENDENT, 1);
    }
    return NULL;
}

/* False unless every recording has a whole total. */
static bool find_total(struct judge *judge, uint32_t event)
{
    vec_for_each (count, &judge->profile->counts) {
        if (count->event != event)
            continue;
        judge->of_cpus |= count->owner == COUNT_OF_CPU;
        if (count->owner != COUNT_OF_TOTAL)
            continue;
        judge->total.status = MAX(judge->total.status, count->status);
        if (__builtin_add_overflow(judge->total.value, count->value, &judge->total.value))
            return false;
    }
    return profile_totals_of(judge->profile, event) >= judge->profile->sources.len &&
           judge->total.status <= COUNT_ESTIMATED && judge->total.value;
}

static void sum_counts(const struct judge *judge, uint32_t event)
{
    const struct profile *profile = judge->profile;

    struct thread_gap *gaps = judge->gaps->at;
    vec_for_each (gap, judge->gaps)
        gap->scale = gap->repeats = 1;
    vec_for_each (count, &profile->counts) {
        if (count->event != event || count->owner != COUNT_OF_THREAD || judge->of_cpus)
            continue;
        struct thread_gap *gap = &gaps[count->id];
        gap->counted += count->value;
        gap->status = MAX(gap->status, count->status);
        gap->from = gap->to ? MIN(gap->from, count->from) : count->from;
        gap->to = MAX(gap->to, MAX(count->to, 1));
    }
}

static double period_of(const struct event *event, const struct sample_sums *all, uint64_t counted)
{
    if (event->period)
        return (double)event->period;
    if (event->unit == UNIT_NANOSECONDS && event->frequency && !all->weight)
        return (double)NS_PER_S / (double)event->frequency;
    if (!all->weight)
        return (double)counted;
    /* In the kernel's frequency mode a new thread's first periods are tiny: hence by weight. */
    return all->in_bursts ? (double)all->weight / (double)all->samples
                          : all->squares / (double)all->weight;
}

struct error *gaps_find(const struct profile *profile, uint32_t id, const struct sample_sums *sums,
                        thread_gaps *gaps)
{
    enum { SAMPLES_IN_BURST = 5 }; /* at most */
    const struct event *event = &profile->events.at[id];
    struct judge judge = {.profile = profile, .gaps = gaps};

    if ((event->flags & (EVENT_WAITS | EVENT_TIMED | EVENT_PARTLY_SAMPLED)) ||
        profile_damaged(profile) || !find_total(&judge, id)) {
        gaps->len = 0;
        return NULL;
    }
    judge.kernel_left_out = event_misses_kernel(event);
    judge.may_exceed =
        !judge.of_cpus && (sums->in_bursts || (event->unit == UNIT_EVENTS && !event->period));
    judge.period = period_of(event, sums, judge.total.value);
    judge.burst_grain =
        SAMPLES_IN_BURST * judge.period * (double)sums->in_bursts / (double)MAX(sums->weight, 1);
    judge.lost = (double)profile->losses[LOSS_SAMPLES] * judge.period;

    sum_counts(&judge, id);
    judge_alone(&judge);
    TRY(judge_by_name(&judge));
    judge_the_rest(&judge);
    assign_causes(&judge, gap_cause_of_rest(profile, id));
    return judge.may_exceed && !sums->in_bursts ? find_repeats(&judge) : NULL;
}
