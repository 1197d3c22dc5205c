/* For outputs that have no header in which to say what a recording lacks. */
#pragma once

#include "profile/profile.h"

/* Prints the profile's losses and remarks on standard error. */
void print_warnings(const struct profile *profile);
