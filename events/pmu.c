#include "events/pmu.h"

#include "base/parse.h"
#include "base/text.h"
#include "events/cpus.h"
#include "events/generic.h"

static void pmu_deinit(struct pmu *pmu)
{
    free(pmu->name);
    free(pmu->path);
    vec_free(&pmu->cpus);
}

static struct error *add_pmu(struct pmus *pmus, const char *name)
{
    CLEANUP(pmu_deinit) struct pmu pmu = {0};
    TRY_ALLOC(pmu.name = strdup(name));
    TRY_ALLOC(pmu.path = text_format("%s/%s", pmus->roots->pmus, name));
    AUTO_BUFFER struct buffer line = {0};
    uint64_t type;
    TRY(sysfs_read_line(&line, "%s/type", pmu.path));
    if (!parse_u64(buffer_text(&line), &type) || type > UINT32_MAX)
        return NULL;
    pmu.type = (uint32_t)type;
    TRY(sysfs_read_line(&line, "%s/cpus", pmu.path));
    pmu.core = line.len || strcmp(name, "cpu") == 0;
    if (!pmu.core) {
        TRY(sysfs_read_line(&line, "%s/cpumask", pmu.path));
        pmu.whole_cpu = line.len > 0;
    }
    struct error *error = line.len ? cpus_parse(buffer_text(&line), &pmu.cpus) : NULL;
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    if (error) { /* a device's odd driver must not stop other events */
        error_destroy(error);
        return NULL;
    }
    TRY(vec_push(&pmus->all, pmu));
    pmus->cores += pmu.core;
    pmu = (struct pmu){0};
    return NULL;
}

struct error *pmus_load(struct pmus *pmus)
{
    if (pmus->loaded)
        return NULL;
    pmus->loaded = true;
    CLEANUP(names_deinit) name_vec names = {0};
    TRY(sysfs_list(pmus->roots->pmus, "", "*", &names));
    vec_for_each (name, &names)
        TRY(add_pmu(pmus, *name));
    return NULL;
}

void pmus_deinit(struct pmus *pmus)
{
    vec_for_each (pmu, &pmus->all)
        pmu_deinit(pmu);
    vec_free(&pmus->all);
}

struct error *pmu_list_events(const struct pmu *pmu, const char *pattern, name_vec *names)
{
    TRY(sysfs_list(pmu->path, "events", pattern, names));
    size_t kept = 0;
    vec_for_each (name, names) {
        if (ends_with(*name, ".scale") || ends_with(*name, ".unit") ||
            ends_with(*name, ".per-pkg") || ends_with(*name, ".snapshot"))
            free(*name);
        else
            names->at[kept++] = *name;
    }
    names->len = kept;
    return NULL;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
    return strcasecmp(name, "config") == 0    ? &attr->config
           : strcasecmp(name, "config1") == 0 ? &attr->config1
           : strcasecmp(name, "config2") == 0 ? &attr->config2
                                              : NULL;
}

/* A format such as "config:0-7,32-35" spreads a value over those bits, lowest first. */
static struct error *set_field(const char *key, const char *format, uint64_t value,
                               struct perf_event_attr *attr)
{
    AUTO_FREE char *copy = strdup(format);
    TRY_ALLOC(copy);
    char *ranges = copy;
    __u64 *word = config_word(attr, strsep(&ranges, ":"));
    AUTO_VEC int_vec bits = {0};
    if (word && ranges)
        TRY(cpus_parse(ranges, &bits));
    if (!word || !bits.len || *vec_last(&bits) > 63)
        return error_new(ERROR_USAGE, "the term '%s' goes to %s, which prof cannot set", key,
                         format);
    vec_for_each (bit, &bits) {
        *word = (*word & ~(1ULL << *bit)) | (value & 1) << *bit;
        value >>= 1;
    }
    return value ? error_new(ERROR_USAGE, "the value of '%s' does not fit its %zu bit%s", key,
                             bits.len, bits.len == 1 ? "" : "s")
                 : NULL;
}

static struct error *unknown_term(const struct pmu *pmu, const char *key)
{
    CLEANUP(names_deinit) name_vec fields = {0};
    AUTO_BUFFER struct buffer known = {0};
    if (pmu)
        TRY(sysfs_list(pmu->path, "format", "*", &fields));
    vec_for_each (field, &fields)
        buffer_printf(&known, "%s, ", *field);
    return error_new(ERROR_NOT_FOUND, "there is no %s '%s'\nThe terms are %speriod, freq and name.",
                     pmu ? "event or term" : "term", key, buffer_text(&known));
}

static struct error *parse_value(const char *key, const char *text, uint64_t *value)
{
    *value = 1;
    if (!text || parse_u64(text, value))
        return NULL;
    return error_new(ERROR_USAGE, "the term '%s' takes a number, not '%s'", key, text);
}

