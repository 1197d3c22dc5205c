/* Commands and their options as tables, which yield the parser and the help alike. */
#pragma once

#include "base/vec.h"

/* Stores `value` (NULL for a flag, or an optional value that is absent) in `field`. */
typedef struct error *option_parser(void *field, const char *value);

/* A table ends with a zeroed entry. The fields are in the order in which its rows read best. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding) */
struct option_spec {
    char letter;      /* or 0 */
    const char *name; /* or NULL */
    /* NULL for a flag. In brackets, it is optional and one of a few words: "[caller|callee]". */
    const char *value;
    option_parser *parse;
    size_t offset;    /* of the field, in the group's struct */
    const char *help; /* NULL hides the option */
    bool repeats;     /* its parser adds each value to the last, as option_list does */
};

struct option_group {
    const char *title;
    const struct option_spec *options;
    size_t offset; /* of the group's struct, in the command's arguments */
};

/* Each file cli/commands/NAME.c defines one, `NAME_command`, and the build lists them. */
struct command {
    const char *name;
    unsigned rank; /* its place in the help */
    const char *operands, *summary, *example;
    struct option_group groups[7];
    bool runs_target; /* options end at the first operand, and a failure exits with 125 */
    /* Calls options_parse(), and may store an exit status. */
    struct error *(*run)(int argc, char **argv, int *status);
};

/* Fills in the command's arguments and stores its operands. After --help it exits. */
MUST_CHECK struct error *options_parse(const struct command *command, int argc, char **argv,
                                       void *arguments, char ***operands);
/* The same for a command that takes no operands. */
MUST_CHECK struct error *options_parse_only(const struct command *command, int argc, char **argv,
                                            void *arguments);
void options_print_help(const struct command *command, FILE *out);

option_parser option_flag; /* bool, set */

option_parser option_ignored;   /* accepted for perf's sake */
option_parser option_string;    /* const char * */
option_parser option_list;      /* string_vec, which the command frees */
option_parser option_files;     /* the same; without operands, the words after it are more */
option_parser option_positive;  /* uint64_t */
option_parser option_separator; /* const char *, of separated values */
option_parser option_percent;   /* double */

/* Stores the place of `value` among the words of `choices`, "a|b|c". */
MUST_CHECK struct error *option_choice(const char *choices, const char *value, int *choice);
