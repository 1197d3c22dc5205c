#include "record/description.h"

#include "base/buffer.h"

#include <sys/utsname.h>

static void describe_numbers(struct buffer *text, const char *what, const int_vec *numbers)
{
    vec_for_each (number, numbers)
        buffer_printf(text, "%s%d", number == numbers->at ? what : ",", *number);
}

static void describe_targets(const struct record_options *options, struct buffer *text)
{
    describe_numbers(text, "process ", &options->pids);
    if (options->tree)
        buffer_add_text(text, " and descendants");
    describe_numbers(text, "thread ", &options->tids);
    describe_numbers(text, "CPU ", &options->cpus);
    if (options->all_cpus && !options->cpus.len)
        buffer_add_text(text, "all CPUs");
    if (text->len && record_has_command(options))
        buffer_add_text(text, " during");
    for (char **word = options->command; word && *word; word++)
        buffer_printf(text, text->len ? " %s" : "%s", *word);
}

static struct error *describe_source(const struct record_options *options, struct profile *profile)
{
    TRY(vec_push(&profile->sources, (struct source){0}));
    struct source *source = &profile->sources.at[0];
    AUTO_BUFFER struct buffer command = {0};
    describe_targets(options, &command);
    TRY(profile_intern(profile, buffer_text(&command), &source->command));
    TRY(buffer_check(&command));

    struct utsname system = {0};
    uname(&system);
    TRY(profile_intern(profile, system.nodename, &source->host));
    TRY(profile_intern(profile, system.machine, &source->arch));
    return profile_intern(profile, system.release, &source->kernel);
}

static struct error *add_label(struct profile *profile, const char *text)
{
    size_t length = strcspn(text, "=");
    if (!length || !text[length])
        return error_new(ERROR_USAGE, "'%s' is not a label\nWrite it as --label KEY=VALUE.", text);
    if (profile->labels.len >= MAX_LABELS)
        return error_new(ERROR_USAGE, "a recording holds at most %d labels", MAX_LABELS);
    struct label label = {0};
    TRY(strings_intern_n(&profile->strings, text, length, &label.key));
    TRY(profile_intern(profile, text + length + 1, &label.value));
    vec_for_each (known, &profile->labels) {
        if (known->key == label.key) {
            *known = label;
            return NULL;
        }
    }
    return vec_push(&profile->labels, label);
}

struct error *describe_run(const struct record_options *options, struct profile *description)
{
    TRY(describe_source(options, description));
    vec_for_each (label, &options->labels)
        TRY(add_label(description, *label));
    return NULL;
}
