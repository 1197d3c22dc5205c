/* prof(1), and a page for each command. */
#include "base/text.h"
#include "man/generator/generator.h"
#include "report/terminal/help.h"

static void add_option(struct buffer *page, const struct option_spec *option)
{
    if (option->letter)
        buffer_printf(page, "*-%c*%s", option->letter, option->name ? ", " : "");
    if (option->name)
        buffer_printf(page, "*--%s*", option->name);
    if (option->value) {
        buffer_add_text(page, " _");
        scd_text(page, option->value, SIZE_MAX);
        buffer_add_text(page, "_");
    }
    buffer_add_text(page, "\n\t");
    scd_text(page, option->help, SIZE_MAX);
    buffer_add_text(page, "\n\n");
}

/* From the browser's own help, where a line's last wide gap comes before the meaning. */
static void add_keys(struct buffer *page, const char *keys)
{
    for (const char *line = keys, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (end[-1] == ':') {
            buffer_printf(page, "## %.*s\n\n", (int)(end - line - 1), line);
            continue;
        }
        const char *meaning = end;
        while (meaning[-1] != ' ' || meaning[-2] != ' ')
            meaning--;
        const char *first = line + strspn(line, " "), *last = meaning;
        while (last[-1] == ' ')
            last--;
        buffer_add_text(page, "*");
        scd_text(page, first, (size_t)(last - first));
        buffer_add_text(page, "*\n\t");
        scd_text(page, meaning, (size_t)(end - meaning));
        buffer_add_text(page, "\n\n");
    }
}

static struct error *write_page(const struct folders *folders, const struct command *command)
{
    AUTO_FREE char *name = text_format("prof-%s", command->name);
    TRY_ALLOC(name);
    AUTO_BUFFER struct buffer page = {0};
    scd_begin(&page, name, 1, command->summary);
    buffer_printf(&page, "*prof %s* [OPTIONS]%s", command->name, command->operands ? " " : "");
    scd_text(&page, command->operands ? command->operands : "", SIZE_MAX);
    buffer_add_text(&page, "\n\n# OPTIONS\n\n*-h*, *--help*\n\tlist the options\n\n");
    for_each_group (group, command) {
        if (strcmp(group->title, "Options") != 0)
            buffer_printf(&page, "## %s\n\n", group->title);
        for_each_shown_option (option, group)
            add_option(&page, option);
    }
    if (command == &view_command || command == &top_command) {
        buffer_add_text(&page, "# KEYS\n\n");
        add_keys(&page, command == &top_command ? live_keys : "");
        add_keys(&page, browser_keys);
    }
    buffer_add_text(&page, "# EXAMPLE\n\n```\n");
    for (const char *at = command->example; *at; at++) {
        buffer_printf(&page, "%s%c", *at == '\\' ? "\\" : "", *at);
        at += *at == '\n' ? strspn(at + 1, " ") : 0;
    }
    buffer_add_text(&page, "\n```\n\n# SEE ALSO\n\n*prof*(1), for events and exit status\n");
    return save(folders, name, ".1.scd", &page);
}

struct error *write_command_pages(const struct folders *folders)
{
    AUTO_BUFFER struct buffer list = {0};
    for_each_command (command) {
        TRY(write_page(folders, command));
        buffer_printf(&list, "*prof-%s*(1)\n\t", command->name);
        scd_text(&list, command->summary, SIZE_MAX);
        buffer_add_text(&list, "\n\n");
    }
    return scd_save_overview(folders, "prof.1.scd", &list);
}
