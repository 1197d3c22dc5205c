#include "analysis/threading/thread_family.h"

#include <ctype.h>

const char *thread_family(const char *name, struct buffer *family)
{
    family->len = 0;
    for (const char *at = name; *at; at++) {
        if (!isdigit((unsigned char)*at))
            buffer_add(family, at, 1);
        else if (!isdigit((unsigned char)at[1]))
            buffer_add(family, "*", 1);
    }
    return buffer_text(family);
}
