/* Completions for bash and zsh. */
#include "man/generator/generator.h"

enum value_kind { VALUE_FREE, VALUE_FILE, VALUE_FOLDER, VALUE_PROCESS, VALUE_WORDS };

/* Appends the words of "a|b" or "a, b or c (warning)" with spaces between, if it is such a list. */
static bool add_listed_words(struct buffer *words, const char *text)
{
    static const char *const separators[] = {"|", ", or ", ", ", ",", " or "};
    size_t count = 0;
    for (bool more = true; more; count++) {
        size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
        if (!length)
            return false;
        buffer_printf(words, "%s%.*s", count ? " " : "", (int)length, text);
        text += length;
        if ((starts_with(text, " (") || *text == '[') && strpbrk(text, ")]"))
            text = strpbrk(text, ")]") + 1;
        more = false;
        for (size_t i = 0; i < ARRAY_SIZE(separators) && !more; i++) {
            more = starts_with(text, separators[i]);
            text += more ? strlen(separators[i]) : 0;
        }
    }
    return count > 1 && (!*text || *text == ']' || *text == ';');
}

/* An option's choices are in the name of its value, or end its help. */
static enum value_kind value_kind(const struct option_spec *option, struct buffer *words)
{
    if (strstr(option->value, "FILE"))
        return VALUE_FILE;
    if (strstr(option->value, "DIR"))
        return VALUE_FOLDER;
    if (starts_with(option->value, "PID"))
        return VALUE_PROCESS;
    if (strstr(option->help, "calls:FUNCTION")) {
        buffer_add_text(words, "cycles instructions task-clock page-faults context-switches "
                               "cache-misses branch-misses calls:");
        return VALUE_WORDS;
    }
    const char *colon = strstr(option->help, ": "), *by = strstr(option->help, " by ");
    const char *lists[] = {option->value + (option->value[0] == '['), option->help,
                           colon ? colon + 2 : "", by ? by + 4 : ""};
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        words->len = 0;
        if (add_listed_words(words, lists[i]))
            return VALUE_WORDS;
    }
    words->len = 0;
    return VALUE_FREE;
}

/* Appends "-x" and "--name", whichever exist, with `between` between them. */
static void add_spellings(struct buffer *out, const struct option_spec *option, const char *between)
{
    if (option->letter)
        buffer_printf(out, "-%c%s", option->letter, option->name ? between : "");
    if (option->name)
        buffer_printf(out, "--%s", option->name);
}

static void bash_value(struct buffer *out, const struct option_spec *option)
{
    static const char *const kinds[] = {"free", "file", "folder", "process", "words"};
    AUTO_BUFFER struct buffer words = {0};
    enum value_kind kind = value_kind(option, &words);
    buffer_add_text(out, "        ");
    add_spellings(out, option, " | ");
    buffer_printf(out, ") kind=%s choices='%s' ;;\n", kinds[kind], buffer_text(&words));
    out->failed |= words.failed;
}

static void bash_command(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "    %s)\n        operands=%s\n        options='--help", command->name,
                  command->runs_target ? "command"
                  : command->operands  ? "file"
                                       : "none");
    for_each_group (group, command) {
        for_each_shown_option (option, group) {
            buffer_add_text(out, " ");
            add_spellings(out, option, " ");
        }
    }
    buffer_add_text(out, "'\n        case $2 in\n");
    for_each_group (group, command) {
        for_each_shown_option (option, group) {
            if (option->value)
                bash_value(out, option);
        }
    }
    buffer_add_text(out, "        esac\n        ;;\n");
}

static void write_bash(struct buffer *out)
{
    buffer_add_text(out, "# shellcheck shell=bash\n\n_prof_commands='");
    for_each_command (command)
        buffer_printf(out, "%s ", command->name);
    buffer_add_text(out, "help'\n\n# Describes the command $1, and the value of its option $2.\n"
                         "_prof_describe() {\n    kind='' choices=''\n    case $1 in\n");
    for_each_command (command)
        bash_command(out, command);
    buffer_add_text(out, "    esac\n}\n\n");
}

/* For use between single quotes. */
static void zsh_text(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_printf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "",
                          *text == '\n' ? ' ' : *text);
    }
}

static void zsh_option(struct buffer *out, const struct option_spec *option, bool is_long)
{
    static const char *const actions[] = {" ", "_files", "_files -/", "_pids"};
    if (is_long)
        buffer_printf(out, " \\\n        '*--%s%s[", option->name, option->value ? "=" : "");
    else
        buffer_printf(out, " \\\n        '*-%c%s[", option->letter, option->value ? "+" : "");
    zsh_text(out, option->help);
    buffer_add_text(out, "]");
    if (option->value) {
        AUTO_BUFFER struct buffer words = {0};
        enum value_kind kind = value_kind(option, &words);
        buffer_add_text(out, option->value[0] == '[' ? "::" : ":");
        zsh_text(out, option->value);
        if (kind == VALUE_WORDS)
            buffer_printf(out, ":(%s)", buffer_text(&words));
        else
            buffer_printf(out, ":%s", actions[kind]);
        out->failed |= words.failed;
    }
    buffer_add_text(out, "'");
}

static void zsh_command(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "%s)\n    _arguments -s -S '--help[list the options]'", command->name);
    for_each_group (group, command) {
        for_each_shown_option (option, group) {
            if (option->letter)
                zsh_option(out, option, false);
            if (option->name)
                zsh_option(out, option, true);
        }
    }
    if (command->runs_target)
        buffer_add_text(out, " \\\n        '(-)1:command:_command_names -e' '*::argument:_normal'");
    else if (command->operands)
        buffer_add_text(out, " \\\n        '*:operand:_files'");
    buffer_add_text(out, "\n    ;;\n");
}

static void write_zsh(struct buffer *out)
{
    buffer_add_text(out, "#compdef prof\n\nlocal -a subcommands=(\n");
    for_each_command (command) {
        buffer_printf(out, "    '%s:", command->name);
        zsh_text(out, command->summary);
        buffer_add_text(out, "'\n");
    }
    buffer_add_text(out, ")\n\nif ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then\n"
                         "    compadd -- --help --version\n    return\n"
                         "elif ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
                         "    _describe command subcommands\n    return\nfi\n\n"
                         "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for_each_command (command)
        zsh_command(out, command);
    buffer_add_text(out, "esac\n");
}

struct error *write_completions(const struct folders *folders)
{
    AUTO_BUFFER struct buffer bash = {0};
    AUTO_BUFFER struct buffer zsh = {0};
    write_bash(&bash);
    TRY(add_file(folders, "completion.bash", &bash));
    write_zsh(&zsh);
    TRY(save(folders, "prof", ".bash", &bash));
    return save(folders, "_prof", "", &zsh);
}
