#pragma once

#include <time.h>

#ifndef SECONDS
#define SECONDS 0.12
#endif

static inline int keep_spinning(void)
{
    return (double)clock() < SECONDS * CLOCKS_PER_SEC;
}
