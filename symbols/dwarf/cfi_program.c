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
static bool read_augmentation(const char *letters, struct cursor data, struct cfi_program *program)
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
            program->signal_frame = true;
        else
            return false;
    }
    return !data.failed && address_form == RELATIVE_32_BITS;
}

static bool read_common(struct cursor in, struct cfi_program *program)
{
    if (cursor_u32(&in) != 0 || cursor_u8(&in) != 1 || cursor_u8(&in) != 'z')
        return false;
    const char *letters = cursor_string(&in);
    program->code_unit = cursor_varint(&in);
    program->data_unit = signed_varint(&in);
    program->return_column = cursor_u8(&in);
    uint64_t size = cursor_varint(&in);
    const void *data = cursor_bytes(&in, size);
    program->common = in;
    return !in.failed && cfi_is_usual_return_column(program->return_column) &&
           read_augmentation(letters, cursor_over(data, size), program);
}

bool cfi_program_read(const struct elf_file *file, uint64_t entry, struct cfi_program *program)
{
    struct cursor in = entry_at(file, entry);
    uint32_t back_to_common = cursor_u32(&in);
    *program = (struct cfi_program){.start = entry + 8 + (uint64_t)(int32_t)cursor_u32(&in)};
    program->end = program->start + cursor_u32(&in);
    cursor_bytes(&in, cursor_varint(&in));
    program->own = in;
    return !in.failed && back_to_common &&
           read_common(entry_at(file, entry + 4 - back_to_common), program);
}

/* A column that an expression gives is CFI_OTHER, and such a CFA is not `simple_cfa`. */
struct machine {
    const struct cfi_program *program;
    unsigned frame_pointer;
    uint64_t location;
    struct cfi_row row, initial;
    size_t depth;
    struct cfi_row *remembered;
};

static void save(struct machine *machine, uint64_t column, enum cfi_how how, uint64_t units)
{
    struct cfi_saved saved = {how, (int64_t)(units * (uint64_t)machine->program->data_unit)};
    if (column == machine->program->return_column)
        machine->row.return_address = saved;
    if (column == machine->frame_pointer)
        machine->row.frame_pointer = saved;
}

static void restore(struct machine *machine, uint64_t column)
{
    if (column == machine->program->return_column)
        machine->row.return_address = machine->initial.return_address;
    if (column == machine->frame_pointer)
        machine->row.frame_pointer = machine->initial.frame_pointer;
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

static bool execute(struct machine *machine, struct cursor *in)
{
    struct cfi_row *row = &machine->row;
    const uint8_t operation = cursor_u8(in), operand = operation & 0x3f;
    switch (operation >= DW_CFA_advance_loc ? operation - operand : operation) {
    case DW_CFA_advance_loc:
        machine->location += operand * machine->program->code_unit;
        return true;
    case DW_CFA_advance_loc1:
        machine->location += cursor_u8(in) * machine->program->code_unit;
        return true;
    case DW_CFA_advance_loc2:
        machine->location += cursor_u16(in) * machine->program->code_unit;
        return true;
    case DW_CFA_advance_loc4:
        machine->location += cursor_u32(in) * machine->program->code_unit;
        return true;
    case DW_CFA_offset:
        save(machine, operand, CFI_AT_CFA, cursor_varint(in));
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
    case DW_CFA_def_cfa_offset:
        row->cfa_offset = (int64_t)cursor_varint(in);
        return row->simple_cfa;
    case DW_CFA_def_cfa_expression:
        cursor_bytes(in, cursor_varint(in));
        row->simple_cfa = false;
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

static bool run_until(struct machine *machine, struct cursor in, uint64_t address)
{
    while (cursor_left(&in) && machine->location <= address) {
        if (!execute(machine, &in))
            return false;
    }
    return !in.failed;
}

bool cfi_program_run(const struct cfi_program *program, uint64_t address, unsigned frame_pointer,
                     struct cfi_row *row)
{
    struct cfi_row remembered[MOST_REMEMBERED];
    struct machine machine;
    machine.program = program;
    machine.frame_pointer = frame_pointer;
    machine.location = machine.depth = 0;
    machine.remembered = remembered;
    machine.initial = machine.row = (struct cfi_row){.signal_frame = program->signal_frame,
                                                     .return_address.how = CFI_UNCHANGED,
                                                     .frame_pointer.how = CFI_UNCHANGED,
                                                     .function = program->start};
    if (!run_until(&machine, program->common, UINT64_MAX))
        return false;
    machine.initial = machine.row;
    machine.location = program->start;
    if (!run_until(&machine, program->own, address))
        return false;
    *row = machine.row;
    return row->simple_cfa && row->return_address.how != CFI_OTHER &&
           row->frame_pointer.how != CFI_OTHER;
}
