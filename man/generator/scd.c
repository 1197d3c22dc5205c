#include "man/generator/generator.h"

#include <ctype.h>

void scd_text(struct buffer *page, const char *text, size_t length)
{
    for (size_t i = 0; i < length && text[i]; i++) {
        bool first = !page->len || strchr("\n\t", page->at[page->len - 1]);
        if (text[i] == '\n' || (first && text[i] == ' ')) {
            buffer_add_text(page, first ? "" : " ");
            continue;
        }
        /* scdoc keeps an underscore between two letters by itself. */
        bool inside = i > 0 && i + 1 < length && isalnum((unsigned char)text[i - 1]) &&
                      isalnum((unsigned char)text[i + 1]);
        if (strchr("\\*+", text[i]) || (text[i] == '_' && !inside) ||
            (first && strchr("#-.;[]|:`", text[i])))
            buffer_add_text(page, "\\");
        buffer_add(page, &text[i], 1);
    }
}

void scd_begin(struct buffer *page, const char *name, int section, const char *summary)
{
    buffer_printf(page, "%s(%d) \"prof " PROF_VERSION "\"\n\n# NAME\n\n%s - %c", name, section,
                  name, tolower((unsigned char)summary[0]));
    scd_text(page, summary + 1, SIZE_MAX);
    buffer_add_text(page, "\n\n# SYNOPSIS\n\n");
}

struct error *scd_save_overview(const struct folders *folders, const char *file,
                                struct buffer *list)
{
    static const char mark[] = "@list@\n";
    AUTO_BUFFER struct buffer source = {0};
    TRY(add_file(folders, file, &source));
    const char *text = buffer_text(&source), *place = strstr(text, mark);
    if (!place)
        return error_new(ERROR_BAD_DATA, "%s has no line @list@", file);
    int title = (int)strcspn(text, "\n");
    AUTO_BUFFER struct buffer page = {0};
    buffer_printf(&page, "%.*s \"prof " PROF_VERSION "\"%.*s%s%s", title, text,
                  (int)(place - text) - title, text + title, buffer_text(list),
                  place + strlen(mark));
    TRY(buffer_check(list));
    return save(folders, file, "", &page);
}
