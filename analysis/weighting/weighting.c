#include "analysis/weighting/weighting.h"

#include "analysis/weighting/elapsed.h"

enum { MOST_THINNED = 1 << 14, SLICE_BITS = 24 /* 17 ms */ };

const char *weighting_event_name(enum weighting weighting)
{
    static const char *const names[WEIGHTINGS] = {
        [WEIGHTING_ELAPSED] = "elapsed", [WEIGHTING_CRITICAL_PATH] = "critical-path"};
    return names[weighting];
}

enum weighting weighting_of_event(const char *name)
{
    for (enum weighting weighting = WEIGHTING_NONE + 1; name && weighting < WEIGHTINGS;
         weighting++) {
        if (strcasecmp(name, weighting_event_name(weighting)) == 0)
            return weighting;
    }
    return WEIGHTING_NONE;
}

/* Multiples of the golden ratio spread the kept slices evenly, and in step with no loop. */
static bool is_in_kept_slice(const struct sample_store *store, const struct sample *sample)
{
    uint64_t turn = (sample->time >> SLICE_BITS) * UINT64_C(0x9e3779b97f4a7c15);
    return turn <= UINT64_MAX >> store->halvings && store->halvings < 63;
}

__attribute__((noinline)) static struct error *keep_sample(struct sample_store *store,
                                                           const struct sample *sample)
{
    if (store->most && store->samples.len > store->most) {
        vec_free(&store->samples);
        store->overflowed = true;
    } else if (!(store->profile->events.at[sample->event].flags & EVENT_WAITS))
        TRY(vec_push(&store->samples, *sample));
    while (store->thinned && store->samples.len > MOST_THINNED) {
        size_t kept = 0;
        store->halvings++;
        vec_for_each (stored, &store->samples) {
            if (is_in_kept_slice(store, stored))
                store->samples.at[kept++] = *stored;
        }
        store->samples.len = kept;
    }
    return store->next.add(store->next.context, sample);
}

static struct error *store_sample(void *context, const struct sample *sample)
{
    struct sample_store *store = context;
    return is_in_kept_slice(store, sample) && !store->overflowed
               ? keep_sample(store, sample)
               : store->next.add(store->next.context, sample);
}

struct sample_sink sample_store_sink(struct sample_store *store)
{
    return (struct sample_sink){.add = store_sample, .context = store};
}

void sample_store_deinit(struct sample_store *store)
{
    vec_free(&store->samples);
    vec_free(&store->spinning.of_stack);
    vec_free(&store->in_kernel);
}

static int compare_sources(const void *left, const void *right, void *tasks)
{
    const struct task *all = tasks;
    return COMPARE(all[((const struct sample *)left)->task].source,
                   all[((const struct sample *)right)->task].source);
}

/* Thread 0 is the idle task of a whole CPU. */
void sample_store_select(struct sample_store *store, uint32_t event)
{
    const struct profile *profile = store->profile;
    size_t kept = 0;
    vec_for_each (sample, &store->samples) {
        if (sample->event == event &&
            profile->threads.at[profile->tasks.at[sample->task].thread].tid)
            store->samples.at[kept++] = *sample;
    }
    store->samples.len = kept;
    /* A thinned store gets the samples of pools last. */
    if (store->thinned && kept && profile->sources.len > 1)
        qsort_r(store->samples.at, kept, sizeof(struct sample), compare_sources, profile->tasks.at);
}

struct error *waits_check(const struct profile *profile, const char *option)
{
    if (profile->waits.len)
        return NULL;
    return error_new(ERROR_NOT_FOUND,
                     "%s needs each wait of the threads, and this recording has none\n"
                     "Record them with `prof record --off-cpu COMMAND`, without -n; as root, prof "
                     "also sees who ended each.",
                     option);
}

/* Rotated files lie end to end. Separate runs have a path each. */
static struct error *check_one_run(const struct profile *profile)
{
    uint64_t start = UINT64_MAX, end = 0, length = 0;
    bool alike = true;
    vec_for_each (source, &profile->sources) {
        start = MIN(start, source->start);
        end = MAX(end, source->end);
        length += source->end - MIN(source->start, source->end);
        alike &= source->host == profile->sources.at[0].host;
    }
    if (alike && end - MIN(start, end) == length)
        return NULL;
    return error_new(ERROR_FAILED,
                     "a critical path is that of one run, and these recordings do not "
                     "follow one another\nReport on each by itself.");
}

static struct error *check_idle_is_known(const struct profile *profile, uint32_t event)
{
    const uint32_t clock = profile_choose_event(profile, "task-clock", EVENT_COUNTED);
    if (profile_finished(profile) || profile_damaged(profile) || clock == NO_ID ||
        !(profile->events.at[event].flags & EVENT_USER_SAMPLES) || counted_cpu_time(profile))
        return NULL;
    return error_new(ERROR_FAILED,
                     "--latency cannot tell idle time from the kernel's in an unfinished recording "
                     "of user space alone\nLet the recording end, or make it with --off-cpu.");
}

struct error *weighting_check(enum weighting weighting, const struct profile *profile,
                              uint32_t event)
{
    bool path = weighting == WEIGHTING_CRITICAL_PATH;
    const char *option = path ? "--critical-path" : "--latency", *extra = path ? " --off-cpu" : "";
    if (path) {
        TRY(waits_check(profile, option));
        TRY(check_one_run(profile));
    }
    vec_for_each (source, &profile->sources) {
        if (!source->end)
            return error_new(ERROR_FAILED,
                             "%s needs samples that have times, and this input has none\n"
                             "Read a recording, made with `prof record%s COMMAND`.",
                             option, extra);
    }
    struct cpu_clock clock;
    if (cpu_clock_init(&clock, profile, event) && !(profile->events.at[event].flags & EVENT_WAITS))
        return path ? NULL : check_idle_is_known(profile, event);
    return error_new(ERROR_FAILED,
                     "%s needs samples of a CPU clock or of cycles, and %s%s\n"
                     "Record them with `prof record%s COMMAND`, without -e or -n.",
                     option,
                     event == NO_ID ? "there are none"
                                    : profile_string(profile, profile->events.at[event].name),
                     event == NO_ID ? "" : " is neither", extra);
}

struct error *weighting_add(enum weighting weighting, struct profile *profile, uint32_t event,
                            struct sample_store *store, struct time_range window,
                            struct weightings *made)
{
    const struct event *sampled = &profile->events.at[event];
    struct event derived = {.flags = EVENT_SAMPLED | EVENT_WAITS |
                                     (sampled->flags & (EVENT_USER_SAMPLES | EVENT_NARROWED)),
                            .unit = UNIT_NANOSECONDS,
                            .frequency = sampled->frequency,
                            .period = sampled->unit == UNIT_NANOSECONDS ? sampled->period : 0};
    struct weighing weighing = {.profile = profile,
                                .samples = &store->samples,
                                .spinning = &store->spinning,
                                .in_kernel = &store->in_kernel,
                                .sink = store->next,
                                .window = window};
    cpu_clock_init(&weighing.clock, profile, event);
    TRY(profile_intern(profile, weighting_event_name(weighting), &derived.name));
    TRY(profile_add_event(profile, &derived, &made->events[weighting]));
    weighing.event = (uint16_t)made->events[weighting];
    return weighting == WEIGHTING_ELAPSED ? elapsed_weigh(&weighing, &made->parallelism)
                                          : critical_path_weigh(&weighing, &made->path);
}

void weightings_deinit(struct weightings *made)
{
    vec_free(&made->parallelism.histogram);
    vec_free(&made->path.steps);
}
