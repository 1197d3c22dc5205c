#include "libprof/errors.h"

#include <errno.h>

prof_code prof_error_code(const prof_error *error)
{
    const struct error *inner = (const struct error *)error;
    if (!inner)
        return PROF_OK;
    if (inner->errnum == EMFILE || inner->errnum == ENFILE ||
        (inner->errnum == ENOSPC && inner->code == ERROR_UNSUPPORTED))
        return PROF_ERROR_LIMIT;
    if (inner->errnum == ENOSYS)
        return PROF_ERROR_UNSUPPORTED;
    switch (inner->code) {
    case ERROR_NO_MEMORY:
        return PROF_ERROR_NO_MEMORY;
    case ERROR_USAGE:
        return PROF_ERROR_USAGE;
    case ERROR_PERMISSION:
        return PROF_ERROR_PERMISSION;
    case ERROR_UNSUPPORTED:
        return PROF_ERROR_UNSUPPORTED;
    case ERROR_NOT_FOUND:
        return PROF_ERROR_NOT_FOUND;
    default:
        return PROF_ERROR_FAILED;
    }
}

const char *prof_error_message(const prof_error *error)
{
    return error ? ((const struct error *)error)->message : "";
}

void prof_error_free(prof_error *error)
{
    error_destroy((struct error *)error);
}

const char *prof_version(void)
{
    return PROF_VERSION;
}
