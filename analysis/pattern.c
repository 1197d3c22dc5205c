#include "analysis/pattern.h"

#include "analysis/naming/routine.h"
#include "analysis/unsampled/causes.h"

#include "base/text.h"

#include <ctype.h>
#include <regex.h>

static struct error *match_expression(const struct call_graph *graph, const char *pattern,
                                      flag_vec *matches)
{
    /* As an anchor, the $ of "Main$2" could match nothing. */
    AUTO_BUFFER struct buffer escaped = {0};
    for (const char *at = pattern; *at; at++) {
        bool is_text = *at == '$' &&
                       (isalnum((unsigned char)at[1]) || at[1] == '_' || at[1] == '$') &&
                       (at == pattern || at[-1] != '\\');
        buffer_printf(&escaped, is_text ? "\\%c" : "%c", *at);
    }
    TRY(buffer_check(&escaped));
    regex_t expression;
    int failure = regcomp(&expression, buffer_text(&escaped), REG_EXTENDED | REG_NOSUB);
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
    for (size_t i = 0; i < graph->routines.len; i++) {
        const char *name = graph->routines.at[i].name;
        matches->at[i] = !unsampled_has_marker(name) && regexec(&expression, name, 0, NULL, 0) == 0;
    }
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

static bool is_marker(const char *pattern)
{
    static const char *const markers[] = {"[cut]",     "[other]",     "[unknown]",    "[idle]",
                                          "[blocked]", "[preempted]", "[new thread]", READ_MARKER};
    for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
        if (strcmp(pattern, markers[i]) == 0)
            return true;
    }
    return unsampled_has_marker(pattern);
}

static bool is_operator(const char *pattern)
{
    static const char *const signs =
        " () [] + - * / % ^ & | ~ ! = < > , += -= *= /= %= ^= &= |= << >> <<= >>= == != <= >= <=> "
        "&& || ++ -- -> ->* new new[] delete delete[] ";
    const char *word = strstr(pattern, "operator");
    for (const char *at = pattern; word && at < word; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("_:", *at))
            return false;
    }
    if (!word || (word > pattern && word[-1] != ':'))
        return false;
    const char *sign = word + strlen("operator");
    char spaced[16];
    snprintf(spaced, sizeof(spaced), " %s ", sign + (*sign == ' '));
    return !strchr(sign + (*sign == ' '), ' ') && strstr(signs, spaced);
}

/* How well a name fits a literal pattern, from worst to best. */
enum fit { FIT_NONE, FIT_BUT_FOR_STAMP, FIT_END, FIT_WHOLE };

static enum fit fit_of_part(const char *name, size_t length, const char *pattern)
{
    size_t before = length - strlen(pattern);
    if (before > length || memcmp(name + before, pattern, length - before) != 0)
        return FIT_NONE;
    if (!before)
        return FIT_WHOLE;
    bool scoped = before > 1 && memcmp(&name[before - 2], "::", 2) == 0;
    return scoped || (name[before - 1] == '.' && name[0] != '[') ? FIT_END : FIT_NONE;
}

/* Functions that were merged into one go by each of their names. */
static enum fit fit_of(const char *name, const char *pattern)
{
    enum fit fit = fit_of_part(name, strlen(name), pattern);
    if (!fit && name[name_without_stamp(name)])
        fit = MIN(FIT_BUT_FOR_STAMP, fit_of_part(name, name_without_stamp(name), pattern));
    const char *part = name;
    for (const char *joint; (joint = strstr(part, NAME_JOINT)); part = joint + strlen(NAME_JOINT))
        fit = MAX(fit, fit_of_part(part, (size_t)(joint - part), pattern));
    return part == name ? fit : MAX(fit, fit_of_part(part, strlen(part), pattern));
}

typedef VEC(enum fit) fit_vec;

static struct error *fit_in_place(const struct call_graph *graph, const char *pattern,
                                  fit_vec *fits)
{
    for (size_t id = 0, length; id < fits->len; id++) {
        if (!routine_is_placed_by(&graph->routines.at[id], pattern, &length) || !length)
            continue;
        AUTO_FREE char *name = strndup(pattern, length);
        TRY_ALLOC(name);
        fits->at[id] = MAX(fits->at[id], fit_of(graph->routines.at[id].name, name));
    }
    return NULL;
}

/* "work<int>" is also the name of "int work<int>(int) const". */
static enum fit fit_of_instance(const char *name, const char *pattern)
{
    const size_t length = strlen(pattern);
    int depth = 0;
    for (const char *at = name; *at && ends_with(pattern, ">"); at++) {
        bool starts_word = at == name || at[-1] == ' ' || at[-1] == ':';
        if (!depth && starts_word && starts_with(at, pattern) && at[length] == '(' &&
            !strstr(at + length, ")::"))
            return at > name && at[-1] == ':' ? FIT_END : FIT_WHOLE;
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    }
    return FIT_NONE;
}

static enum fit fit_of_any(const char *name, const char *pattern)
{
    return MAX(fit_of(name, pattern), fit_of_instance(name, pattern));
}

