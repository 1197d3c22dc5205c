/* Writes the sources of the manual pages, in scdoc's format, and the shells' completions. */
#pragma once

#include "base/buffer.h"
#include "cli/commands.h"

struct folders {
    const char *texts; /* the parts that are not generated */
    const char *out;
};

MUST_CHECK struct error *write_command_pages(const struct folders *folders);
MUST_CHECK struct error *write_call_pages(const struct folders *folders, const char *header);
MUST_CHECK struct error *write_completions(const struct folders *folders);

/* Appends one of the texts. */
MUST_CHECK struct error *add_file(const struct folders *folders, const char *file,
                                  struct buffer *contents);
/* Writes the file NAME + SUFFIX. */
MUST_CHECK struct error *save(const struct folders *folders, const char *name, const char *suffix,
                              const struct buffer *contents);

void scd_begin(struct buffer *page, const char *name, int section, const char *summary);
/* Appends text that scdoc takes literally. */
void scd_text(struct buffer *page, const char *text, size_t length);
/* Saves one of the texts as a page, with `list` in place of its line "@list@". */
MUST_CHECK struct error *scd_save_overview(const struct folders *folders, const char *file,
                                           struct buffer *list);

/* Over the options that --help shows. */
#define for_each_shown_option(option, group)                                                       \
    for (const struct option_spec *option = (group)->options; option->parse; option++)             \
        if (option->help)

#define for_each_group(group, command)                                                             \
    for (const struct option_group *group = (command)->groups;                                     \
         group < (command)->groups + ARRAY_SIZE((command)->groups) && group->options; group++)

#define for_each_command(command)                                                                  \
    for (const struct command *command = NULL; (command = command_after(command));)
