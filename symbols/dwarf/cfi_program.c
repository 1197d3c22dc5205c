#include "symbols/dwarf/cfi_program.h"

#include <dwarf.h>

enum { RELATIVE_32_BITS = DW_EH_PE_pcrel | DW_EH_PE_sdata4, MOST_REMEMBERED = 8 };

static int64_t signed_varint(struct cursor *in)
{
    const uint8_t *start = in->at;
    uint64_t value = cursor_varint(in);
    size_t bits = 7 * (size_t)(in->at - start);
    if (!in->failed && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

/* What follows an entry's length. */
static struct cursor entry_at(const struct elf_file *file, uint64_t address)
{
    uint32_t length = 0;
    const void *bytes = elf_file_bytes(file, address, sizeof(length));
    if (bytes)
        memcpy(&length, bytes, sizeof(length));
    bytes = elf_file_bytes(file, address + sizeof(length), length);
    return cursor_over(bytes, bytes ? length : 0);
}

/* Each letter after the "z" has its data in turn. */
static bool read_augmentation(const char *letters, struct cursor data, struct cfi_common *common)
{
    uint8_t address_form = DW_EH_PE_absptr;
    for (; *letters; letters++) {
        if (*letters == 'R')
            address_form = cursor_u8(&data);
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'P' && (cursor_u8(&data) & 7) == DW_EH_PE_udata4)
            cursor_u32(&data);
        else if (*letters == 'S')
            common->initial.signal_frame = true;
        else
            return false;
    }
    return !data.failed && address_form == RELATIVE_32_BITS;
}

static bool read_common(struct cursor in, struct cfi_common *common)
{
    if (cursor_u32(&in) != 0 || cursor_u8(&in) != 1 || cursor_u8(&in) != 'z')
        return false;
    const char *letters = cursor_string(&in);
    common->code_unit = cursor_varint(&in);
    common->data_unit = signed_varint(&in);
    common->return_column = cursor_u8(&in);
    uint64_t size = cursor_varint(&in);
    const void *data = cursor_bytes(&in, size);
    common->instructions = in;
    return !in.failed && cfi_is_usual_return_column(common->return_column) &&
           read_augmentation(letters, cursor_over(data, size), common);
}

static struct cfi_common *common_at(const struct elf_file *file, uint64_t address,
                                    struct cfi_commons *commons)
{
    for (size_t i = 0; address && i < ARRAY_SIZE(commons->latest); i++) {
        if (commons->latest[i].address == address)
            return &commons->latest[i];
    }
    struct cfi_common read = {.address = address};
    if (!read_common(entry_at(file, address), &read))
        return NULL;
    struct cfi_common *common = &commons->latest[commons->oldest++ % ARRAY_SIZE(commons->latest)];
    *common = read;
    return common;
}

bool cfi_program_read(const struct elf_file *file, uint64_t entry, struct cfi_commons *commons,
                      struct cfi_program *program)
{
    struct cursor in = entry_at(file, entry);
    uint32_t back_to_common = cursor_u32(&in);
    program->start = entry + 8 + (uint64_t)(int32_t)cursor_u32(&in);
    program->end = program->start + cursor_u32(&in);
    cursor_bytes(&in, cursor_varint(&in));
    program->instructions = in;
    if (in.failed || !back_to_common)
        return false;
    program->common = common_at(file, entry + 4 - back_to_common, commons);
    return program->common;
}

/* A column that an expression gives is CFI_OTHER, and such a CFA is not `simple_cfa`. */
struct machine {
    const struct cfi_common *common;
    uint64_t address;  /* that the row is wanted for */
    uint64_t location; /* from the function's start */
    struct cfi_row *row;
    size_t depth;
    struct cfi_row *remembered;
};

static void save(struct machine *machine, uint64_t column, enum cfi_how how, uint64_t units)
{
    struct cfi_saved saved = {how, (int64_t)(units * (uint64_t)machine->common->data_unit)};
    if (column == machine->common->return_column)
        machine->row->return_address = saved;
    if (column == machine->common->frame_pointer)
        machine->row->frame_pointer = saved;
}

static void restore(struct machine *machine, uint64_t column)
{
    if (column == machine->common->return_column)
        machine->row->return_address = machine->common->initial.return_address;
    if (column == machine->common->frame_pointer)
        machine->row->frame_pointer = machine->common->initial.frame_pointer;
}

static bool execute_on_column(struct machine *machine, uint8_t operation, struct cursor *in)
{
    uint64_t column = cursor_varint(in);
    switch (operation) {
    case DW_CFA_offset_extended:
        save(machine, column, CFI_AT_CFA, cursor_varint(in));
        return true;
    case DW_CFA_offset_extended_sf:
        save(machine, column, CFI_AT_CFA, (uint64_t)signed_varint(in));
        return true;
    case DW_CFA_restore_extended:
        restore(machine, column);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        save(machine, column, operation == DW_CFA_undefined ? CFI_UNDEFINED : CFI_UNCHANGED, 0);
        return true;
    case DW_CFA_register:
        cursor_varint(in);
        save(machine, column, CFI_OTHER, 0);
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        cursor_bytes(in, cursor_varint(in));
        save(machine, column, CFI_OTHER, 0);
        return true;
    default:
        return false;
    }
}

/* The one expression that most files have (reduce_plt() in cfi.c). Asked for any row, libdw may
 * read all the file's entries, which for LLVM takes longer than a ring lasts. */
static bool take_plt_expression(struct machine *machine, struct cursor *in)
{
    enum { PUSHED_FROM = 11 };
    static const uint8_t usual[] = {DW_OP_breg7,
                                    8,
                                    DW_OP_breg16,
                                    0,
                                    DW_OP_lit15,
                                    DW_OP_and,
                                    DW_OP_lit0 + PUSHED_FROM,
                                    DW_OP_ge,
                                    DW_OP_lit3,
                                    DW_OP_shl,
                                    DW_OP_plus};
    const uint64_t size = cursor_varint(in);
    const void *bytes = cursor_bytes(in, size);
    if (!bytes || size != sizeof(usual) || memcmp(bytes, usual, size) != 0)
        return false;
    machine->row->cfa_register = DW_OP_breg7 - DW_OP_breg0;
    machine->row->cfa_offset = (machine->address & 15) >= PUSHED_FROM ? 16 : 8;
    return true;
}

static bool execute(struct machine *machine, struct cursor *in)
{
    struct cfi_row *row = machine->row;
    const uint8_t operation = cursor_u8(in), operand = operation & 0x3f;
    /* Prologues are made of these three. Tests in turn are predicted better than a switch. */
    if (operation - operand == DW_CFA_advance_loc) {
        machine->location += operand * machine->common->code_unit;
        return true;
    }
    if (operation == DW_CFA_def_cfa_offset) {
        row->cfa_offset = (int64_t)cursor_varint(in);
        return row->simple_cfa;
    }
    if (operation - operand == DW_CFA_offset) {
        save(machine, operand, CFI_AT_CFA, cursor_varint(in));
        return true;
    }
    switch (operation >= DW_CFA_advance_loc ? operation - operand : operation) {
    case DW_CFA_advance_loc1:
        machine->location += cursor_u8(in) * machine->common->code_unit;
        return true;
    case DW_CFA_advance_loc2:
        machine->location += cursor_u16(in) * machine->common->code_unit;
        return true;
    case DW_CFA_advance_loc4:
        machine->location += cursor_u32(in) * machine->common->code_unit;
        return true;
    case DW_CFA_restore:
        restore(machine, operand);
        return true;
    case DW_CFA_def_cfa:
        row->cfa_register = (unsigned)cursor_varint(in);
        row->cfa_offset = (int64_t)cursor_varint(in);
        return row->simple_cfa = true;
    case DW_CFA_def_cfa_register:
        row->cfa_register = (unsigned)cursor_varint(in);
        return row->simple_cfa;
    case DW_CFA_def_cfa_expression:
        row->simple_cfa = take_plt_expression(machine, in);
        return true;
    case DW_CFA_remember_state:
        if (machine->depth == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->depth++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (!machine->depth)
            return false;
        *row = machine->remembered[--machine->depth];
        return true;
    case DW_CFA_GNU_args_size:
        cursor_varint(in);
        return true;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on arm64 it signs lr, and every signature is masked off */
        return true;
    default:
        return execute_on_column(machine, operation, in);
    }
}

/* Flattened, so that the machine stays in registers. */
static __attribute__((flatten)) bool run_until(const struct cfi_common *common, struct cursor in,
                                               uint64_t start, uint64_t address,
                                               struct cfi_row *row)
{
    struct cfi_row remembered[MOST_REMEMBERED];
    struct machine machine = {
        .common = common, .address = address, .row = row, .remembered = remembered};
    while (cursor_left(&in) && machine.location <= address - start) {
        if (!execute(&machine, &in))
            return false;
    }
    return !in.failed;
}

static bool run_common(struct cfi_common *common, unsigned frame_pointer)
{
    if (common->has_run && common->frame_pointer == frame_pointer)
        return true;
    common->frame_pointer = frame_pointer;
    common->initial = (struct cfi_row){.signal_frame = common->initial.signal_frame,
                                       .return_address.how = CFI_UNCHANGED,
                                       .frame_pointer.how = CFI_UNCHANGED};
    common->has_run = run_until(common, common->instructions, 0, UINT64_MAX, &common->initial);
    return common->has_run;
}

bool cfi_program_run(const struct cfi_program *program, uint64_t address, unsigned frame_pointer,
                     struct cfi_row *row)
{
    if (!run_common(program->common, frame_pointer))
        return false;
    *row = program->common->initial;
    if (!run_until(program->common, program->instructions, program->start, address, row))
        return false;
    row->function = program->start;
    return row->simple_cfa && row->return_address.how != CFI_OTHER &&
           row->frame_pointer.how != CFI_OTHER;
}
