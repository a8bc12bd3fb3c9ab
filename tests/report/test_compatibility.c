// Builds the loader against layouts that later releases might have, and the command against the
// headers of the oldest system that it supports.
#include "report/parse/lengths.h"
#include "report/parse/profile.h"
#include "tests/report/builder.h"
#include "tests/support/support.h"

#include <string.h>

#define COMPILE "gcc -std=gnu11 -D_GNU_SOURCE -I. -I$SOURCE "
#define READER                                                     \
    "$SOURCE/tests/report/later_reader.c $SOURCE/report/base/*.c " \
    "$SOURCE/report/parse/{details,lengths,packing,profile}.c -lz -lm -pthread"

// Copies the layouts to where the compiler looks first, without their own assertions.
static void edit_layouts(const char *script) {
    shell_ok("mkdir -p sampler/format report/parse; for file in sampler/format/layout.h "
             "report/parse/snapshot_layout.h; "
             "do sed -E -e '/^_Static_assert.*;$/d' -e '%s' $SOURCE/$file >$file; done",
             script);
}

START_TEST(old_profiles_open_after_every_record_has_grown) {
    shell_ok(COMPILE READER " -o now");
    edit_layouts(
        "/^struct (hs_(header|frame|thread|site|sample_record|size_class|history|timeline|epoch|"
        "mapping|mapped_site|breakdown)|stored_(snapshot|quality)) \\{/,/^\\};/s/^\\};/uint64_t "
        "later[3]; };/");
    shell_ok(COMPILE "-DHAS_LATER_FIELDS " READER " -o later");
    shell_ok("set -e; for file in $SOURCE/tests/fixtures/*.heap; do ./now <$file >want; "
             "./later <$file >got; grep -q ^site got; cmp want got; done");
}
END_TEST

static const char *const breaking_edits[] = {
    "s/^    char path\\[\\];/uint64_t later; &/",
    "s/^    uint64_t born_ns;/uint64_t later; &/",
    "s/^    uint64_t run_id;/uint64_t later; &/",
    "s/^    double count_variance;/& double later;/",
    "s/^    uint64_t resident_bytes; .. zero/uint64_t later; &/",
    "s/^    uint64_t missed_mappings;/& char later[400];/",
};

START_TEST(a_change_that_would_misread_old_profiles_does_not_compile) {
    edit_layouts(breaking_edits[_i]);
    assert_contains(shell(COMPILE "-fsyntax-only $SOURCE/report/parse/lengths.c").err,
                    "old profiles need this layout");
}
END_TEST

START_TEST(every_kind_has_a_length_below_which_it_is_refused) {
    for (unsigned kind = HS_KIND_TEXT; kind <= HS_KIND_PYTHON_FUNCTION; kind++) {
        const struct record_length *length = record_length_of(kind);
        ck_assert_ptr_nonnull(length);
        struct hs_header *header = new_profile("app", "");
        add_record(header, (uint16_t)kind, length->least_bytes - HS_WORD_BYTES);
        header->used_bytes += length->least_bytes == HS_WORD_BYTES ? HS_WORD_BYTES : 0;
        struct profile profile;
        ck_assert_ptr_nonnull(profile_parse(header, header->used_bytes, &profile));
    }
}
END_TEST

// Debian 10 has the headers of Linux 4.19, whose last system call is rseq. These headers are far
// older.
START_TEST(the_command_needs_no_recent_kernel_header) {
    ck_assert_str_eq(shell_ok("cd $SOURCE; grep -rhoE '<(linux|asm)/.*>' report | sort -u"),
                     "<linux/audit.h>\n<linux/capability.h>\n<linux/futex.h>\n<linux/magic.h>\n");
    shell_ok("(echo '#include <sys/syscall.h>'; grep -rhoE '\\<SYS_[a-z0-9_]+' $SOURCE/report | "
             "sed 's/.*/#if \\0 > SYS_rseq\\n#error \\0\\n#endif/') | cc -E - >/dev/null");
}
END_TEST

// Before glibc 2.34, these lie in libraries of their own.
START_TEST(the_command_names_the_libraries_of_an_old_glibc) {
    char *line =
        shell_ok("MAKEFLAGS= make -nC $SOURCE BUILD=$PWD $PWD/heapsieve | grep -e -liberty");
    assert_contains(line, " -ldl ");
    assert_contains(line, " -pthread ");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_command_names_the_libraries_of_an_old_glibc);
    tcase_add_test(tests, old_profiles_open_after_every_record_has_grown);
    tcase_add_loop_test(tests, a_change_that_would_misread_old_profiles_does_not_compile, 0,
                        sizeof breaking_edits / sizeof *breaking_edits);
    tcase_add_test(tests, every_kind_has_a_length_below_which_it_is_refused);
    tcase_add_test(tests, the_command_needs_no_recent_kernel_header);
}
