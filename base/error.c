#include "base/error.h"

#include <errno.h>
#include <stdarg.h>

const struct error no_memory_error = {ERROR_NO_MEMORY, ENOMEM, "out of memory"};

void error_destroy(struct error *error)
{
    if (error != &no_memory_error)
        free(error);
}

/* The error and its message share one allocation. */
static struct error *join(enum error_code code, int errnum, const char *head, const char *separator,
                          const char *tail)
{
    size_t size = strlen(head) + strlen(separator) + strlen(tail) + 1;
    struct error *error = malloc(sizeof(*error) + size);
    TRY_ALLOC(error);
    char *message = (char *)(error + 1);
    snprintf(message, size, "%s%s%s", head, separator, tail);
    *error = (struct error){code, errnum, message};
    return error;
}

/* Declares `text`: the function's variable arguments formatted, or NULL if memory ran out. */
#define FORMAT_ARGUMENTS(text, format)                                                             \
    AUTO_FREE char *text = NULL;                                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    if (vasprintf(&(text), format, arguments) < 0)                                                 \
        (text) = NULL;                                                                             \
    va_end(arguments)

struct error *(error_new)(enum error_code code, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    TRY_ALLOC(text);
    return join(code, 0, text, "", "");
}

static enum error_code code_of(int errnum)
{
    switch (errnum) {
    case ENOMEM:
        return ERROR_NO_MEMORY;
    case EACCES:
    case EPERM:
        return ERROR_PERMISSION;
    case ENOENT:
    case ESRCH:
        return ERROR_NOT_FOUND;
    default:
        return ERROR_FAILED;
    }
}

struct error *(error_errno)(int errnum, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    TRY_ALLOC(text);
    char reason[128];
    return join(code_of(errnum), errnum, text, ": ", strerror_r(errnum, reason, sizeof(reason)));
}

struct error *(error_wrap)(struct error *cause, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    if (!text)
        return cause;
    struct error *wrapped = join(cause->code, cause->errnum, text, ": ", cause->message);
    error_destroy(cause);
    return wrapped;
}

struct error *(error_advise)(struct error *error, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    if (!text)
        return error;
    struct error *advised = join(error->code, error->errnum, error->message, "\n", text);
    error_destroy(error);
    return advised;
}

struct error *error_first(struct error *first, struct error *second)
{
    if (!first)
        return second;
    error_destroy(second);
    return first;
}
