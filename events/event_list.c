#include "events/event_list.h"

#include "base/text.h"
#include "events/event_parse.h"
#include "events/topdown.h"
#include "events/tracepoint.h"

#include <ctype.h>

struct list_parser {
    struct pmus pmus;
    event_list *events;
    const char *text;            /* the whole list, for messages */
    unsigned group;              /* 0 outside braces */
    const char *group_modifiers; /* "" outside braces */
};

static bool has_name(const event_list *events, const char *name)
{
    vec_for_each (known, events) {
        if (strcmp(known->name, name) == 0)
            return true;
    }
    return false;
}

static struct error *number_namesake(const event_list *events, struct event_spec *event)
{
    AUTO_FREE char *name = TAKE(event->name);
    for (unsigned number = 2; !event->name || has_name(events, event->name); number++) {
        free(event->name);
        TRY_ALLOC(event->name = text_format("%s#%u", name, number));
    }
    return NULL;
}

static unsigned unused_group(const struct list_parser *parser)
{
    unsigned highest = parser->group;
    vec_for_each (event, parser->events)
        highest = MAX(highest, event->group);
    return highest + 1;
}

/* As in perf, a metric moves to the group of `slots`, which is added if the list lacks it. */
static struct error *join_slots(struct list_parser *parser, struct event_spec *metric)
{
    event_list *events = parser->events;
    size_t leader = topdown_find_leader(events, metric);
    if (leader == SIZE_MAX) {
        CLEANUP(event_deinit) struct event_spec slots = {0};
        TRY(event_parse(&parser->pmus, "slots", parser->group_modifiers, &slots));
        if (has_name(events, slots.name))
            TRY(number_namesake(events, &slots));
        leader = events->len;
        TRY(vec_push(events, slots));
        slots = (struct event_spec){0};
    }
    if (!events->at[leader].group)
        events->at[leader].group = unused_group(parser);
    metric->group = events->at[leader].group;
    return NULL;
}

static struct error *add_event(struct list_parser *parser, const char *text)
{
    event_list *events = parser->events;
    CLEANUP(event_deinit) struct event_spec event = {.group = parser->group};
    TRY(event_parse(&parser->pmus, text, parser->group_modifiers, &event));
    if (has_name(events, event.name)) {
        if (!event.group && !strcasestr(text, "name="))
            return NULL;
        TRY(number_namesake(events, &event));
    }
    if (event_needs_slots(&event))
        TRY(join_slots(parser, &event));
    bool follows = false;
    vec_for_each (other, events)
        follows |= event.group && other->group == event.group;
    if (follows) { /* the kernel takes these two from a group's leader alone */
        vec_for_each (part, &event.parts)
            part->attr.pinned = part->attr.exclusive = 0;
    }
    TRY(vec_push(events, event));
    event = (struct event_spec){0};
    return NULL;
}

struct expansion {
    struct list_parser *parser;
    const char *suffix;
};

static struct error *add_match(void *context, const char *name, const char *id_path)
{
    const struct expansion *expansion = context;
    AUTO_FREE char *text = text_format("%s%s", name, expansion->suffix);
    TRY_ALLOC(text);
    return add_event(expansion->parser, text);
}

/* One name, or a pattern of tracepoints. */
static struct error *add_item(struct list_parser *parser, const char *start, size_t length)
{
    while (length && isblank((unsigned char)start[length - 1]))
        length--;
    if (!length)
        return error_new(ERROR_USAGE,
                         "the list of events '%s' has an empty name\n"
                         "Write it like cycles,instructions or {cycles,instructions}:u.",
                         parser->text);
    AUTO_FREE char *text = strndup(start, length);
    TRY_ALLOC(text);
    size_t name_length = tracepoint_name_length(text), matches = 0;
    if (strcspn(text, "*?[") < name_length) {
        struct expansion expansion = {parser, text + name_length};
        TRY(tracepoints_walk(parser->pmus.roots, text,
                             (struct tracepoint_visitor){add_match, &expansion}, &matches));
    }
    return matches ? NULL : add_event(parser, text);
}

/* Commas in a function's types separate nothing. The signs in an operator's name open no list. */
static size_t calls_length(const char *text)
{
    const char *at = text;
    for (int depth = 0; *at && (depth > 0 || !strchr(",{}", *at)); at++) {
        if (starts_with(at, "operator"))
            at += strlen("operator") + strspn(at + strlen("operator"), "<=->") - 1;
        else
            depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    }
    return (size_t)(at - text);
}

/* Commas between slashes separate terms, and the slash before a breakpoint's length opens none. */
static size_t item_length(const char *text)
{
    if (strncasecmp(text, "calls:", 6) == 0)
        return calls_length(text);
    bool breakpoint = strncasecmp(text, "mem:", 4) == 0, in_terms = false;
    const char *at = text;
    for (; *at && (in_terms || !strchr(",{}", *at)); at++) {
        if (*at == '/' && (in_terms || !breakpoint || !isdigit((unsigned char)at[1])))
            in_terms = !in_terms;
    }
    return (size_t)(at - text);
}

static struct error *bad_braces(const struct list_parser *parser)
{
    return error_new(ERROR_USAGE,
                     "cannot read the groups in '%s'\nWrite one like '{cycles,instructions}:u'; "
                     "groups do not nest.",
                     parser->text);
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* From the opening brace to the end of the group's modifiers. */
static struct error *add_group(struct list_parser *parser, const char **at)
{
    const char *end = *at;
    do {
        end = skip_blanks(end + 1);
        end += item_length(end);
    } while (*end == ',');
    size_t length = *end == '}' ? strcspn(end + 1, ",") : 0;
    if (*end != '}' || (length && end[1] != ':'))
        return bad_braces(parser);
    AUTO_FREE char *modifiers = length ? strndup(end + 2, length - 1) : strdup("");
    TRY_ALLOC(modifiers);

    parser->group = unused_group(parser);
    parser->group_modifiers = modifiers;
    struct error *error = NULL;
    for (const char *item = *at; !error && item < end; item += item_length(item)) {
        item = skip_blanks(item + 1);
        error = add_item(parser, item, item_length(item));
    }
    parser->group = 0;
    parser->group_modifiers = "";
    *at = end + 1 + length;
    return error;
}

static struct error *add_list(struct list_parser *parser)
{
    for (const char *at = parser->text;; at++) {
        at = skip_blanks(at);
        const char *item = at;
        at += item_length(item);
        if (*at == '}')
            return bad_braces(parser);
        /* What stands before a brace is the group's name, which nothing shows. */
        TRY(*at == '{' ? add_group(parser, &at) : add_item(parser, item, (size_t)(at - item)));
        if (!*at)
            return NULL;
    }
}

struct error *events_parse_in(const struct event_roots *roots, event_list *events, const char *text)
{
    struct list_parser parser = {{roots}, events, text, .group_modifiers = ""};
    struct error *error = add_list(&parser);
    pmus_deinit(&parser.pmus);
    return error;
}

struct error *events_parse(event_list *events, const char *text)
{
    return events_parse_in(&host_event_roots, events, text);
}
