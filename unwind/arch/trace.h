/* Follows instructions with symbols for values, to learn where the words that will be in the
 * registers later on are now. Unlike arch_scan(), it follows every general register, for code that
 * keeps return addresses and stack pointers in several. Only x86-64 has it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern const bool arch_can_trace;

/* Registers have their DWARF numbers. */
enum {
    TRACED_FP = 6,
    TRACED_SP = 7,
    TRACED_REGISTERS = 16,
    TRACED_ALIGNED = TRACED_REGISTERS, /* sp after it has been rounded down */
    TRACED_UNKNOWN = UINT8_MAX,
};

enum { MOST_LOADS = 2, MOST_STORES = 24 };

/* What a register held at the first instruction, plus offsets[0]; then, `loads` times, the word at
 * that address plus the next offset. */
struct term {
    uint8_t base, loads;
    int32_t offsets[MOST_LOADS + 1];
};

struct traced_store {
    struct term address, value;
};

struct trace {
    struct term registers[TRACED_REGISTERS];
    struct traced_store stores[MOST_STORES]; /* to the stack; the first matter most */
    size_t store_count;
    uint8_t last_popped; /* a register */
};

enum traced_kind {
    TRACED_OTHER,
    TRACED_CALL, /* it is taken to return, and to change nothing */
    TRACED_RETURN,
    TRACED_JUMP,
    TRACED_BRANCH,  /* a conditional jump */
    TRACED_TRAP,    /* nothing comes after it */
    TRACED_LINKS,   /* it points fp at a new frame */
    TRACED_UNLINKS, /* it drops the frame at fp */
};

struct traced_instruction {
    enum traced_kind kind;
    uint64_t next;
    uint64_t target;         /* of a direct jump or branch; else 0 */
    uint8_t target_register; /* of a jump to a register's value; else TRACED_UNKNOWN */
};

enum { LONGEST_INSTRUCTION = 15 };

void trace_init(struct trace *trace);

/* Runs the instruction that has these bytes and this address; false if they are none. A return or
 * a jump changes nothing. With a NULL trace, it only describes the instruction. */
bool arch_trace(struct trace *trace, const uint8_t *bytes, size_t size, uint64_t address,
                struct traced_instruction *instruction);

enum { USE_FLAGS = 1 << TRACED_REGISTERS };

/* A bit for each register, and one for the flags. */
struct register_use {
    uint32_t writes;
    uint32_t reads; /* what it computes those from: no address, and of a comparison the left side */
};

struct register_use arch_register_use(const uint8_t *bytes, size_t size);

struct term term_plus(struct term term, int64_t offset);
/* The word that is at the address by now. */
struct term trace_load(const struct trace *trace, struct term address);
