#include "cli/sampling_options.h"

#include "base/text.h"
#include "record/rings/budget.h"

#include <ctype.h>

static struct error *parse_call_graph(void *field, const char *value)
{
    struct sampling_options *options = field;
    if (starts_with(value, "dwarf,")) {
        options->call_graph = CALL_GRAPH_DWARF;
        TRY(option_positive(&options->stack_copy, value + strlen("dwarf,")));
        if (options->stack_copy < 8 || options->stack_copy > MAX_STACK_COPY)
            return error_new(ERROR_USAGE, "the kernel copies 8 to %d bytes of stack",
                             MAX_STACK_COPY);
        return NULL;
    }
    if (strcmp(value, "lbr") == 0)
        return error_new(ERROR_USAGE, "prof does not read call chains from branch records (lbr)\n"
                                      "Use dwarf, which needs no frame pointers either.");
    int choice;
    TRY(option_choice("dwarf|none|fp", value, &choice));
    options->call_graph = (enum call_graph_mode)choice;
    return NULL;
}

/* A number of pages, or of bytes if B, K, M or G follows it. */
static struct error *parse_pages(void *field, const char *value)
{
    static const char units[] = "BKMG";
    size_t digits = strspn(value, "0123456789");
    const char *unit = digits && value[digits] && !value[digits + 1]
                           ? strchr(units, toupper((unsigned char)value[digits]))
                           : NULL;
    AUTO_FREE char *number = strndup(value, unit ? digits : strlen(value));
    TRY_ALLOC(number);
    uint64_t count, page = (uint64_t)getpagesize(), *size = field;
    uint64_t scale = unit ? UINT64_C(1) << 10 * (unit - units) : page;
    TRY(option_positive(&count, number));
    if (count > (page << 18) / scale)
        return error_new(ERROR_USAGE, "%s%s too many for one ring", value,
                         unit ? " bytes are" : " pages are");
    for (*size = page; *size < count * scale;)
        *size *= 2;
    return NULL;
}

static struct error *parse_frequency(void *field, const char *value)
{
    *(uint64_t *)field = INT32_MAX;
    return strcmp(value, "max") == 0 ? NULL : option_positive(field, value);
}

#define AT(member) offsetof(struct sampling_options, member)

const struct option_spec sampling_option_specs[] = {
    {'F', "freq", "HZ", parse_frequency, AT(frequency),
     "samples a second in each thread (999; for faults and the like, more)"},
    {'c', "count", "PERIOD", option_positive, AT(period),
     "take a sample after this many events instead"},
    {'n', "no-samples", NULL, option_flag, AT(off), "only count"},
    {0, "off-cpu", NULL, option_flag, AT(off_cpu), "also record how long threads wait, and where"},
    {0, "call-graph", "MODE", parse_call_graph, 0, "dwarf[,BYTES] (the default), fp or none"},
    {0, "native", NULL, option_flag, AT(native),
     "show an interpreter's own frames, not Python, Java or JavaScript"},
    {'m', "mmap-pages", "PAGES", parse_pages, AT(ring_size),
     "each sample ring, or a size like 16M (as large as allowed)"},
    {'g', NULL, NULL, option_ignored, 0, "accepted: call chains are always on"},

    {0},
};

struct error *sampling_options_check(const struct sampling_options *options)
{
    if (options->frequency && options->period)
        return error_new(ERROR_USAGE, "-F and -c both set the rate of samples\nUse one of them.");
    return NULL;
}
