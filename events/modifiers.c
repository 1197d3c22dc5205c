#include "events/modifiers.h"

/* Case matters only where perf has both letters: h and H, p and P. */
#define KNOWN "uUkKhHgGiIpPdDeEwW"
#define REFUSED "SbR"

bool modifiers_valid(const char *text)
{
    return *text && !text[strspn(text, KNOWN REFUSED)];
}

static struct error *refuse(char letter)
{
    if (letter == 'S')
        return error_new(ERROR_USAGE, "prof lacks perf's modifier S\nLeave it out, and give each "
                                      "event that you want sampled a /period=N/ or /freq=N/.");
    if (strchr(REFUSED, letter))
        return error_new(ERROR_USAGE, "prof lacks perf's modifier %c\nLeave it out.", letter);
    return error_new(ERROR_USAGE,
                     "there is no modifier '%c'\nThey are u, k, h, G, H, I, p, P, D, e and W.",
                     letter);
}

static void apply_to_part(const char *letters, struct perf_event_attr *attr)
{
    if (strpbrk(letters, "uUkKh")) {
        attr->exclude_user = !strpbrk(letters, "uU");
        attr->exclude_kernel = !strpbrk(letters, "kK");
        attr->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "gGH")) {
        attr->exclude_guest = !strpbrk(letters, "gG");
        attr->exclude_host = !strchr(letters, 'H');
    }
    attr->exclude_idle |= strpbrk(letters, "iI") != NULL;
    attr->pinned |= strpbrk(letters, "dD") != NULL;
    attr->exclusive |= strpbrk(letters, "eE") != NULL;
}

struct error *modifiers_apply(const char *letters, struct event_spec *event)
{
    char unknown = letters[strspn(letters, KNOWN)];
    if (unknown)
        return refuse(unknown);
    for (const char *letter = letters; *letter; letter++)
        event->precise += *letter == 'p';
    if (event->precise > 3)
        return error_new(ERROR_USAGE, "the highest precision is ppp");
    if (strchr(letters, 'P'))
        event->precise = PRECISE_HIGHEST;
    event->scope_given |= strpbrk(letters, "uUkKh") != NULL;
    vec_for_each (part, &event->parts) {
        if (!part->filler)
            apply_to_part(letters, &part->attr);
    }
    return NULL;
}
