#include "symbols/jit/jit_log.h"

struct error *jit_log_create(struct jit_source source, struct jit_log *parent, uint64_t forked,
                             struct jit_log **log)
{
    if (!(*log = malloc(sizeof(**log)))) {
        jit_source_deinit(&source);
        return error_no_memory();
    }
    **log = (struct jit_log){.source = source, .dump.fd = -1, .parent = parent, .forked = forked};
    if (parent) {
        parent->children++;
        parent->last_child_forked = MAX(parent->last_child_forked, forked);
    }
    return NULL;
}

void jit_log_destroy(struct jit_log *log)
{
    if (log)
        log->abandoned = true;
    while (log && log->abandoned && !log->children) {
        struct jit_log *parent = log->parent;
        jit_source_deinit(&log->source);
        code_table_deinit(&log->map.table);
        code_table_deinit(&log->dump.table);
        close_fd(&log->dump.fd);
        free(log->dump_path);
        free(log);
        if (parent && !--parent->children)
            parent->last_child_forked = 0;
        log = parent;
    }
}

struct error *jit_log_set_dump(struct jit_log *log, int *fd, const char *path, uint64_t time_offset)
{
    if (log->dump.fd >= 0)
        return NULL;
    TRY_ALLOC(log->dump_path = strdup(path));
    log->dump =
        (struct jitdump){.fd = take_fd(fd), .time_offset = time_offset, .ends_inside = true};
    return NULL;
}

static size_t count_code(const struct jit_log *log)
{
    return log->map.table.codes.len + log->dump.table.codes.len;
}

struct error *jit_log_read(struct jit_log *log, uint64_t now, bool *grew, struct warnings *warnings)
{
    size_t before = count_code(log);
    struct stat status;
    AUTO_CLOSE int fd = jit_source_open_map(&log->source, &status, warnings);
    if (fd >= 0)
        TRY(perf_map_read(&log->map, fd, &status, log->looked, now));
    if (log->dump.fd >= 0 && !log->dump.fault) {
        TRY(jitdump_read(&log->dump, log->looked, now));
        if (log->dump.fault)
            warn_of(warnings, WARNING_NAMES_MISSING, "%s %s, so generated code lacks names",
                    log->dump_path, log->dump.fault);
    }
    log->looked = now;
    *grew = count_code(log) > before;
    return NULL;
}

struct error *jit_log_prune(struct jit_log *log, uint64_t horizon)
{
    TRY(code_table_prune(&log->map.table, log->last_child_forked, horizon));
    return code_table_prune(&log->dump.table, log->last_child_forked, horizon);
}

bool jit_log_has_code(const struct jit_log *log)
{
    while (log && !count_code(log) && log->dump.fd < 0)
        log = log->parent;
    return log;
}

uint64_t jit_log_last_change(const struct jit_log *log)
{
    const struct code_table *lines = &log->map.table;
    return MAX(log->dump.newest, lines->codes.len ? vec_last(&lines->codes)->latest : 0);
}

/* `hopeful` also takes code that is only likely to have been there. */
static struct jit_answer find_own(const struct jit_log *log, uint64_t address, uint64_t time,
                                  bool hopeful)
{
    struct code_match match = code_table_find(&log->dump.table, address, time);
    struct jit_answer answer = {.dump = &log->dump};
    /* A record with a time of its own says that its code was not there before. */
    if (!match.present && (!match.coming || match.coming->earliest == match.coming->latest)) {
        match = code_table_find(&log->map.table, address, time);
        answer.dump = NULL;
    }
    answer.code = match.present || !hopeful ? match.present : match.coming;
    if (match.present ? match.replacing : match.overlapped)
        answer.doubt = match.present ? JIT_REPLACING : JIT_OVERLAPPED;
    return answer;
}

/* What an ancestor may have announced only after the fork is taken last, when it is clear that the
 * process has no name of its own for the address. */
struct jit_answer jit_log_find(const struct jit_log *log, uint64_t address, uint64_t time,
                               bool last_chance)
{
    struct jit_answer own = find_own(log, address, time, true);
    if (own.code && own.code->earliest < time)
        return own;
    for (const struct jit_log *child = log; child->parent; child = child->parent) {
        struct jit_answer answer =
            find_own(child->parent, address, child->forked, last_chance && !own.code);
        if (answer.code && answer.code->earliest <= child->forked)
            return answer;
    }
    return own;
}
