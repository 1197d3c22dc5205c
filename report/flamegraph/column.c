#include "report/flamegraph/column.h"

/* There is no character here that JSON, HTML or XML would escape. */
void column_add(struct buffer *column, uint64_t value)
{
    static const char last[] = "0123456789ABCDEFGHIJKLMNOPQRSTUV",
                      more[] = "WXYZabcdefghijklmnopqrstuvwxyz-_";
    char text[16];
    size_t size = 0;
    for (; value >= 32; value >>= 5)
        text[size++] = more[value & 31];
    text[size++] = last[value];
    buffer_add(column, text, size);
}
