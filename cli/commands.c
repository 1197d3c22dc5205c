#include "cli/commands.h"

#define COMMAND(name) &name##_command,
static const struct command *const commands[] = {
#include "command_list.h"
};

const struct command *command_after(const struct command *previous)
{
    const struct command *next = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if ((!previous || commands[i]->rank > previous->rank) &&
            (!next || commands[i]->rank < next->rank))
            next = commands[i];
    }
    return next;
}
