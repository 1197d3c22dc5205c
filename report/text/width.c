#include "report/text/width.h"

#include "base/text.h"

#include <utf8proc.h>

static size_t measure(const char *text, size_t limit, size_t *width)
{
    size_t bytes = 0;
    for (*width = 0; text[bytes];) {
        uint32_t code;
        size_t size = utf8_decode(text + bytes, &code), columns = 1;
        if (size > 1) /* unlike wcwidth(), this needs no UTF-8 locale to be installed */
            columns = (size_t)utf8proc_charwidth((utf8proc_int32_t)code);
        if (*width + columns > limit)
            break;
        *width += columns;
        bytes += MAX(size, 1);
    }
    return bytes;
}

size_t text_width(const char *text)
{
    size_t width;
    measure(text, SIZE_MAX, &width);
    return width;
}

size_t text_fit(const char *text, size_t width)
{
    size_t used;
    return measure(text, width, &used);
}
