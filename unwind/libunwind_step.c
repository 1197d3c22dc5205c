/* libunwind's remote interface, served from a sample and the mapped ELF files. */
#include "unwind/libunwind_step.h"

#include "symbols/dwarf/cfi.h"

#include <libunwind.h>

/* Exported for this very use, but declared in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *context);

enum { RED_ZONE = 128 };

struct libunwind_walker {
    unw_addr_space_t space;
    const address_space *mappings;
    struct stack_memory *memory;
    const struct registers *registers;
    const struct mapping *tables; /* whose unwind tables are being read */
    bool guessed;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *context)
{
    struct libunwind_walker *walker = context;
    const struct mapping *mapping = address_space_find(walker->mappings, ip);
    struct cfi_table table;
    /* On x86-64, any error but UNW_ENOINFO keeps libunwind from guessing. */
    if (!mapping || !mapping->module->file || !cfi_find_table(mapping->module->file, &table))
        return -UNW_EINVAL;
    walker->tables = mapping;
    unw_dyn_info_t remote = {
        .start_ip = mapping->start,
        .end_ip = mapping->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = table.base + mapping->bias,
                  .table_data = table.entries + mapping->bias,
                  .table_len = table.count * 8 / sizeof(unw_word_t)},
    };
    int result = search_unwind_table(space, ip, &remote, info, need_unwind_info, context);
    return result == -UNW_ENOINFO ? -UNW_EINVAL : result;
}

static bool read_file(const struct mapping *mapping, uint64_t address, unw_word_t *value)
{
    const struct elf_file *file = mapping ? mapping->module->file : NULL;
    const void *bytes = file ? elf_file_bytes(file, address - mapping->bias, sizeof(*value)) : NULL;
    if (bytes)
        memcpy(value, bytes, sizeof(*value));
    return bytes != NULL;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *context)
{
    struct libunwind_walker *walker = context;
    if (write)
        return -UNW_EINVAL;
    struct stack_memory *memory = walker->memory;
    if (stack_bytes_word(&memory->copy, address, value) ||
        read_file(walker->tables, address, value) ||
        read_file(address_space_find(walker->mappings, address), address, value))
        return 0;
    /* In an epilogue a table may still place a register below sp. It has been restored by then. */
    *value = 0;
    if (memory->copy.start - address <= RED_ZONE)
        return 0;
    return stack_read_live(memory, address, value) ? 0 : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *context)
{
    const struct libunwind_walker *walker = context;
    if (write || number < 0 || number >= MAX_REGISTERS)
        return -UNW_EBADREG;
    *value = walker->registers->at[number];
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
    *address = 0;
    return -UNW_ENOINFO;
}

static int no_float_register(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value,
                             int write, void *context)
{
    *value = 0;
    return -UNW_EBADREG;
}

/* On arm64, libunwind 1.8 guesses when a table fails it, and starts by calling this unchecked. */
static int no_name(unw_addr_space_t space, unw_word_t ip, char *name, size_t size,
                   unw_word_t *offset, void *context)
{
    struct libunwind_walker *walker = context;
    walker->guessed = true;
    return -UNW_ENOINFO;
}

struct error *libunwind_walker_create(struct libunwind_walker **libunwind)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_mem,
        .access_reg = access_reg,
        .access_fpreg = no_float_register,
        .get_proc_name = no_name,
    };
    AUTO_FREE struct libunwind_walker *walker = calloc(1, sizeof(*walker));
    TRY_ALLOC(walker);
    TRY_ALLOC(walker->space = unw_create_addr_space(&accessors, 0));
    /* Its cache goes by run-time address, which means something else in each process. */
    unw_set_caching_policy(walker->space, UNW_CACHE_NONE);
    *libunwind = TAKE(walker);
    return NULL;
}

void libunwind_walker_destroy(struct libunwind_walker *libunwind)
{
    if (libunwind)
        unw_destroy_addr_space(libunwind->space);
    free(libunwind);
}

static bool was_restored(unw_cursor_t *cursor, int number, uint64_t sp)
{
    unw_save_loc_t place;
    return unw_get_save_loc(cursor, number, &place) == 0 && place.type == UNW_SLT_MEMORY &&
           sp - place.u.addr - 1 < RED_ZONE;
}

bool libunwind_step(struct libunwind_walker *libunwind, const address_space *space,
                    struct stack_memory *memory, struct registers *registers)
{
    const struct registers callee = *registers;
    *libunwind = (struct libunwind_walker){libunwind->space, space, memory, &callee};
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, libunwind->space, libunwind) != 0 || unw_step(&cursor) <= 0 ||
        libunwind->guessed)
        return false;
    for (unsigned number = 0; number < host_arch.register_count; number++) {
        unw_word_t value;
        if (!was_restored(&cursor, (int)number, callee.at[host_arch.sp]) &&
            unw_get_reg(&cursor, (int)number, &value) == 0)
            registers->at[number] = value;
    }
    unw_word_t ip, sp;
    if (unw_get_reg(&cursor, UNW_REG_IP, &ip) != 0 || unw_get_reg(&cursor, UNW_REG_SP, &sp) != 0)
        return false;
    registers->at[host_arch.ip] = ip & host_arch.address_mask;
    registers->at[host_arch.sp] = sp;
    return true;
}
