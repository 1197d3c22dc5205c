#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/messages.h"
#include "events/catalog.h"
#include "events/event_list.h"
#include "events/open.h"
#include "events/tracepoint.h"

#include <fnmatch.h>

struct arguments {
    bool json, no_pager;
};

static const struct option_spec options[] = {
    {0, "json", NULL, option_flag, offsetof(struct arguments, json), "print JSON"},
    {0, "no-pager", NULL, option_flag, offsetof(struct arguments, no_pager), "use no pager"},
    {0},
};

/* A word is a kind, a pattern for the name, or a part of the name or description. */
static bool matches(const struct catalog_entry *entry, const char *word)
{
    if (!word || strcasecmp(word, event_kind_name(entry->kind)) == 0)
        return true;
    if (strcmp(word, "hw") == 0 || strcmp(word, "sw") == 0)
        return entry->kind == (*word == 'h' ? KIND_HARDWARE : KIND_SOFTWARE);
    if (strpbrk(word, "*?["))
        return fnmatch(word, entry->name, FNM_CASEFOLD) == 0;
    return strcasestr(entry->name, word) || strcasestr(entry->description, word);
}

struct listing {
    VEC(const struct catalog_entry *) usable;
    size_t unusable;
    const char *first_unusable, *why;
    /* Closing a tracepoint takes the kernel tens of milliseconds, so one speaks for its like. */
    bool tracepoint_tried[2];
    const char *tracepoint_why[2];
};

static void listing_deinit(struct listing *listing)
{
    vec_free(&listing->usable);
}

/* A refusal is only this event's: that any event opens at all was checked before. */
static struct error *try_event(const char *name, const char **why)
{
    CLEANUP(events_deinit) event_list events = {0};
    struct error *error = events_parse(&events, name);
    if (!error)
        error = event_probe(&events.at[0]);
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    *why = !error                            ? events.at[0].unavailable
           : error->code == ERROR_PERMISSION ? "it needs more privilege"
                                             : "it needs parameters";
    error_destroy(error);
    return NULL;
}

static struct error *consider(struct listing *listing, const struct catalog_entry *entry)
{
    const char *own = NULL, **why = &own;
    bool tried = false;
    if (entry->kind == KIND_TRACEPOINT) {
        bool in_user_space = tracepoint_in_user_space(entry->name);
        why = &listing->tracepoint_why[in_user_space];
        tried = listing->tracepoint_tried[in_user_space];
        listing->tracepoint_tried[in_user_space] = true;
    }
    if (!tried)
        TRY(try_event(entry->name, why));
    if (!*why)
        return vec_push(&listing->usable, entry);
    if (!listing->unusable++) {
        listing->first_unusable = entry->name;
        listing->why = *why;
    }
    return NULL;
}

static void print_json(const struct listing *listing, FILE *out)
{
    struct json json = {out, .line_depth = 1};
    json_begin_array(&json, NULL);
    vec_for_each (entry, &listing->usable) {
        json_begin_object(&json, NULL);
        json_string(&json, "name", (*entry)->name);
        json_string(&json, "kind", event_kind_name((*entry)->kind));
        json_string(&json, "description", (*entry)->description);
        json_end_object(&json);
    }
    json_end_array(&json);
}

/* Not a table, whose columns would cut the names that are there to be copied. */
static struct error *print_text(const struct listing *listing, const struct screen *screen)
{
    vec_for_each (at, &listing->usable) {
        const struct catalog_entry *entry = *at;
        const char *kind = event_kind_name(entry->kind);
        if (*entry->description)
            TRY(screen_line(screen, "%-26s  %-10s  %s", entry->name, kind, entry->description));
        else
            TRY(screen_line(screen, "%-26s  %s", entry->name, kind));
    }
    return NULL;
}

static void say_what_is_missing(const struct listing *listing, const char *word)
{
    if (listing->unusable)
        print_message("left out %s that cannot count here, such as %s: %s",
                      text_count(listing->unusable).text, listing->first_unusable, listing->why);
    const char *blocked = tracepoints_blocked(&host_event_roots);
    if (blocked && (!word || !listing->usable.len))
        print_message("no tracepoints: %s", blocked);
    if (!word)
        print_message("-e also takes raw codes (r1a8), terms (cpu/event=0xc0/), breakpoints "
                      "(mem:0x404028/8:w) and calls (calls:malloc)");
}

static struct error *check_access(void)
{
    CLEANUP(events_deinit) event_list events = {0};
    TRY(events_parse(&events, "task-clock"));
    return event_probe(&events.at[0]);
}

static struct error *run(int argc, char **argv, int *status)
{
    struct arguments arguments = {0};
    char **words;
    TRY(options_parse(&list_command, argc, argv, &arguments, &words));
    if (words[0] && words[1])
        return error_new(ERROR_USAGE,
                         "list takes one word\nQuote a pattern, as in: prof list 'sched:*'");
    TRY(check_access());
    CLEANUP(catalog_deinit) event_catalog catalog = {0};
    CLEANUP(listing_deinit) struct listing listing = {0};
    TRY(catalog_load(&host_event_roots, &catalog));
    vec_for_each (entry, &catalog) {
        if (matches(entry, words[0]))
            TRY(consider(&listing, entry));
    }
    say_what_is_missing(&listing, words[0]);
    if (!listing.usable.len && words[0])
        return error_new(ERROR_NOT_FOUND,
                         "no event that can count here matches '%s'\n`prof list` shows them all, "
                         "and `prof doctor` what blocks others.",
                         words[0]);
    struct destination destination;
    TRY(destination_open_paged(&destination, arguments.no_pager || arguments.json));
    if (arguments.json)
        print_json(&listing, destination.screen.out);
    return destination_close(&destination,
                             arguments.json ? NULL : print_text(&listing, &destination.screen));
}

const struct command list_command = {
    .name = "list",
    .rank = 90,
    .operands = "[WORD]",
    .summary = "List the events that can be counted here",
    .example = "prof list cache",
    .groups = {{"Options", options, 0}},
    .run = run,
};
