#include "libprof/result.h"

#include "events/open.h"
#include "libprof/errors.h"
#include "libprof/metrics.h"

#include <math.h>

struct error *result_create(prof_result **result, struct plan *plan, size_t rows)
{
    size_t words = rows * plan->words;
    prof_result *made =
        calloc(1, sizeof(*made) + words * sizeof(*made->words) + rows * sizeof(*made->labels));
    TRY_ALLOC(*result = made);
    made->plan = plan_share(plan);
    made->rows = rows;
    made->labels = (struct row_label *)(made->words + words);
    /* This also touches the pages, which would otherwise fault while they are being counted. */
    explicit_bzero(made->words, words * sizeof(*made->words));
    for (size_t row = 0; row < rows; row++)
        made->labels[row].id = -1;
    return NULL;
}

void prof_result_free(prof_result *result)
{
    if (result)
        plan_release(&result->plan);
    free(result);
}

static struct error *check_interval(const prof_result *later, const prof_result *earlier)
{
    if (!later->filled || !earlier->filled)
        return error_new(ERROR_USAGE, "a result holds no reading\nFill both with prof_read().");
    for (size_t row = 0; row < later->rows; row++) {
        if (later->labels[row].resets != earlier->labels[row].resets)
            return error_new(ERROR_USAGE, "the counter was reset between the readings\n"
                                          "Use the later reading by itself.");
    }
    for (size_t i = 0; i < later->rows * later->plan->words; i++) {
        if (later->words[i] < earlier->words[i])
            return error_new(ERROR_USAGE, "the readings are in the wrong order\n"
                                          "Pass the later one first.");
    }
    return NULL;
}

prof_error *prof_result_subtract(prof_result *difference, const prof_result *later,
                                 const prof_result *earlier)
{
    if (difference->plan != later->plan || earlier->plan != later->plan)
        return published(error_new(ERROR_USAGE, "the results belong to different counters\n"
                                                "Make all three from one counter."));
    struct error *error = check_interval(later, earlier);
    if (error)
        return published(error);
    for (size_t i = 0; i < later->rows * later->plan->words; i++)
        difference->words[i] = later->words[i] - earlier->words[i];
    memmove(difference->labels, later->labels, later->rows * sizeof(*later->labels));
    difference->filled = true;
    return NULL;
}

size_t prof_result_rows(const prof_result *result)
{
    return result->rows;
}

int prof_result_row_id(const prof_result *result, size_t row)
{
    return row < result->rows ? result->labels[row].id : -1;
}

size_t prof_result_events(const prof_result *result)
{
    return result->plan->events.len;
}

const char *prof_result_event_name(const prof_result *result, size_t event)
{
    return event < result->plan->events.len ? result->plan->events.at[event].name : NULL;
}

size_t prof_result_find(const prof_result *result, const char *name)
{
    for (size_t event = 0; event < result->plan->events.len; event++) {
        if (strcmp(result->plan->events.at[event].name, name) == 0)
            return event;
    }
    return PROF_NO_EVENT;
}

int prof_result_user_only(const prof_result *result, size_t event)
{
    if (event >= result->plan->events.len)
        return 0;
    const struct event_spec *spec = &result->plan->events.at[event];
    return spec->parts.len && event_leaves_out_kernel(spec) && !event_is_clock(spec);
}

struct count {
    prof_status status;
    const char *reason;
    uint64_t value;
    uint64_t enabled; /* 0 where the event is not meant to count */
};

static struct count unavailable(const char *reason, uint64_t enabled)
{
    return (struct count){PROF_UNAVAILABLE, reason, 0, enabled};
}

/* The parts of a hybrid event are started one after another, so only the shortest enabled time is
 * one for which they were all meant to count. */
