/* A public error is an internal one under an opaque name. */
#pragma once

#include "base/error.h"
#include "libprof/prof.h"

static inline prof_error *published(struct error *error)
{
    return (prof_error *)error;
}
