#include "cli/options.h"

#include "base/intern.h"
#include "base/parse.h"
#include "base/text.h"
#include "cli/perf_habits.h"

#include <getopt.h>
#include <math.h>

struct error *option_flag(void *field, const char *value)
{
    *(bool *)field = true;
    return NULL;
}

struct error *option_ignored(void *field, const char *value)
{
    return NULL;
}

struct error *option_string(void *field, const char *value)
{
    *(const char **)field = value;
    return NULL;
}

struct error *option_list(void *field, const char *value)
{
    return vec_push((string_vec *)field, value);
}

struct error *option_files(void *field, const char *value)
{
    return option_list(field, value);
}

struct error *option_positive(void *field, const char *value)
{
    uint64_t *number = field;
    if (!parse_u64(value, number) || !*number || *number > INT64_MAX)
        return error_new(ERROR_USAGE, "'%s' is not a whole number above 0", value);
    return NULL;
}

struct error *option_separator(void *field, const char *value)
{
    if (!*value || strpbrk(value, "\"'=+-@\r\n"))
        return error_new(ERROR_USAGE, "a separator cannot be empty, or hold a quote, a line break "
                                      "or any of = + - @\nUse one such as , or ; or \\t.");
    return option_string(field, strcmp(value, "\\t") == 0 ? "\t" : value);
}

struct error *option_percent(void *field, const char *value)
{
    char *end;
    double *number = field;
    *number = strtod(value, &end);
    if (end == value || (*end && strcmp(end, "%") != 0) || !(*number >= 0) || isinf(*number))
        return error_new(ERROR_USAGE, "'%s' is not a percentage such as 0.5", value);
    return NULL;
}

static int find_choice(const char *choices, const char *value)
{
    for (int choice = 0; *choices; choice++) {
        choices += strspn(choices, "[|");
        size_t length = strcspn(choices, "|]");
        if (length && strlen(value) == length && strncmp(choices, value, length) == 0)
            return choice;
        choices += length + (choices[length] == ']');
    }
    return -1;
}

struct error *option_choice(const char *choices, const char *value, int *choice)
{
    *choice = find_choice(choices, value);
    return *choice >= 0 ? NULL : error_new(ERROR_USAGE, "'%s' is not one of %s", value, choices);
}

