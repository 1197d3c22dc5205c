#include "base/warning.h"

#include <stdarg.h>

enum repeats {
    ONCE_PER_TEXT,
    ONCE_PER_KIND, /* a build can meet the same obstacle in thousands of programs */
    EVERY_TIME,
};

static const struct {
    enum warning_scope scope;
    enum repeats repeats;
} kinds[WARNING_KINDS] = {
    [WARNING_UNTRACED] = {SCOPE_RUN, ONCE_PER_KIND},
    [WARNING_NO_THREAD_ROWS] = {SCOPE_RUN, ONCE_PER_KIND},
    [WARNING_THREAD_UNCOUNTED] = {SCOPE_RUN, ONCE_PER_KIND},
    [WARNING_LIVE_READ_REFUSED] = {SCOPE_RUN, ONCE_PER_KIND},
    [WARNING_COUNTS_INCOMPLETE] = {SCOPE_INTERVAL},
    [WARNING_MAPPINGS_LOST] = {SCOPE_INTERVAL},
    [WARNING_LOSSES_UNKNOWN] = {SCOPE_INTERVAL},
    [WARNING_RUN_CUT_SHORT] = {SCOPE_INTERVAL},
    [WARNING_COMMAND_FAILED] = {SCOPE_INTERVAL},
    [WARNING_UNCOUNTED_TIME] = {SCOPE_INTERVAL, ONCE_PER_KIND},
    [WARNING_OUTLIVED] = {SCOPE_INTERVAL, ONCE_PER_KIND},
    [WARNING_NAMES_MISSING] = {SCOPE_INTERVAL},
    [WARNING_INPUT_LIMITED] = {SCOPE_INTERVAL},
    [WARNING_BAD_FILE] = {SCOPE_USER},
    [WARNING_UNVERIFIED_FILE] = {SCOPE_USER, ONCE_PER_KIND},
    [WARNING_SLOW_ROTATION] = {SCOPE_USER},
    [WARNING_WORKERS_JOINED] = {SCOPE_USER},
    [WARNING_OPTION] = {SCOPE_USER},
    [WARNING_STATUS] = {SCOPE_USER, EVERY_TIME},
};

void warnings_deinit(struct warnings *warnings)
{
    vec_free(&warnings->all);
    strings_deinit(&warnings->texts);
    warnings->texts = (struct strings){0};
}

enum warning_scope warning_scope(enum warning_kind kind)
{
    return kinds[kind].scope;
}

bool warnings_have(const struct warnings *warnings, enum warning_kind kind)
{
    vec_for_each (known, &warnings->all) {
        if (known->kind == kind)
            return true;
    }
    return false;
}

static bool is_repeat(const struct warnings *warnings, const struct warning *warning)
{
    if (kinds[warning->kind].repeats == ONCE_PER_KIND && warnings_have(warnings, warning->kind))
        return true;
    vec_for_each (known, &warnings->all) {
        if (strcmp(known->text, warning->text) == 0)
            return true;
    }
    return false;
}

static struct error *store(struct warnings *warnings, struct warning warning)
{
    if (kinds[warning.kind].repeats == EVERY_TIME || warnings->all.len >= MAX_WARNINGS)
        return NULL;
    uint32_t id;
    TRY(strings_intern(&warnings->texts, warning.text, &id));
    warning.text = strings_get(&warnings->texts, id);
    return vec_push(&warnings->all, warning);
}

static struct error *add(struct warnings *warnings, const struct warning *warning)
{
    struct error *error = NULL;
    for (; warnings && !is_repeat(warnings, warning); warnings = warnings->parent) {
        error = error_first(error, store(warnings, *warning));
        if (warnings->listener)
            warnings->listener(warning);
    }
    return error;
}

PRINTF(3, 0)
static struct error *add_formatted(struct warnings *warnings, enum warning_kind kind,
                                   const char *format, va_list arguments)
{
    char text[KIB];
    vsnprintf(text, sizeof(text), format, arguments);
    return add(warnings, &(struct warning){.kind = kind, .text = text});
}

struct error *warnings_add(struct warnings *warnings, enum warning_kind kind, const char *format,
                           ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = add_formatted(warnings, kind, format, arguments);
    va_end(arguments);
    return error;
}

void warn_of(struct warnings *warnings, enum warning_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_destroy(add_formatted(warnings, kind, format, arguments));
    va_end(arguments);
}

struct error *warnings_copy(struct warnings *to, const struct warnings *from,
                            enum warning_scope narrowest)
{
    vec_for_each (warning, &from->all) {
        if (warning_scope(warning->kind) <= narrowest)
            TRY(add(to, warning));
    }
    return NULL;
}
