#include "report/export/arguments.h"

#include "base/buffer.h"

#include <regex.h>

/* What record/description.c puts before the command, as in "process 12,14 during sleep 5". */
#define WATCHED "^((process|thread|CPU) [0-9,]+|all CPUs)+( during |$)"

static struct error *cut_command(struct profile *profile, const regex_t *watched, uint32_t *id)
{
    const char *command = profile_string(profile, *id);
    regmatch_t match;
    size_t kept = regexec(watched, command, 1, &match, 0) == 0 ? (size_t)match.rm_eo : 0;
    AUTO_FREE char *program = strndup(command + kept, strcspn(command + kept, " "));
    TRY_ALLOC(program);
    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, command, kept);
    buffer_add_text(&text, base_name(program));
    TRY(profile_intern(profile, buffer_text(&text), id));
    return buffer_check(&text);
}

struct error *hide_arguments(struct profile *profile)
{
    regex_t watched;
    if (regcomp(&watched, WATCHED, REG_EXTENDED) != 0)
        return error_no_memory();
    struct error *error = NULL;
    vec_for_each (source, &profile->sources) {
        if (!error && !source->imported)
            error = cut_command(profile, &watched, &source->command);
    }
    regfree(&watched);
    return error;
}