static struct error *apply_field(const struct pmu *pmu, const char *key, const char *text,
                                 struct perf_event_attr *attr)
{
    __u64 *word = config_word(attr, key);
    CLEANUP(names_deinit) name_vec fields = {0};
    if (pmu && !word)
        TRY(sysfs_list(pmu->path, "format", key, &fields));
    if (!word && (!pmu || !fields.len || strcasecmp(fields.at[0], key) != 0))
        return unknown_term(pmu, key);
    uint64_t value;
    TRY(parse_value(key, text, &value));
    if (word) {
        *word = value;
        return NULL;
    }
    AUTO_BUFFER struct buffer format = {0};
    TRY(sysfs_read_line(&format, "%s/format/%s", pmu->path, fields.at[0]));
    return set_field(key, buffer_text(&format), value, attr);
}

static struct error *read_unit(const struct pmu *pmu, const char *name, struct event_spec *event)
{
    AUTO_BUFFER struct buffer scale = {0};
    AUTO_BUFFER struct buffer unit = {0};
    TRY(sysfs_read_line(&scale, "%s/events/%s.scale", pmu->path, name));
    TRY(sysfs_read_line(&unit, "%s/events/%s.unit", pmu->path, name));
    if (!event->unit && (scale.len || unit.len))
        TRY_ALLOC(event->unit = text_format("%s %s", scale.len ? buffer_text(&scale) : "1",
                                            unit.len ? buffer_text(&unit) : "events"));
    return NULL;
}

/* An event that sysfs names is a list of terms. A value of "?" is for the user to give. */
static struct error *apply_named(const struct pmu *pmu, const char *name, const char *user_terms,
                                 struct event_spec *event, struct perf_event_attr *attr)
{
    AUTO_BUFFER struct buffer line = {0};
    TRY(sysfs_read_line(&line, "%s/events/%s", pmu->path, name));
    for (char *rest = (char *)line.at, *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");
        bool open = value && strcmp(value, "?") == 0;
        if (open && !strcasestr(user_terms, key))
            return error_new(ERROR_USAGE, "%s needs a value for '%s'\nWrite %s/%s,%s=N/.", name,
                             key, pmu->name, name, key);
        if (!open && strcmp(key, "period") != 0)
            TRY(apply_field(pmu, key, value, attr));
    }
    return read_unit(pmu, name, event);
}

struct error *pmu_find_code(const struct pmu *pmu, const char *name, uint64_t *code)
{
    *code = NO_CODE;
    AUTO_BUFFER struct buffer line = {0};
    TRY(sysfs_read_line(&line, "%s/events/%s", pmu->path, name));
    if (!line.len)
        return NULL;
    CLEANUP(event_deinit) struct event_spec unused = {0};
    struct perf_event_attr attr = {0};
    TRY(apply_named(pmu, name, "", &unused, &attr));
    *code = attr.config;
    return NULL;
}

/* A term without a value: an event's name, a raw code, or a field to set to 1. */
static struct error *apply_word(const struct pmu *pmu, const char *word, const char *user_terms,
                                struct event_spec *event, struct perf_event_attr *attr)
{
    CLEANUP(names_deinit) name_vec names = {0};
    TRY(pmu_list_events(pmu, word, &names));
    if (names.len && strcasecmp(names.at[0], word) == 0)
        return apply_named(pmu, names.at[0], user_terms, event, attr);
    struct perf_event_attr generic = {0};
    if (pmu->core && generic_parse(word, &generic) && generic.type != PERF_TYPE_SOFTWARE)
        attr->type = generic.type;
    else if (!generic_parse_raw(word, &generic))
        return apply_field(pmu, word, NULL, attr);
    attr->config = generic.config;
    return NULL;
}

static struct error *apply_rate(const char *key, const char *text, struct event_spec *event)
{
    uint64_t value;
    TRY(parse_value(key, text ? text : "", &value));
    if (!value || value > INT64_MAX)
        return error_new(ERROR_USAGE, "the term '%s' takes a number from 1 to 2^63-1", key);
    bool period = strcasecmp(key, "period") == 0;
    if (period ? event->frequency : event->period)
        return error_new(ERROR_USAGE, "period and freq both set the rate\nUse one of them.");
    *(period ? &event->period : &event->frequency) = value;
    return NULL;
}

static struct error *apply_name(const char *text, struct event_spec *event)
{
    text += *text == '\'';
    size_t length = strlen(text) - ends_with(text, "'");
    if (!length)
        return error_new(ERROR_USAGE, "the term 'name' is empty");
    free(event->name);
    TRY_ALLOC(event->name = strndup(text, length));
    return NULL;
}

struct error *pmu_apply_terms(const struct pmu *pmu, const char *terms, struct event_spec *event,
                              struct perf_event_attr *attr)
{
    AUTO_FREE char *copy = strdup(terms);
    TRY_ALLOC(copy);
    for (char *rest = *terms ? copy : NULL, *value; (value = strsep(&rest, ","));) {
        value += strspn(value, " ");
        const char *key = strsep(&value, "=");
        if (strcasecmp(key, "period") == 0 || strcasecmp(key, "freq") == 0)
            TRY(apply_rate(key, value, event));
        else if (strcasecmp(key, "name") == 0)
            TRY(apply_name(value ? value : "", event));
        else if (pmu && !value)
            TRY(apply_word(pmu, key, terms, event, attr));
        else
            TRY(apply_field(pmu, key, value, attr));
    }
    return NULL;
}
