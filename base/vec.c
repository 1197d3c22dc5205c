#include "base/vec.h"

#include "base/pages.h"

struct error *vec_grow(void *at_pointer, size_t *cap, size_t need, size_t item_size)
{
    void *at;
    memcpy(&at, at_pointer, sizeof(at));
    size_t grown = MAX(MAX(need, *cap * 2), 4);
    TRY_ALLOC(at = reallocarray(at, grown, item_size));
    pages_prefer_huge(at, grown * item_size);
    memcpy(at_pointer, &at, sizeof(at));
    *cap = grown;
    return NULL;
}
