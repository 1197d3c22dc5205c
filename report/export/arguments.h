/* A command's arguments can hold a password or a token, and pictures and exports get passed on. */
#pragma once

#include "profile/profile.h"

/* Cuts the command of each recording down to its program's name. */
MUST_CHECK struct error *hide_arguments(struct profile *profile);
