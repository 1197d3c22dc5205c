#include "events/cpus.h"

#include "base/file.h"

#include <ctype.h>

static bool parse_number(const char **at, long *number)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *number = strtol(*at, &end, 10);
    *at = end;
    return *number < MAX_CPUS;
}

static bool parse_range(const char **at, bool *listed)
{
    long first, last;
    if (!parse_number(at, &first))
        return false;
    last = first;
    if (**at == '-') {
        ++*at;
        if (!parse_number(at, &last) || last < first)
            return false;
    }
    memset(listed + first, true, (size_t)(last - first + 1));
    return true;
}

struct error *cpus_parse(const char *text, int_vec *cpus)
{
    bool listed[MAX_CPUS] = {false};
    const char *at = text;
    bool valid = parse_range(&at, listed);
    while (valid && *at == ',') {
        at++;
        valid = parse_range(&at, listed);
    }
    if (!valid || (*at && strcmp(at, "\n") != 0))
        return error_new(ERROR_USAGE, "'%s' is not a list of CPUs such as 0-3,8", text);
    cpus->len = 0;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (listed[cpu])
            TRY(vec_push(cpus, cpu));
    }
    return NULL;
}

struct error *cpus_online(int_vec *cpus)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error *error = file_read("/sys/devices/system/cpu/online", &text);
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    if (error) { /* a container may have no sysfs */
        error_destroy(error);
        buffer_printf(&text, "0-%ld", MAX(sysconf(_SC_NPROCESSORS_ONLN), 1) - 1);
    }
    const char *list = buffer_text(&text);
    TRY(buffer_check(&text));
    return cpus_parse(list, cpus);
}

bool cpus_contain(const int_vec *cpus, int cpu)
{
    vec_for_each (listed, cpus) {
        if (*listed == cpu)
            return true;
    }
    return false;
}
