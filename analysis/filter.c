#include "analysis/filter.h"

#include "base/parse.h"
#include "base/text.h"

/* No recording lasts 30 years, and none was made before 2001. */
#define LEAST_EPOCH_TIME (1000000000 * NS_PER_S)

void filter_deinit(struct filter *filter)
{
    vec_free(&filter->pids);
    vec_free(&filter->tids);
    vec_free(&filter->cpus);
    vec_free(&filter->comms);
    vec_free(&filter->dsos);
    vec_free(&filter->focus);
    vec_free(&filter->ignore);
}

struct error *number_set_parse(const char *text, number_set *set)
{
    return parse_ranges(text, NO_ID - 1, "numbers such as 3,10-12", set);
}

bool number_set_has(const number_set *set, uint32_t number)
{
    vec_for_each (range, set) {
        if (number >= range->first && number <= range->last)
            return true;
    }
    return !set->len;
}

/* Leaves `time` alone if the text is empty. */
static bool parse_moment(const char *text, size_t length, uint64_t *time)
{
    return !length || parse_time(text, length, NS_PER_S, time);
}

struct error *time_window_parse(const char *text, struct time_window *window)
{
    *window = (struct time_window){text, 0, UINT64_MAX};
    const char *comma = strchr(text, ',');
    if (!comma || !parse_moment(text, (size_t)(comma - text), &window->from) ||
        !parse_moment(comma + 1, strlen(comma + 1), &window->to))
        return error_new(ERROR_USAGE,
                         "'%s' is not FROM,TO\nGive times since the start of the recording, such "
                         "as 1.5,3 or 500ms,2m; either may be left out.",
                         text);
    window->has_from = comma > text;
    if (window->from >= window->to)
        return error_new(ERROR_USAGE, "'%s' ends before it starts", text);
    return NULL;
}

static uint64_t since_epoch(uint64_t bound, uint64_t start)
{
    return bound < LEAST_EPOCH_TIME ? start + bound : bound;
}

/* What a recording has from just before its start counts as that moment's. */
static uint64_t lower_bound(const struct time_window *window, uint64_t start)
{
    const uint64_t slack = window->from ? 0 : MIN(start, 10 * NS_PER_MS);
    return window->has_from ? since_epoch(window->from, start) - slack : 0;
}

bool time_window_has(const struct time_window *window, uint64_t start, uint64_t time)
{
    return !window->text ||
           (time >= lower_bound(window, start) && time < since_epoch(window->to, start));
}

bool time_window_clip(const struct time_window *window, uint64_t start, uint64_t *time,
                      uint64_t *length)
{
    uint64_t from = MAX(*time, lower_bound(window, start));
    uint64_t to = *time + MIN(*length, UINT64_MAX - *time);
    if (window->text)
        to = MIN(to, since_epoch(window->to, start));
    *time = from;
    *length = to - MIN(from, to);
    return *length > 0;
}

bool name_list_has(const string_vec *list, const char *name)
{
    size_t length = strlen(name);
    vec_for_each (item, list) {
        for (const char *at = *item; at; at = strchr(at, ','), at += at != NULL) {
            if (strncmp(at, name, length) == 0 && (!at[length] || at[length] == ','))
                return true;
        }
    }
    return !list->len;
}

bool filter_selects_threads(const struct filter *filter)
{
    return filter->pids.len || filter->tids.len || filter->comms.len;
}

bool filter_selects_stacks(const struct filter *filter)
{
    return filter->dsos.len || filter->focus.len || filter->ignore.len;
}

bool filter_narrows_samples(const struct filter *filter)
{
    return filter->cpus.len || filter->time.text || filter_selects_stacks(filter);
}

static void describe_numbers(const char *option, const number_set *set, struct buffer *out)
{
    vec_for_each (range, set) {
        buffer_printf(out, "%s%u", range == set->at ? option : ",", range->first);
        if (range->last != range->first)
            buffer_printf(out, "-%u", range->last);
    }
}

static void describe_text(const char *option, const char *text, struct buffer *out)
{
    if (text)
        buffer_printf(out, "%s%s", option, text);
}

void filter_describe(const struct filter *filter, struct buffer *out)
{
    describe_numbers(" --pid ", &filter->pids, out);
    describe_numbers(" --tid ", &filter->tids, out);
    vec_for_each (name, &filter->comms)
        describe_text(" --comm ", *name, out);
    vec_for_each (name, &filter->dsos)
        describe_text(" --dsos ", *name, out);
    describe_numbers(" --cpu ", &filter->cpus, out);
    describe_text(" --time ", filter->time.text, out);
    vec_for_each (pattern, &filter->focus)
        describe_text(" --focus ", *pattern, out);
    vec_for_each (pattern, &filter->ignore)
        describe_text(" --ignore ", *pattern, out);
}
