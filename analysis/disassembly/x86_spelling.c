#include "analysis/disassembly/x86_spelling.h"

#include "base/util.h"

struct spelling {
    const ZydisDecodedInstruction *instruction;
    const ZydisDecodedOperand *operands;
    size_t count; /* of those that are shown */
    bool att;
    char name[32];
};

void x86_formatter_init(ZydisFormatter *formatter, bool intel_syntax)
{
    ZydisFormatterInit(formatter,
                       intel_syntax ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS,
                              ZYDIS_SIGNEDNESS_UNSIGNED);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, intel_syntax);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
}

static void rename_to(struct spelling *spelling, size_t kept, const char *end)
{
    snprintf(spelling->name + kept, sizeof(spelling->name) - kept, "%s", end);
}

static void append(struct spelling *spelling, const char *end)
{
    rename_to(spelling, strlen(spelling->name), end);
}

/* `pairs` has each word and its replacement in turn. */
static void replace_from(struct spelling *spelling, size_t kept, const char *const *pairs)
{
    for (; *pairs && strcmp(spelling->name + kept, *pairs) != 0; pairs += 2)
        continue;
    if (*pairs)
        rename_to(spelling, kept, pairs[1]);
}

static void rename_condition(struct spelling *spelling)
{
    static const char *const conditions[] = {"z", "e",  "nz", "ne",  "nb", "ae", "nbe",
                                             "a", "nl", "ge", "nle", "g",  NULL};
    static const char *const stems[] = {"j", "set", "cmov"};
    for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
        if (starts_with(spelling->name, stems[i]))
            replace_from(spelling, strlen(stems[i]), conditions);
    }
}

