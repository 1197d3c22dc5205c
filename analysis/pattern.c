#include "analysis/pattern.h"

#include "base/text.h"

#include <regex.h>

static struct error *match_expression(const struct call_graph *graph, const char *pattern,
                                      flag_vec *matches)
{
    regex_t expression;
    int failure = regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB);
    if (failure == REG_ESPACE)
        return error_no_memory();
    if (failure) {
        char reason[128];
        regerror(failure, &expression, reason, sizeof(reason));
        return error_new(
            ERROR_USAGE,
            "'%s' is neither a function's name nor a regular expression: %s\n"
            "%s",
            pattern, reason,
            pattern[0] == '*'
                ? "Any part of a name matches, so leave out the *, or write .* for any text."
                : "Put a backslash before each special character.");
    }
    for (size_t i = 0; i < matches->len; i++)
        matches->at[i] = regexec(&expression, graph->routines.at[i].name, 0, NULL, 0) == 0;
    regfree(&expression);
    return NULL;
}

static bool any(const flag_vec *flags)
{
    return flags->len && memchr(flags->at, true, flags->len);
}

static bool lacks_call_chains(const struct profile *profile)
{
    for (size_t id = STACK_ROOTS; id < profile->stacks.len; id++) {
        if (profile->stacks.at[id].end != STACK_CUT_NOT_RECORDED)
            return false;
    }
    return profile->stacks.len > STACK_ROOTS;
}

struct error *pattern_require(const struct call_graph *graph, const char *pattern,
                              flag_vec *matches)
{
    matches->len = 0;
    TRY(vec_extend(matches, graph->routines.len, 0));
    for (size_t i = 0; i < matches->len; i++)
        matches->at[i] = strcmp(graph->routines.at[i].name, pattern) == 0;
    if (!any(matches))
        TRY(match_expression(graph, pattern, matches));
    if (any(matches))
        return NULL;

    if (lacks_call_chains(graph->profile))
        return error_new(ERROR_NOT_FOUND,
                         "the recording has no call chains, so callers are unknown, and no sampled "
                         "function matches '%s' itself; record with --call-graph dwarf",
                         pattern);
    struct nearest nearest = {.wanted = pattern};
    vec_for_each (routine, &graph->routines)
        nearest_offer(&nearest, routine->name);
    AUTO_BUFFER struct buffer names = {0};
    if (nearest_list(&nearest, &names))
        return error_new(ERROR_NOT_FOUND,
                         "no sampled function matches '%s'; the nearest names are: %s", pattern,
                         buffer_text(&names));
    return error_new(ERROR_NOT_FOUND, "no sampled function matches '%s'; `prof report` lists them",
                     pattern);
}

struct error *pattern_match(const struct call_graph *graph, const char *pattern, flag_vec *matches,
                            struct warnings *warnings)
{
    struct error *error = pattern_require(graph, pattern, matches);
    if (!error || error->code != ERROR_NOT_FOUND)
        return error;
    warn_of(warnings, WARNING_OPTION, "%s", error->message);
    error_destroy(error);
    return NULL;
}
