#include "events/cpus.h"

#include "base/file.h"
#include "base/parse.h"

struct error *cpus_parse(const char *text, int_vec *cpus)
{
    AUTO_VEC number_ranges ranges = {0};
    TRY(parse_ranges(text, MAX_CPUS - 1, "CPUs such as 0-3,8", &ranges));
    bool listed[MAX_CPUS] = {false};
    int highest = -1;
    vec_for_each (range, &ranges) {
        memset(listed + range->first, true, range->last - range->first + 1);
        highest = MAX(highest, (int)range->last);
    }
    cpus->len = 0;
    for (int cpu = 0; cpu <= highest; cpu++) {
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
