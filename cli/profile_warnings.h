/* For outputs that have no header in which to say what a recording lacks. */
#pragma once

#include "profile/profile.h"

/* Prints the profile's losses and warnings on standard error. */
void print_warnings(const struct profile *profile);
