#include "cli/stat/command_pair.h"

#include "base/file.h"

#include <wordexp.h>

static struct error *keep(struct command_pair *pair, const char *text, const char **kept)
{
    uint32_t id;
    TRY(strings_intern(&pair->strings, text, &id));
    *kept = strings_get(&pair->strings, id);
    return NULL;
}

static struct error *add_words(struct command_pair *pair, string_vec *words,
                               const char *const *more)
{
    for (const char *word; *more; more++) {
        TRY(keep(pair, *more, &word));
        TRY(vec_push(words, word));
    }
    return NULL;
}

static bool is_assignment(const char *word)
{
    size_t name = strcspn(word, "=/");
    return name && word[name] == '=';
}

/* Quotes, variables, ~ and wildcards need no shell. */
static struct error *split(struct command_pair *pair, const char *text, string_vec *words,
                           bool *needs_shell)
{
    wordexp_t expanded = {0};
    int failure = wordexp(text, &expanded, WRDE_NOCMD);
    if (failure == WRDE_NOSPACE)
        return error_no_memory();
    if (failure == WRDE_SYNTAX && !strpbrk(text, "$`"))
        return error_new(ERROR_USAGE, "this command has a quote that is not closed: %s", text);
    CLEANUP(wordfree) wordexp_t owned = failure ? (wordexp_t){0} : expanded;
    if (!failure && !owned.we_wordc)
        return error_new(ERROR_USAGE, "a command to compare is empty\n"
                                      "Write it like prof stat --vs './old input' -- ./new input");
    /* wordexp() knows no comments, and would take $1 and $$ from prof. */
    bool is_plain = !failure && !strchr(text, '#') && !is_assignment(owned.we_wordv[0]);
    for (const char *at = text; (at = strchr(at, '$')); at++)
        is_plain &= !at[1] || !strchr("0123456789@*$?!-", at[1]);
    *needs_shell = !is_plain;
    return add_words(pair, words,
                     is_plain ? (const char *const *)owned.we_wordv
                              : (const char *[]){"sh", "-c", text, NULL});
}

static bool starts_shell(const string_vec *words)
{
    const char *name = base_name(words->at[0]);
    return words->len > 2 && strcmp(words->at[1], "-c") == 0 &&
           (strcmp(name, "sh") == 0 || strcmp(name, "dash") == 0 || strcmp(name, "bash") == 0);
}

static struct error *put_in_shell(struct command_pair *pair, string_vec *words)
{
    AUTO_VEC string_vec inner = *words;
    *words = (string_vec){0};
    TRY(vec_push(&inner, NULL));
    TRY(add_words(pair, words, (const char *[]){"sh", "-c", "\"$@\"", "sh", NULL}));
    return add_words(pair, words, inner.at);
}

struct error *command_pair_init(struct command_pair *pair, const char *old_text,
                                char *const *new_words)
{
    AUTO_BUFFER struct buffer joined = {0};
    buffer_add_text(&joined, new_words[0]);
    for (char *const *word = new_words + 1; *word; word++)
        buffer_printf(&joined, " %s", *word);
    pair->texts[SIDE_OLD] = old_text;
    TRY(keep(pair, buffer_text(&joined), &pair->texts[SIDE_NEW]));
    TRY(buffer_check(&joined));

    bool needs_shell[SIDES] = {false};
    char program[PATH_MAX];
    TRY(split(pair, old_text, &pair->words[SIDE_OLD], &needs_shell[SIDE_OLD]));
    if (!new_words[1] && !file_find_program(new_words[0], program))
        TRY(split(pair, new_words[0], &pair->words[SIDE_NEW], &needs_shell[SIDE_NEW]));
    else
        TRY(add_words(pair, &pair->words[SIDE_NEW], (const char *const *)new_words));
    for (enum side side = 0; side < SIDES; side++) {
        if (needs_shell[!side] && !starts_shell(&pair->words[side]))
            TRY(put_in_shell(pair, &pair->words[side]));
        TRY(vec_push(&pair->words[side], NULL));
    }
    return NULL;
}

void command_pair_deinit(struct command_pair *pair)
{
    for (enum side side = 0; side < SIDES; side++)
        vec_free(&pair->words[side]);
    strings_deinit(&pair->strings);
}
