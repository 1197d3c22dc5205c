/* The commands. The build writes command_list.h from the files in cli/commands/. */
#pragma once

#include "cli/options.h"

#define COMMAND(name) extern const struct command name##_command;
#include "command_list.h"
#undef COMMAND

/* Steps through them by rank, from NULL to NULL. */
const struct command *command_after(const struct command *previous);
