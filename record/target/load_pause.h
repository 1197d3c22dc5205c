/* Makes a command wait when its libraries are loaded, but none of its code has run. Only then do
 * its functions have addresses.
 *
 * A debugger gets there with ptrace and a trap. Here the command preloads a small library, which is
 * built into prof, and which waits on the socket that the command otherwise waits on before its
 * exec. So it is neither traced nor signalled, and finds its environment and descriptors as given.
 */
#pragma once

#include "base/error.h"

enum program_loading {
    LOADING_CAN_PAUSE, /* or it is no program at all, which its exec will tell */
    LOADING_IS_FIXED,  /* it is static, and runs at the addresses that its file has */
};

/* Any other program is refused. */
MUST_CHECK struct error *load_pause_check(const char *program, enum program_loading *loading);

/* In the child, in place of execvp(). It returns only if that fails, and sets errno. */
void load_pause_exec(char **command, int line);
