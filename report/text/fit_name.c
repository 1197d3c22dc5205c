#include "report/text/fit_name.h"

#include <ctype.h>

#include "report/text/width.h"

#define ELLIPSIS "…"

/* The end of the word "operator" with its symbol or type, if that starts at `at`; else `at`. */
static size_t skip_operator(const char *name, size_t at)
{
    if (!starts_with(name + at, "operator") || (at && !strchr(": ", name[at - 1])))
        return at;
    size_t end = at + strlen("operator");
    if (starts_with(name + end, "()"))
        return end + 2;
    return end + (name[end] == ' ' ? strcspn(name + end, "(") : strspn(name + end, "<>=-*"));
}

/* The end of the part at `at`: an operator, a bracket with its contents, or else one byte. */
static size_t part_end(const char *name, size_t at)
{
    size_t depth = 0;
    do {
        size_t after = skip_operator(name, at);
        if (after == at && strchr("<([{", name[at]))
            depth++;
        else if (after == at && depth && strchr(">)]}", name[at]) && name[at - 1] != '-')
            depth--;
        at = MAX(after, at + 1);
    } while (depth && name[at]);
    return at;
}

static bool opens_arguments(const char *name, size_t at, char bracket)
{
    return name[at] == bracket && at && !strchr(" :.", name[at - 1]);
}

static void replace(struct buffer *name, size_t from, size_t to, const char *text)
{
    size_t size = strlen(text); /* never more than what goes */
    memmove(name->at + from + size, name->at + to, name->len - to);
    memcpy(name->at + from, text, size);
    name->len -= to - from - size;
}

/* It is what comes before the last space that precedes the parameters. */
static bool drop_return_type(struct buffer *name)
{
    const char *text = buffer_text(name);
    size_t start = 0, at = 0;
    for (; text[at] && !opens_arguments(text, at, '('); at = part_end(text, at))
        start = text[at] == ' ' ? at + 1 : start;
    if (!text[at] || !start)
        return false;
    replace(name, 0, start, "");
    return true;
}

static bool empty_brackets(struct buffer *name, char bracket)
{
    const char *text = buffer_text(name);
    for (size_t at = 0, end; text[at]; at = end) {
        end = part_end(text, at);
        if (opens_arguments(text, at, bracket) && end - at > strlen(ELLIPSIS) + 2) {
            replace(name, at + 1, end - 1, ELLIPSIS);
            return true;
        }
    }
    return false;
}

static bool drop_parameters(struct buffer *name)
{
    return empty_brackets(name, '(');
}

static bool drop_template_arguments(struct buffer *name)
{
    return empty_brackets(name, '<');
}

/* Drops the outermost qualifier. A number after a dot, as a closure has, is no name of its own. */
static bool drop_namespace(struct buffer *name)
{
    const char *text = buffer_text(name);

    size_t at = starts_with(text, ELLIPSIS) ? strlen(ELLIPSIS) : 0;
    for (; text[at] && text[at] != ' '; at = part_end(text, at)) {
        size_t size = starts_with(text + at, "::") ? 2 : text[at] == '.' || text[at] == '/';
        if (size && at + size > strlen(ELLIPSIS) && !isdigit((unsigned char)text[at + size]) &&
            text[at + size] != '{') {
            replace(name, 0, at + size, ELLIPSIS);
            return true;
        }
    }
    return false;
}

/* A qualified name says most at its end. */
static void drop_middle(const char *text, size_t width, struct buffer *out)
{
    enum { LEAST_WITH_END = 12 };
    if (!width)
        return;
    size_t tail = width < LEAST_WITH_END ? 0 : width / 2;
    const char *end = tail ? text + text_fit(text, text_width(text) - tail + 1) : "";
    buffer_add(out, text, text_fit(text, width - 1 - text_width(end)));
    buffer_printf(out, ELLIPSIS "%s", end);
}

void fit_name(const char *name, size_t width, struct buffer *out)
{
    /* Each step reads the name anew, so their number has a limit. */
    enum { MOST_STEPS = 64 };
    static bool (*const steps[])(struct buffer *) = {drop_return_type, drop_parameters,
                                                     drop_template_arguments, drop_namespace};
    AUTO_BUFFER struct buffer shorter = {0};
    buffer_add_text(&shorter, name);
    for (size_t step = 0, done = 0; step < ARRAY_SIZE(steps) && done < MOST_STEPS; done++) {
        if (text_width(buffer_text(&shorter)) <= width)
            break;
        step += !steps[step](&shorter);
    }
    if (text_width(buffer_text(&shorter)) <= width)
        buffer_add_text(out, buffer_text(&shorter));
    else
        drop_middle(buffer_text(&shorter), width, out);
    out->failed |= shorter.failed;
}