static void print_option(const struct option_spec *option, FILE *out)
{
    enum { HELP_COLUMN = 30 };
    int width = option->letter ? fprintf(out, "  -%c%s", option->letter, option->name ? ", " : "")
                               : fprintf(out, "      ");
    if (option->name)
        width += fprintf(out, "--%s", option->name);
    if (option->value)
        width += fprintf(out, " %s", option->value);
    if (width > HELP_COLUMN - 2) {
        fputc('\n', out);
        width = 0;
    }
    fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void options_print_help(const struct command *command, FILE *out)
{
    fprintf(out, "Usage: prof %s [OPTIONS]%s%s\n\n%s.\n", command->name,
            command->operands ? " " : "", command->operands ? command->operands : "",
            command->summary);
    for (const struct option_group *group = command->groups; group->options; group++) {
        fprintf(out, "\n%s:\n", group->title);
        for (const struct option_spec *option = group->options; option->parse; option++) {
            if (option->help)
                print_option(option, out);
        }
    }
    fprintf(out, "\nExample:\n  %s\n", command->example);
}

enum { FIRST_LONG = 256 };

struct bound_option {
    struct option_spec spec;
    void *field;
    const char *advice; /* it is one of perf's, and is refused with this */
    bool given;
};

/* The tables as getopt_long wants them. A long option's code is FIRST_LONG plus its place. */
struct parser {
    VEC(struct bound_option) options;
    VEC(struct option) long_options;
    struct buffer letters;
    struct strings perf_names;
    bool has_operands;
};

static void parser_deinit(struct parser *parser)
{
    vec_free(&parser->options);
    vec_free(&parser->long_options);
    buffer_deinit(&parser->letters);
    strings_deinit(&parser->perf_names);
}

static struct error *add_option(struct parser *parser, const struct option_spec *spec, void *field)
{
    int takes = !spec->value            ? no_argument
                : spec->value[0] == '[' ? optional_argument
                                        : required_argument;
    if (spec->letter)
        buffer_printf(&parser->letters, "%c%.*s", spec->letter, takes, "::");
    if (spec->name)
        TRY(vec_push(
            &parser->long_options,
            (struct option){spec->name, takes, NULL, FIRST_LONG + (int)parser->options.len}));
    return vec_push(&parser->options, (struct bound_option){*spec, field});
}

static const struct bound_option *find_option(const struct parser *parser, char letter,
                                              const char *name)
{
    vec_for_each (option, &parser->options) {
        if (letter ? option->spec.letter == letter
                   : option->spec.name && strcmp(option->spec.name, name) == 0)
            return option;
    }
    return NULL;
}

static bool is_typed(char **argv, const char *spelling, size_t length)
{
    for (; *argv; argv++) {
        if (strncmp(*argv, spelling, length) == 0 && (!(*argv)[length] || (*argv)[length] == '='))
            return true;
    }
    return false;
}

/* A long option of perf's is added only if it was typed in full, so that it makes no abbreviation
 * of prof's own ambiguous, and is not taken for one. */
static struct error *add_habit(struct parser *parser, const struct habit *habit,
                               const char *spelling, char **argv)
{
    size_t length = strcspn(spelling, "= ");
    struct option_spec spec = {.letter = spelling[1] == '-' ? 0 : spelling[1],
                               .value = habit->advice             ? "[]"
                                        : spelling[length] == '=' ? "VALUE"
                                                                  : NULL,
                               .parse = option_ignored,
                               .repeats = true};
    if (!spec.letter && !is_typed(argv, spelling, length))
        return NULL;
    uint32_t name;
    TRY(strings_intern_n(&parser->perf_names, spelling + 2, length - 2, &name));
    spec.name = name ? strings_get(&parser->perf_names, name) : NULL;
    if (find_option(parser, spec.letter, strings_get(&parser->perf_names, name)))
        return NULL;
    const struct bound_option *meant = habit->means ? find_option(parser, 0, habit->means) : NULL;
    spec.parse = meant ? meant->spec.parse : spec.parse;
    TRY(add_option(parser, &spec, meant ? meant->field : NULL));
    vec_last(&parser->options)->advice = habit->advice;
    return NULL;
}

static struct error *parser_init(struct parser *parser, const struct command *command,
                                 char *arguments, char **argv)
{
    parser->has_operands = command->operands && *command->operands;
    buffer_add_text(&parser->letters, command->runs_target ? "+:h" : ":h");
    TRY(vec_push(&parser->long_options, (struct option){"help", no_argument, NULL, 'h'}));
    for (const struct option_group *group = command->groups; group->options; group++) {
        for (const struct option_spec *spec = group->options; spec->parse; spec++)
            TRY(add_option(parser, spec, arguments + group->offset + spec->offset));
    }
    for (const struct habit *habit = NULL; (habit = habit_after(command->name, habit));) {
        for (const char *at = habit->spellings; at; at = strchr(at, ' '), at += at != NULL)
            TRY(add_habit(parser, habit, at, argv));
    }
    TRY(vec_push(&parser->long_options, (struct option){0}));
    buffer_text(&parser->letters);
    return buffer_check(&parser->letters);
}

static struct error *unknown_option(const struct parser *parser, const char *word)
{
    if (optopt >= FIRST_LONG)
        return error_new(ERROR_USAGE, "--%s takes no value",
                         parser->options.at[optopt - FIRST_LONG].spec.name);
    if (optopt)
        return error_new(ERROR_USAGE, "there is no option -%c", optopt);
    struct nearest nearest = {.wanted = word + strspn(word, "-")};
    for (const struct option *known = parser->long_options.at; known->name; known++)
        nearest_offer(&nearest, known->name);
    if (nearest.names[0])
        return error_new(ERROR_USAGE, "there is no option %s; the nearest is --%s", word,
                         nearest.names[0]);
    return error_new(ERROR_USAGE, "there is no option %s", word);
}

static bool takes_one_value(const struct option_spec *spec)
{
    return spec->value && spec->value[0] != '[' && !spec->repeats && spec->parse != option_list &&
           spec->parse != option_files;
}

static struct error *apply(const struct parser *parser, int code, char **argv)
{
    struct bound_option *option = parser->options.at;
    if (code >= FIRST_LONG)
        option += code - FIRST_LONG;
    while (code < FIRST_LONG && option->spec.letter != code)
        option++;
    const struct option_spec *spec = &option->spec;
    if (option->advice && spec->name)
        return error_new(ERROR_USAGE, "--%s is perf's, and not prof's\n%s", spec->name,
                         option->advice);
    if (option->advice)
        return error_new(ERROR_USAGE, "-%c is perf's, and not prof's\n%s", code, option->advice);
    const char *value = optarg;
    if (!value && spec->value && argv[optind] && find_choice(spec->value, argv[optind]) >= 0)
        value = argv[optind++];
    struct error *error = option->given && takes_one_value(spec)
                              ? error_new(ERROR_USAGE, "it takes one value, but is given twice")
                              : spec->parse(option->field, value);
    option->given = true;
    /* That is what a shell makes of -i prof.data.* */
    bool takes_more = spec->parse == option_files && !parser->has_operands;
    while (takes_more && !error && argv[optind] && argv[optind][0] != '-')
        error = spec->parse(option->field, argv[optind++]);
    if (!error)
        return NULL;
    return code < FIRST_LONG ? error_wrap(error, "-%c", code)
                             : error_wrap(error, "--%s", spec->name);
}

static struct error *parse_all(const struct command *command, struct parser *parser, int argc,
                               char **argv)
{
    for (optind = 0;;) {
        int code =
            getopt_long(argc, argv, buffer_text(&parser->letters), parser->long_options.at, NULL);
        if (code == -1)
            return NULL;
        if (code == 'h') {
            options_print_help(command, stdout);
            exit(0);
        }
        if (code == ':')
            return error_new(ERROR_USAGE, "%s needs a value", argv[optind - 1]);
        if (code == '?')
            return unknown_option(parser, argv[optind - 1]);
        TRY(apply(parser, code, argv));
    }
}

static struct error *point_to_help(const struct command *command, struct error *error)
{
    if (!error || error->code != ERROR_USAGE || strchr(error->message, '\n'))
        return error;
    return error_advise(error, "See `prof %s --help`.", command->name);
}

struct error *options_parse(const struct command *command, int argc, char **argv, void *arguments,
                            char ***operands)
{
    CLEANUP(parser_deinit) struct parser parser = {0};
    TRY(parser_init(&parser, command, arguments, argv));
    TRY(point_to_help(command, parse_all(command, &parser, argc, argv)));
    *operands = argv + optind;
    return NULL;
}

struct error *options_parse_only(const struct command *command, int argc, char **argv,
                                 void *arguments)
{
    char **operands;
    TRY(options_parse(command, argc, argv, arguments, &operands));
    if (!operands[0])
        return NULL;
    return point_to_help(
        command,
        error_new(ERROR_USAGE, "unexpected word '%s'; a recording is named with -i", operands[0]));
}
