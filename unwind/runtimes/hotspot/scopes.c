#include "unwind/runtimes/hotspot/scopes.h"

enum { LARGEST_PART = 16 * MIB };

struct span {
    uint64_t start, end;
};

struct parts {
    struct span pcs, packed, methods;
};

static struct parts parts_in_blob(const struct vm *vm, uint64_t address, struct cursor header)
{
    uint64_t packed = vm_get(vm, header, NMETHOD_SCOPES_BEGIN);
    uint64_t pcs = address + vm_get(vm, header, NMETHOD_PCS_OFFSET);
    return (struct parts){
        .methods = {.start = address + vm_get(vm, header, NMETHOD_METADATA_OFFSET), .end = packed},
        .packed = {.start = packed, .end = pcs},
        .pcs = {.start = pcs, .end = address + vm_get(vm, header, NMETHOD_DEPENDENCIES_OFFSET)},
    };
}

static struct parts separate_parts(const struct vm *vm, struct cursor header)
{
    uint64_t changing = vm_get(vm, header, BLOB_MUTABLE_DATA);
    uint64_t fixed = vm_get(vm, header, NMETHOD_IMMUTABLE_DATA);
    uint64_t packed = fixed + vm_get(vm, header, NMETHOD_SCOPES_OFFSET);
    return (struct parts){
        .methods = {.start = changing + vm_get(vm, header, BLOB_RELOCATION_SIZE),
                    .end = changing + vm_get(vm, header, BLOB_MUTABLE_SIZE)},
        .pcs = {.start = fixed + vm_get(vm, header, NMETHOD_PCS_OFFSET), .end = packed},
        .packed = {.start = packed, .end = fixed + vm_get(vm, header, NMETHOD_IMMUTABLE_SIZE)},
    };
}

static bool read_span(const struct vm *vm, struct span span, struct buffer *out)
{
    uint64_t size = span.end - span.start;
    uint8_t *room = size && size <= LARGEST_PART ? buffer_room(out, size) : NULL;
    if (room && memory_read(&vm->memory, span.start, room, size))
        out->len = size;
    return out->len == size;
}

struct error *scopes_read(struct scopes *scopes, const struct vm *vm, uint64_t address,
                          struct cursor header, bool *whole)
{
    struct parts parts =
        vm_has_separate_data(vm) ? separate_parts(vm, header) : parts_in_blob(vm, address, header);
    AUTO_BUFFER struct buffer pcs = {0};
    *whole = read_span(vm, parts.pcs, &pcs) &&
             (!pcs.len || (read_span(vm, parts.packed, &scopes->packed) &&
                           read_span(vm, parts.methods, &scopes->methods)));
    TRY(buffer_check(&pcs));
    TRY(buffer_check(&scopes->packed));
    TRY(buffer_check(&scopes->methods));
    for (size_t at = 0, size = vm->sizes[TYPE_PC]; *whole && at + size <= pcs.len; at += size) {
        struct cursor copy = cursor_over(pcs.at + at, size);
        struct described_pc pc = {.offset = (uint32_t)vm_get(vm, copy, PC_OFFSET),
                                  .scope = (uint32_t)vm_get(vm, copy, PC_SCOPE)};
        if (pc.scope) /* the sentinels at both ends have none */
            TRY(vec_push(&scopes->pcs, pc));
    }
    return NULL;
}

void scopes_deinit(struct scopes *scopes)
{
    vec_free(&scopes->pcs);
    buffer_deinit(&scopes->packed);
    buffer_deinit(&scopes->methods);
}

size_t scopes_bytes(const struct scopes *scopes)
{
    return scopes->pcs.cap * sizeof(*scopes->pcs.at) + scopes->packed.cap + scopes->methods.cap;
}

uint32_t scopes_at(const struct scopes *scopes, uint64_t offset)
{
    size_t after = vec_upper_bound(&scopes->pcs, offset, offset);
    return after && scopes->pcs.at[after - 1].offset == offset ? scopes->pcs.at[after - 1].scope
                                                               : 0;
}

uint32_t scopes_after(const struct scopes *scopes, uint64_t offset)
{
    size_t after = vec_upper_bound(&scopes->pcs, offset, offset);
    return after < scopes->pcs.len ? scopes->pcs.at[after].scope : 0;
}

struct scope scopes_get(const struct scopes *scopes, const struct vm *vm, uint32_t scope)
{
    struct cursor in = cursor_over(scopes->packed.at, scopes->packed.len);
    cursor_bytes(&in, scope);
    struct scope found = {.outer = vm_unpack(vm, &in)};
    uint32_t number = vm_unpack(vm, &in);
    /* Bytecodes are stored one higher: 0 stands for the method's entry. */
    uint32_t bytecode = vm_unpack(vm, &in);
    found.bytecode = bytecode - (bytecode > 0);
    for (int list = 0; list < 3; list++) /* locals, expressions, monitors */
        found.has_values |= vm_unpack(vm, &in) != 0;
    /* An outer scope is written first, so a chain of them cannot go round. */
    if (!in.failed && found.outer < scope && number && number <= scopes->methods.len / 8)
        found.method = word_at(scopes->methods.at, number - 1);
    return found;
}
