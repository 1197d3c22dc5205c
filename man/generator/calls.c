/* libprof(3), and a page for each call. In prof.h, a call's comment is a summary on one line, some
 * paragraphs, and a last one that starts with "Threads: ". */
#include "base/file.h"
#include "man/generator/generator.h"

struct call {
    const char *summary, *description, *threads, *declaration;
    char name[64];
};

static const char paragraph_break[] = "\n *\n * ";

/* Ends the text before `mark`, and returns what follows that; or NULL. */
static char *cut_at(char *text, const char *mark)
{
    char *found = text ? strstr(text, mark) : NULL;
    if (!found)
        return NULL;
    *found = 0;
    return found + strlen(mark);
}

/* `block` is a comment without its opening, and what follows it. */
static bool parse_call(char *block, struct call *call)
{
    char *description = cut_at(block, ".\n *\n * ");
    char *threads = cut_at(description, "\n *\n * Threads: ");
    char *declaration = cut_at(threads, " */\n");
    if (!cut_at(declaration, ";") || !strchr(declaration, '('))
        return false;
    if (starts_with(declaration, "PROF_CHECKED "))
        declaration += strlen("PROF_CHECKED ");
    *call = (struct call){block, description, threads, declaration};
    const char *end = strchr(declaration, '('), *start = end;
    while (start > declaration && !strchr(" *\n", start[-1]))
        start--;
    snprintf(call->name, sizeof(call->name), "%.*s", (int)(end - start), start);
    return true;
}

/* Backquotes become italics, and "name()" a reference. */
static void add_prose(struct buffer *page, const char *text)
{
    while (*text) {
        size_t word = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
        const char *markup = starts_with(text, paragraph_break) ? paragraph_break
                             : starts_with(text, "\n * ")       ? "\n * "
                                                                : NULL;
        if (markup) {
            text += strlen(markup);
            buffer_add_text(page, markup == paragraph_break ? "\n\n" : *text == '-' ? "\n" : " ");
        } else if (starts_with(text, "- ") && page->len && page->at[page->len - 1] == '\n') {
            buffer_add_text(page, "- ");
            text += 2;
        } else if (word && starts_with(text + word, "()")) {
            buffer_printf(page, "*%.*s*(3)", (int)word, text);
            text += word + 2;
        } else if (*text == '`') {
            buffer_add_text(page, "_");
            text++;
        } else {
            scd_text(page, text, MAX(word, 1));
            text += MAX(word, 1);
        }
    }
}

static struct error *write_page(const struct folders *folders, const struct call *call)
{
    AUTO_BUFFER struct buffer page = {0};
    scd_begin(&page, call->name, 3, call->summary);
    buffer_add_text(&page, "```\n#include <prof.h>\n\n");
    for (const char *at = call->declaration; *at; at++) {
        if (*at == '(' && strchr(at, ','))
            buffer_add_text(&page, "(\n    ");
        else
            buffer_printf(&page, "%c%s", *at, *at == ',' ? "\n    " : "");
        if (*at == ',')
            at += strspn(at + 1, " \n");
    }
    buffer_add_text(&page, ";\n```\n\nLink with *-lprof*.\n\n# DESCRIPTION\n\n");
    add_prose(&page, call->description);
    if (starts_with(call->declaration, "prof_error *"))
        buffer_add_text(&page, "\n\n# RETURN VALUE\n\nNULL for success, or an error for "
                               "*prof_error_code*(3) and *prof_error_message*(3), which the caller "
                               "frees with *prof_error_free*(3).");
    buffer_add_text(&page, "\n\n# THREADS\n\nWhich may call it: ");
    add_prose(&page, call->threads);
    buffer_add_text(&page, "\n\n# SEE ALSO\n\n*libprof*(3)\n");
    return save(folders, call->name, ".3.scd", &page);
}

struct error *write_call_pages(const struct folders *folders, const char *header)
{
    AUTO_BUFFER struct buffer source = {0};
    AUTO_BUFFER struct buffer list = {0};
    TRY(file_read(header, &source));
    buffer_text(&source);
    TRY(buffer_check(&source));
    for (char *block = cut_at((char *)source.at, "\n/* "), *next; block; block = next) {
        next = cut_at(block, "\n/* ");
        struct call call;
        if (!parse_call(block, &call))
            continue;
        TRY(write_page(folders, &call));
        buffer_printf(&list, "*%s*(3)\n\t%s\n\n", call.name, call.summary);
    }
    return scd_save_overview(folders, "libprof.3.scd", &list);
}