struct error *pattern_splits_routine(const struct call_graph *graph, const char *pattern,
                                     bool *splits)
{
    enum { SOME_FIT = 1, SOME_DO_NOT = 2 };
    const struct profile *profile = graph->profile;
    if (graph->options.style != NAME_SHORT || !(strpbrk(pattern, "(<") || name_is_mangled(pattern)))
        return NULL;
    AUTO_BUFFER struct buffer name = {0}, wanted = {0};
    AUTO_VEC VEC(uint8_t) seen = {0};
    TRY(vec_extend(&seen, graph->routines.len, 0));
    if (name_is_mangled(pattern))
        demangle(pattern, NAME_FULL, &wanted);
    else
        buffer_add_text(&wanted, pattern);
    for (size_t id = 0; id < profile->functions.len && !*splits; id++) {
        const char *linked = profile_string(profile, profile->functions.at[id].name);
        uint8_t *kinds = &seen.at[graph->routine_of_function.at[id]];
        if (!name_is_mangled(linked))
            continue;
        name.len = 0;
        demangle(linked, NAME_FULL, &name);
        *kinds |= fit_of_any(buffer_text(&name), buffer_text(&wanted)) ? SOME_FIT : SOME_DO_NOT;
        *splits = *kinds == (SOME_FIT | SOME_DO_NOT);
    }
    return error_first(buffer_check(&name), buffer_check(&wanted));
}

static struct error *fit_in_style(const struct call_graph *graph, const char *pattern,
                                  enum name_style style, fit_vec *fits)
{
    const struct profile *profile = graph->profile;
    AUTO_BUFFER struct buffer name = {0};
    for (size_t id = 0; id < profile->functions.len; id++) {
        const char *linked = profile_string(profile, profile->functions.at[id].name);
        if (!name_is_mangled(linked))
            continue;
        name.len = 0;
        demangle(linked, style, &name);
        enum fit *fit = &fits->at[graph->routine_of_function.at[id]];
        *fit = MAX(*fit, fit_of_any(buffer_text(&name), pattern));
    }
    return buffer_check(&name);
}

static struct error *match_literally(const struct call_graph *graph, const char *pattern,
                                     flag_vec *matches)
{
    AUTO_VEC fit_vec fits = {0};
    TRY(vec_reserve(&fits, graph->routines.len));
    vec_for_each (routine, &graph->routines)
        TRY(vec_push(&fits, fit_of_any(routine->name, pattern)));
    TRY(fit_in_place(graph, pattern, &fits));
    /* Demangling every name again is slow, so only the styles that can help are tried. */
    const bool can_help[] = {[NAME_SHORT] = true,
                             [NAME_FULL] = strpbrk(pattern, "(<"),
                             [NAME_LINKED] = name_is_mangled(pattern)};
    for (enum name_style style = 0; style < ARRAY_SIZE(can_help); style++) {
        if (can_help[style] && style != graph->options.style)
            TRY(fit_in_style(graph, pattern, style, &fits));
    }
    enum fit needed = FIT_BUT_FOR_STAMP;
    vec_for_each (fit, &fits)
        needed = MAX(needed, *fit);
    if (is_operator(pattern))
        needed = FIT_END;
    for (size_t id = 0; id < fits.len; id++)
        matches->at[id] = fits.at[id] >= needed;
    return NULL;
}

static struct error *tell_matches(const struct call_graph *graph, const char *pattern,
                                  const flag_vec *matches, struct warnings *warnings)
{
    enum { MOST_NAMED = 5 };
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;
    for (size_t id = 0; id < graph->routines.len; id++) {
        if (matches->at[id] && count++ < MOST_NAMED)
            buffer_printf(&names, "%s%.100s", count > 1 ? ", " : "", graph->routines.at[id].label);
    }
    if (count > MOST_NAMED)
        buffer_printf(&names, " and %zu more", count - MOST_NAMED);
    warn_of(warnings, WARNING_OPTION, "as a regular expression, '%s' matches %s", pattern,
            buffer_text(&names));
    return buffer_check(&names);
}

static struct error *explain_no_match(const struct call_graph *graph, const char *pattern)
{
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

static struct error *match(const struct call_graph *graph, const char *pattern, flag_vec *matches,
                           struct warnings *warnings)
{
    matches->len = 0;
    TRY(vec_extend(matches, graph->routines.len + 1, 0));
    *vec_last(matches) = strcmp(pattern, "[cut]") == 0;
    if (*pattern)
        TRY(match_literally(graph, pattern, matches));
    bool splits = false;
    if (any(matches) && warnings)
        TRY(pattern_splits_routine(graph, pattern, &splits));
    if (splits)
        warn_of(warnings, WARNING_OPTION,
                "'%s' is counted with its other overloads or instances; --full-names parts them",
                pattern);
    if (any(matches))
        return NULL;
    if (is_marker(pattern))
        return error_new(ERROR_NOT_FOUND, "no stack has the marker %s", pattern);
    if (!is_operator(pattern))
        TRY(match_expression(graph, pattern, matches));
    return any(matches) ? tell_matches(graph, pattern, matches, warnings)
                        : explain_no_match(graph, pattern);
}

struct error *pattern_require(const struct call_graph *graph, const char *pattern,
                              flag_vec *matches)
{
    return match(graph, pattern, matches, NULL);
}

struct error *patterns_match(const struct call_graph *graph, const string_vec *patterns,
                             flag_vec *matches, struct warnings *warnings)
{
    AUTO_VEC flag_vec own = {0};
    matches->len = 0;
    TRY(vec_extend(matches, graph->routines.len + 1, 0));
    vec_for_each (pattern, patterns) {
        struct error *error = match(graph, *pattern, &own, warnings);
        if (error && error->code != ERROR_NOT_FOUND)
            return error;
        if (error)
            warn_of(warnings, WARNING_OPTION, "%s", error->message);
        error_destroy(error);
        for (size_t id = 0; id < own.len; id++)
            matches->at[id] |= own.at[id];
    }
    return NULL;
}
