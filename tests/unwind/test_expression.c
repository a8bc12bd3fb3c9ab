// Each DWARF operation, against the results that DWARF 5 gives in section 2.5.
#include "tests/support/support.h"
#include "unwind/dwarf/expression.h"

#define ROW(name, code, ...) \
    { name, code, sizeof(code) - 1, __VA_ARGS__ }
#define FAILS 0, true

// Register 3 holds 100, and register 5 the address of the bytes 1 to 16. 0x30 + N pushes N.
static const struct {
    const char *name, *code;
    size_t bytes;
    intptr_t result;
    bool fails;
} rows[] = {
    ROW("bregx", "\x92\x03\x7e", 98, false),
    ROW("bregx of an unknown register", "\x92\x04\x00", FAILS),
    ROW("bregx of no register", "\x92\x7f\x00", FAILS),
    ROW("reg and regx", "\x53\x90\x03\x22", 200, false),
    ROW("deref", "\x75\x01\x06", 0x0908070605040302, false),
    ROW("deref_size at the end", "\x75\x0e\x94\x02", 0x100f, false),
    ROW("deref_size too wide", "\x75\x00\x94\x09", FAILS),
    ROW("dup", "\x33\x12\x1e", 9, false),
    ROW("over", "\x31\x32\x14", 1, false),
    ROW("pick", "\x31\x32\x33\x15\x02", 1, false),
    ROW("pick too deep", "\x15\x01", FAILS),
    ROW("swap", "\x31\x35\x16\x1c", 4, false),
    ROW("rot", "\x31\x32\x37\x17\x1c\x1c", 8, false),
    ROW("rot of too few", "\x31\x17", FAILS),
    ROW("neg and abs", "\x35\x1f\x19", 5, false),
    ROW("not", "\x30\x20", -1, false),
    ROW("xor", "\x36\x33\x27", 5, false),
    ROW("div", "\x37\x1f\x32\x1b", -3, false),
    ROW("div that overflows", "\x31\x08\x3f\x24\x31\x1f\x1b", INTPTR_MIN, false),
    ROW("div by zero", "\x37\x30\x1b", FAILS),
    ROW("mod", "\x37\x34\x1d", 3, false),
    ROW("shra", "\x38\x1f\x32\x26", -2, false),
    ROW("eq", "\x32\x32\x29", 1, false),
    ROW("ne", "\x32\x32\x2e", 0, false),
    ROW("gt", "\x32\x31\x1f\x2b", 1, false),
    ROW("le", "\x32\x32\x2c", 1, false),
    ROW("lt", "\x32\x32\x2d", 0, false),
    ROW("skip and nop", "\x31\x2f\x01\x00\x32\x96", 1, false),
    ROW("bra, counting down", "\x35\x31\x1c\x12\x28\xfa\xff", 0, false),
    ROW("a loop", "\x2f\xfd\xff", FAILS),
    ROW("a jump back out", "\x2f\xfc\xff", FAILS),
    ROW("a jump on out", "\x2f\x01\x00", FAILS),
};

START_TEST(an_operation_gives_its_value_or_fails) {
    const uint64_t memory[] = {0x0807060504030201, 0x100f0e0d0c0b0a09};
    struct hs_own_stack own = {.known = {(uintptr_t)memory, sizeof memory}};
    struct hs_window window = {.range = own.known, .own = &own};
    struct hs_registers registers = {.known = 1 << 3 | 1 << 5,
                                     .value = {[3] = 100, [5] = (uintptr_t)memory}};
    const uint8_t *code = (const uint8_t *)rows[_i].code;
    uintptr_t result;
    ck_assert_int_eq(hs_evaluate((struct hs_bytes){code, code + rows[_i].bytes, false},
                                 &(struct hs_context){&registers, &window}, 0, &result),
                     !rows[_i].fails);
    if (!rows[_i].fails) ck_assert_int_eq((intptr_t)result, rows[_i].result);
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, an_operation_gives_its_value_or_fails, sizeof rows / sizeof *rows,
             rows[_i].name);
}
