#include "report/text/summary.h"

#include "analysis/counts/count_table.h"
#include "analysis/weighting/weighting.h"
#include "base/text.h"
#include "report/text/width.h"

#include <math.h>

static void summarize_ends(const uint64_t ends[STACK_ROOTS], uint64_t samples,
                           struct short_text (*amount)(uint64_t), struct buffer *out)
{
    /* Rounded down, so that 100% means all. */
    buffer_printf(out, ", %.1f%% whole stacks",
                  floor(share_of(ends[STACK_WHOLE], samples) * 10) / 10);
    if (share_of(ends[STACK_INFERRED], samples) >= 0.05)
        buffer_printf(out, ", %.1f%% inferred", share_of(ends[STACK_INFERRED], samples));
    const char *separator = " (cut: ";
    for (unsigned end = STACK_CUT; end < STACK_ROOTS; end++) {
        if (!ends[end])
            continue;
        buffer_printf(out, "%s%s %s", separator, amount(ends[end]).text, stack_end_reason(end));
        separator = "; ";
    }
    buffer_add_text(out, *separator == ';' ? ")" : "");
}

static void summarize_losses(const struct profile *profile, struct buffer *out)
{
    size_t before = out->len;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        if (profile->losses[kind])
            buffer_printf(out, ", %s %s", text_count(profile->losses[kind]).text,
                          loss_kind_name(kind));
    }
    if (profile_damaged(profile))
        buffer_add_text(out, out->len == before ? ", more may be in the damaged parts" : "");
    else if (out->len == before)
        buffer_add_text(out, ", none lost");
}

static bool recorded_by_prof(const struct profile *profile)
{
    return profile->sources.len && profile->sources.at[0].engine;
}

static void add_remedies(const struct profile *profile, uint64_t too_deep, uint64_t whole,
                         struct buffer *out)
{
    /* prof cuts a thread's first deep stacks whatever the user does. Where small rings or a refused
     * read cut more, a warning says what helps. */
    if (share_of(too_deep, whole) > 1 && !recorded_by_prof(profile))
        buffer_add_text(out, "; for deep stacks, use prof record");
    if (profile_damaged(profile))
        return;
    if (profile->losses[LOSS_SAMPLES])
        buffer_add_text(out,
                        "; to lose fewer, sample less, raise -m or copy less stack (--call-graph)");
    else if (profile->losses[LOSS_WAIT_STACKS])
        buffer_add_text(out, "; to lose fewer, raise -m or copy less stack (--call-graph)");
}

/* Elapsed time in which no thread was seen is idle or unsampled, and has no stack to judge. */
static uint64_t weight_without_stacks(const struct view *view)
{
    uint64_t weight = 0;
    if (weighting_of_event(view_event_name(view)) != WEIGHTING_ELAPSED)
        return 0;
    vec_for_each (entry, &view->entries) {
        if (!entry->cost.samples && view->graph->calls.at[entry->call].end == STACK_WHOLE)
            weight += entry->cost.weight;
    }
    return weight;
}

/* Waits differ so much in length that their number says little. */
static void summarize_waits(const struct view *view, struct buffer *out)
{
    uint64_t ends[STACK_ROOTS];
    for (size_t end = 0; end < STACK_ROOTS; end++)
        ends[end] = view->ends[end].weight;
    uint64_t vacant = weight_without_stacks(view), with_stacks = view->total.weight - vacant;
    ends[STACK_WHOLE] -= vacant;
    bool is_weighted = weighting_of_event(view_event_name(view)) != WEIGHTING_NONE;
    buffer_printf(out, "%s of %s time%s", text_duration(view->total.weight).text,
                  view_event_name(view), is_weighted ? "" : " in all threads");
    if (with_stacks)
        summarize_ends(ends, with_stacks, text_duration, out);
    summarize_losses(view->profile, out);
    add_remedies(view->profile, ends[STACK_CUT_COPY], with_stacks, out);
}

void summarize_samples(const struct profile *profile, uint32_t event,
                       const uint64_t ends[STACK_ROOTS], struct buffer *out)
{
    uint64_t samples = 0;
    for (unsigned end = 0; end < STACK_ROOTS; end++)
        samples += ends[end];
    buffer_printf(out, "%s sample%s", text_count(samples).text, samples == 1 ? "" : "s");
    if (event != NO_ID)
        buffer_printf(out, " of %s%s", profile_string(profile, profile->events.at[event].name),
                      event_scope_suffix(&profile->events.at[event], EVENT_USER_SAMPLES));
    if (samples)
        summarize_ends(ends, samples, text_count, out);
    summarize_losses(profile, out);
    add_remedies(profile, ends[STACK_CUT_COPY], samples, out);
}