static struct count count_in_row(const prof_result *result, size_t row,
                                 const struct event_spec *event)
{
    const struct plan *plan = result->plan;
    const struct row_label *label = &result->labels[row];
    struct reading sum = {.enabled = UINT64_MAX};
    bool ran_uncounted = false;
    vec_for_each (group, &plan->groups) {
        if (!group_counts_on(group, plan->scope == SCOPE_CPUS ? label->id : -1))
            continue;
        const uint64_t *words = result->words + row * plan->words + group->first_word;
        for (size_t i = 0; i < group->len; i++) {
            if (group->members[i].event != event)
                continue;
            sum.value += words[WORD_VALUES + i];
            sum.running += words[WORD_RUNNING];
            ran_uncounted |=
                event->some_cores_lack && group->members[i].part->filler && words[WORD_RUNNING];
            sum.enabled = MIN(sum.enabled, words[WORD_ENABLED]);
        }
    }
    if (sum.enabled == UINT64_MAX)
        return unavailable("this CPU has no counter for it", 0);
    if (sum.enabled && !sum.running)
        return unavailable("it never got a hardware counter", sum.enabled);
    const char *doubt = ran_uncounted ? "it ran on a type of core that cannot count it"
                        : reading_multiplexed(&sum)
                            ? "it had a hardware counter only part of the time"
                        : label->partial ? "threads that started during the open may be missing"
                                         : NULL;
    return (struct count){doubt ? PROF_ESTIMATED : PROF_EXACT, doubt, reading_scaled(&sum),
                          sum.enabled};
}

/* Rows that never got a counter are taken to count at the rate of the others. */
static struct count count_combined(const prof_result *result, const struct event_spec *event)
{
    struct count worst = {0}, missing = {0};
    struct reading sum = {0};
    bool any = false;
    for (size_t row = 0; row < result->rows; row++) {
        struct count count = count_in_row(result, row, event);
        sum.enabled += count.enabled;
        if (count.status == PROF_UNAVAILABLE) {
            missing = count.enabled >= missing.enabled ? count : missing;
            continue;
        }
        any = true;
        sum.value += count.value;
        sum.running += count.enabled;
        worst = count.status > worst.status ? count : worst;
    }
    if (!any || (sum.enabled && !sum.running))
        return missing;
    if (missing.enabled)
        worst = (struct count){PROF_ESTIMATED, "some rows never got a hardware counter"};
    worst.value = reading_scaled(&sum);
    return worst;
}

static struct count count_of(const prof_result *result, size_t row, size_t event)
{
    if (event >= result->plan->events.len)
        return unavailable("there is no such event", 0);
    if (row >= result->rows && row != PROF_COMBINED)
        return unavailable("there is no such row", 0);
    const struct event_spec *spec = &result->plan->events.at[event];
    if (spec->unavailable)
        return unavailable(spec->unavailable, 0);
    if (!result->filled)
        return unavailable("the result holds no reading", 0);
    return row == PROF_COMBINED ? count_combined(result, spec) : count_in_row(result, row, spec);
}

prof_status prof_result_value(const prof_result *result, size_t row, size_t event, uint64_t *value)
{
    struct count count = count_of(result, row, event);
    *value = count.value;
    return count.status;
}

const char *prof_result_reason(const prof_result *result, size_t row, size_t event)
{
    return count_of(result, row, event).reason;
}

prof_status prof_result_metric(const prof_result *result, size_t row, prof_metric metric,
                               double *value)
{
    *value = NAN;
    struct event_pair pair;
    if ((unsigned)metric >= METRICS || !metric_find(&metrics[metric], &result->plan->events, &pair))
        return PROF_UNAVAILABLE;
    struct count dividend = count_of(result, row, pair.dividend);
    struct count divisor = count_of(result, row, pair.divisor);
    if (dividend.status == PROF_UNAVAILABLE || !divisor.value)
        return PROF_UNAVAILABLE;
    *value = (double)dividend.value / (double)divisor.value;
    return MAX(dividend.status, divisor.status);
}