/* A comparison's last operand becomes part of its name: cmpsd $1 is cmpltsd. */
static void name_predicate(struct spelling *spelling)
{
    static const char *const of_floats[] = {
        "eq",    "lt",     "le",     "unord",    "neq",    "nlt",    "nle",    "ord",
        "eq_uq", "nge",    "ngt",    "false",    "neq_oq", "ge",     "gt",     "true",
        "eq_os", "lt_oq",  "le_oq",  "unord_s",  "neq_us", "nlt_uq", "nle_uq", "ord_s",
        "eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us"};
    const char *stem = strstr(spelling->name, "cmp");
    if (!stem || spelling->count < 3 ||
        spelling->operands[spelling->count - 1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
        strstr(spelling->name, "str"))
        return;
    uint64_t predicate = spelling->operands[spelling->count - 1].imm.value.u;
    bool of_integers = starts_with(spelling->name, "vp");
    if (predicate >= (of_integers || *spelling->name != 'v' ? 8 : ARRAY_SIZE(of_floats)) ||
        (of_integers && predicate % 4 == 3))
        return;
    char type[8];
    snprintf(type, sizeof(type), "%s", stem + strlen("cmp"));
    rename_to(spelling, (size_t)(stem - spelling->name) + strlen("cmp"), of_floats[predicate]);
    append(spelling, type);
    spelling->count--;
}

static const char *suffix_of(unsigned bits)
{
    return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *float_suffix_of(const char *name, unsigned bits)
{
    if (strstr(name, "cw") || strstr(name, "sw") || starts_with(name, "fb"))
        return "";
    if (starts_with(name, "fi"))
        return bits == 16 ? "s" : bits == 32 ? "l" : "ll";
    return bits == 32 ? "s" : bits == 64 ? "l" : bits == 80 ? "t" : "";
}

/* A suffix gives the size of a memory operand where no register does. */
static void add_suffix(struct spelling *spelling)
{
    const ZydisDecodedOperand *memory = NULL;
    ZydisInstructionCategory category = spelling->instruction->meta.category;
    bool shifts = category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE;
    bool sized = false;
    for (size_t i = 0; i < spelling->count; i++) {
        const ZydisDecodedOperand *operand = &spelling->operands[i];
        memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? operand : memory;
        sized |= operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                 !(shifts && operand->reg.value == ZYDIS_REGISTER_CL);
    }
    if (!memory)
        return;
    if (category == ZYDIS_CATEGORY_X87_ALU)
        append(spelling, float_suffix_of(spelling->name, memory->size));
    else if (strstr(spelling->name, "si2s") || starts_with(spelling->name, "crc32") ||
             (!sized &&
              (shifts || category == ZYDIS_CATEGORY_BINARY || category == ZYDIS_CATEGORY_LOGICAL ||
               category == ZYDIS_CATEGORY_DATAXFER || category == ZYDIS_CATEGORY_BITBYTE ||
               category == ZYDIS_CATEGORY_WIDENOP)))
        append(spelling, suffix_of(memory->size));
}

static void rename_for_att(struct spelling *spelling)
{
    static const char *const names[] = {"cbw",  "cbtw", "cwde", "cwtl", "cdqe", "cltq", "cwd",
                                        "cwtd", "cdq",  "cltd", "cqo",  "cqto", NULL};
    /* AT&T's assembler had these the other way round where the result is not on top of the stack.
     */
    static const char *const reversed[] = {"fsub",   "fsubr",  "fsubr",  "fsub",  "fsubp", "fsubrp",
                                           "fsubrp", "fsubp",  "fdiv",   "fdivr", "fdivr", "fdiv",
                                           "fdivp",  "fdivrp", "fdivrp", "fdivp", NULL};
    const ZydisDecodedInstruction *instruction = spelling->instruction;
    replace_from(spelling, 0, names);
    if (spelling->count == 2 && (instruction->opcode == 0xdc || instruction->opcode == 0xde) &&
        spelling->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
        replace_from(spelling, 0, reversed);
    if (instruction->meta.category == ZYDIS_CATEGORY_STRINGOP && ends_with(spelling->name, "d"))
        rename_to(spelling, strlen(spelling->name) - 1, "l");
    if (!starts_with(spelling->name, "movzx") && !starts_with(spelling->name, "movsx")) {
        add_suffix(spelling);
        return;
    }
    rename_to(spelling, strlen("movz"), suffix_of(spelling->operands[1].size));
    append(spelling, suffix_of(spelling->operands[0].size));
}

static const char *prefix_of(const ZydisDecodedInstruction *instruction)
{
    ZydisInstructionAttributes has = instruction->attributes;
    return has & ZYDIS_ATTRIB_HAS_LOCK      ? "lock "
           : has & ZYDIS_ATTRIB_HAS_REP     ? "rep "
           : has & ZYDIS_ATTRIB_HAS_REPE    ? "repz "
           : has & ZYDIS_ATTRIB_HAS_REPNE   ? "repnz "
           : has & ZYDIS_ATTRIB_HAS_NOTRACK ? "notrack "
           : has & ZYDIS_ATTRIB_HAS_BND     ? "bnd "
                                            : "";
}

static void copy_operands(const char *from, bool zero_offset, char *text, size_t size)
{
    enum { LONGEST_PIECE = 8 };
    const char *last = text + size - LONGEST_PIECE;
    for (const char *at = from; *at && text < last; at++) {
        if (starts_with(at, "%st")) {
            text += at[3] == '0' ? sprintf(text, "%%st") : sprintf(text, "%%st(%c)", at[3]);
            at += 3;
        } else if (*at == '(' && zero_offset && (at == from || strchr(" :*", at[-1]))) {
            text = stpcpy(text, "0x0(");
        } else if (*at != ' ' || (at[-1] != ',' && at[1] != '{')) {
            *text++ = *at;
        }
    }
    *text = 0;
}

/* Zydis shows a mask only when it formats a whole instruction, so the operands are taken from that.
 */
void x86_spell(const ZydisFormatter *formatter, const ZydisDecodedInstruction *instruction,
               const ZydisDecodedOperand *operands, uint64_t address, char *text, size_t size)
{
    struct spelling spelling = {.instruction = instruction,
                                .operands = operands,
                                .count = instruction->operand_count_visible,
                                .att = formatter->style == ZYDIS_FORMATTER_STYLE_ATT};
    const char *given = ZydisMnemonicGetString(instruction->mnemonic);
    rename_to(&spelling, 0, given);
    if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP)
        spelling.count = MIN(spelling.count, 1);
    if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV &&
        (instruction->raw.imm[0].size == 64 || instruction->raw.disp.size == 64))
        append(&spelling, "abs");
    rename_condition(&spelling);
    name_predicate(&spelling);
    if (spelling.att)
        rename_for_att(&spelling);

    char whole[256] = "";
    ZydisDecodedInstruction shown = *instruction;
    shown.operand_count_visible = (ZyanU8)spelling.count;
    ZydisFormatterFormatInstruction(formatter, &shown, operands, shown.operand_count_visible, whole,
                                    sizeof(whole), address, NULL);
    const char *rest = strstr(whole, given) ? strstr(whole, given) : "";
    rest += strcspn(rest, " ");
    ZydisInstructionCategory category = instruction->meta.category;
    bool indirect =
        spelling.att && (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_UNCOND_BR) &&
        spelling.count && operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE && !strchr(rest, '*');
    size_t length = (size_t)snprintf(text, size, "%s%s%s%s", prefix_of(instruction), spelling.name,
                                     *rest ? " " : "", indirect ? "*" : "");
    bool zero_offset = instruction->raw.disp.size && !instruction->raw.disp.value;
    copy_operands(rest + (*rest != 0), zero_offset, text + length, size - length);
}