struct error *summarize_sources(const struct profile *profile, struct buffer *out)
{
    CLEANUP(id_map_deinit) struct id_map hosts = {0};
    CLEANUP(id_map_deinit) struct id_map commands = {0};
    uint64_t time = 0;
    size_t unfinished = 0;
    vec_for_each (source, &profile->sources) {
        TRY(id_map_put(&hosts, source->host, 0));
        TRY(id_map_put(&commands, source->command, 0));
        time += source->end - MIN(source->start, source->end);
        unfinished += !source->finished;
    }
    uint32_t command = profile->sources.len ? profile->sources.at[0].command : 0;
    if (profile->sources.len > 1) {
        buffer_printf(out, "%s recordings", text_count(profile->sources.len).text);
        if (hosts.entries.len > 1)
            buffer_printf(out, " from %s hosts", text_count(hosts.entries.len).text);
        if (time)
            buffer_printf(out, ", %s in all", text_duration(time).text);
        if (unfinished)
            buffer_printf(out, ", %s unfinished%s", text_count(unfinished).text,
                          profile_damaged(profile) ? " or damaged" : "");
        if (command)
            buffer_printf(out, ": %s%s", profile_string(profile, command),
                          commands.entries.len > 1 ? ", and other commands" : "");
        return NULL;
    }
    buffer_add_text(out, command ? profile_string(profile, command) : "(unknown command)");
    const char *flaw = profile_damaged(profile) ? ", damaged" : ", unfinished";
    if (time || unfinished)
        buffer_printf(out, "  (%s%s)", text_duration(time).text, unfinished ? flaw : "");
    return NULL;
}

/* Those of a single recording; merged ones have too many. */
static void summarize_labels(const struct profile *profile, struct buffer *out)
{
    vec_for_each (label, &profile->labels)
        buffer_printf(out, "%s %s=%s", label == profile->labels.at ? "Labels:" : "",
                      profile_string(profile, label->key), profile_string(profile, label->value));
}

static void end_line(struct buffer *line, struct buffer *out)
{
    text_escape(out, buffer_text(line), "");
    buffer_add_text(out, "\n");
    line->len = 0;
}

static void summarize_filter(const struct view *view, struct buffer *out)
{
    buffer_add_text(out, "Filter:");
    filter_describe(&view->options.filter, out);
    buffer_printf(out, " keeps %.2f%% of ", share_of(view->total.weight, view->unfiltered.weight));
    if (view_event_is(view, EVENT_WAITS))
        buffer_add_text(out, text_duration(view->unfiltered.weight).text);
    else
        buffer_printf(out, "%s samples", text_count(view->unfiltered.samples).text);
    buffer_add_text(out, "; shares are of that part");
}

const char *summary_of_wider_counts(const struct view *view)
{
    if (!view->profile->counts.len || !filter_narrows_samples(&view->options.filter))
        return NULL;
    return "Counts are for whole threads over the whole run: the filter narrows only the samples, "
           "which give the shares.";
}

/* Waits have options of their own, and pprof's "samples" only counts the others'. */
static void summarize_other_events(const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    for (uint32_t id = 0; !view->options.event && id < profile->events.len; id++) {
        const struct event *event = &profile->events.at[id];
        const char *name = profile_string(profile, event->name);
        if (id != view->event && (event->flags & (EVENT_SAMPLED | EVENT_WAITS)) == EVENT_SAMPLED &&
            strcmp(name, "samples") != 0)
            buffer_printf(out, out->len ? ", %s" : "Also sampled, for -e: %s", name);
    }
}

struct error *summarize_view(const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    const struct filter *filter = &view->options.filter;
    AUTO_BUFFER struct buffer line = {0};
    TRY(summarize_sources(profile, &line));
    end_line(&line, out);
    uint64_t ends[STACK_ROOTS];
    for (size_t end = 0; end < STACK_ROOTS; end++)
        ends[end] = view->ends[end].samples;
    if (view_event_is(view, EVENT_WAITS))
        summarize_waits(view, &line);
    else
        summarize_samples(profile, view->event, ends, &line);
    end_line(&line, out);
    summarize_other_events(view, &line);
    if (line.len)
        end_line(&line, out);
    if (filter_selects_threads(filter) || filter_narrows_samples(filter)) {
        summarize_filter(view, &line);
        end_line(&line, out);
    }
    if (profile->sources.len == 1 && profile->labels.len) {
        summarize_labels(profile, &line);
        end_line(&line, out);
    }
    vec_for_each (warning, &profile->warnings.all) {
        if (!is_worth_a_note(warning))
            continue;
        buffer_printf(&line, "Note: %s", warning->text);
        end_line(&line, out);
    }
    return error_first(buffer_check(&line), buffer_check(out));
}

/* A long command is cut, rather than the time that follows it. */
static struct error *print_title(const char *title, const struct screen *screen)
{
    const char *tail = strrchr(title, '(');
    size_t kept = tail && ends_with(title, ")") ? text_width(tail) + 3 : SIZE_MAX;
    if (text_width(title) <= screen->width || kept >= screen->width / 2)
        return screen_styled_line(screen, STYLE_BOLD, "%s", title);
    return screen_styled_line(screen, STYLE_BOLD, "%.*s…  %s",
                              (int)text_fit(title, screen->width - kept), title, tail);
}

struct error *screen_header(const struct screen *screen, const struct view *view, const char *label)
{
    AUTO_BUFFER struct buffer header = {0};
    text_escape(&header, label, "");
    TRY(summarize_view(view, &header));
    char *first = (char *)buffer_text(&header);
    TRY(buffer_check(&header));
    for (char *rest = first, *line; (line = strsep(&rest, "\n")) && rest;)
        TRY(line == first ? print_title(line, screen) : screen_paragraph(screen, "%s", line));
    return NULL;
}
