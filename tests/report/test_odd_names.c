// Whatever bytes a symbol, a path, a thread's or an epoch's name or an argument holds, they stay
// text.
#include "report/base/memory.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

// Each fits a thread's name. As it is, as text shows it, and as JSON reads back.
static const char *const names[][3] = {
    {"Q\033[2J\n\rZ", "Q\\x1b[2J\\x0a\\x0dZ", "Q\033[2J\n\rZ"},
    {"Q\233\302\233Z", "Q\\x9b\\xc2\\x9bZ", "Q\357\277\275\302\233Z"},
    {"Q\342\200\217Z", "Q\\xe2\\x80\\x8fZ", "Q\342\200\217Z"},
    // NOLINTNEXTLINE(misc-misleading-bidirectional)
    {"Q\342\200\256Z", "Q\\xe2\\x80\\xaeZ", "Q\342\200\256Z"},
    {"Q\377\303Z", "Q\\xff\\xc3Z", "Q\357\277\275\357\277\275Z"},
    {"Q</script>\";%nZ", "\";%nZ", "Q</script>\";%nZ"},
};

// The name is in the program's path, its source's path and text, a symbol and the profile's path.
static const char build_and_run[] =
    "set -e; mkdir -p \"d$ODD\" \"s$ODD\" \"p$ODD\"\n"
    "text=$(<$SOURCE/tests/hosts/odd_names.c); printf '%s\\n' \"${text/ODD/${ODD//[$'\\n\\r']/}}\" "
    ">a.c\n"
    "gcc -g -I$SOURCE -fdebug-prefix-map=\"$PWD=$PWD/s$ODD\" a.c -o \"d$ODD/a\"; mv a.c \"s$ODD\"\n"
    "objcopy --redefine-sym \"renamed=f$ODD\" \"d$ODD/a\" \"d$ODD/a$(basename \"$ODD\")\"\n"
    "coproc $HEAPSIEVE run --interval exact -o \"p${ODD//%/%%}/\" \"d$ODD/a$(basename \"$ODD\")\" "
    "\"$ODD\" "
    "2>run.txt\n"
    "run=$COPROC_PID input=${COPROC[1]}; read -ru ${COPROC[0]} pid\n"
    "$HEAPSIEVE top $pid >top.txt\n"
    "exec {input}>&-; wait $run; ln -s \"p$ODD\" p";

// Each shows the name.
static const char *const text_commands[] = {
    "cat run.txt",
    "eval \"$(sed -n 's/^Next: //p' run.txt)\"",
    "cat top.txt",
    "$HEAPSIEVE report p",
    "$HEAPSIEVE report p --epoch \"$ODD\" | grep Note",
    "$HEAPSIEVE report p --by function | grep ' fQ'",
    "$HEAPSIEVE report p --by line | grep ' fQ'",
    "$HEAPSIEVE report p --by module | tail -n +5",
    "$HEAPSIEVE report p --by thread | tail -n +5",
    "$HEAPSIEVE report p --by stack | grep '> '",
    "$HEAPSIEVE report p --tree | tail -n +5",
    "$HEAPSIEVE report p --list fQ | tail -n +5",
    "$HEAPSIEVE leaks p --objects | tail -n +2",
    "$HEAPSIEVE stats p | tail -n +2",
    "! $HEAPSIEVE report p --epoch none 2>&1",
    "! $HEAPSIEVE report \"$ODD\" 2>&1",
    "! $HEAPSIEVE report p \"--$ODD\" 2>&1",
    "! $HEAPSIEVE run \"./$ODD\" 2>&1",
    "! $HEAPSIEVE \"$ODD\" 2>&1",
};

// A command, and where its JSON has the name.
static const char *const json_commands[][2] = {{"report", "process.command.1"},
                                               {"leaks --objects", "objects.0.thread"},
                                               {"stats", "processes.0.epochs.0.name"}};

// Apart from newlines, only printable ASCII and the signs and bars that the reports draw.
static void assert_only_text(const char *text) {
    static const char *const signs[] = {"±", "µ", "·", "×", "–", "\357\277\275"};
    for (const char *c = text; *c;) {
        size_t bytes = *c == '\n' || (*c >= ' ' && *c <= '~');
        if (c[0] == '\342' && c[1] && strchr("\224\225\226", c[1]) && c[2]) bytes = 3;
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (strncmp(c, signs[i], strlen(signs[i])) == 0) bytes = strlen(signs[i]);
        ck_assert_msg(bytes, "byte %#x at %td in:\n%.2000s", (unsigned char)*c, c - text, text);
        c += bytes;
    }
}

START_TEST(names_stay_text_in_every_command_and_format) {
    setenv("ODD", names[_i][0], true);
    setenv("COLUMNS", "300", true);
    shell_ok("%s", build_and_run);
    for (size_t i = 0; i < COUNT_OF(text_commands); i++) {
        char *text = shell_ok("%s", text_commands[i]);
        assert_only_text(text);
        ck_assert_msg(strstr(text, names[_i][1]), "%s lacks the name:\n%.2000s", text_commands[i],
                      text);
    }
    for (size_t i = 0; i < COUNT_OF(json_commands); i++) {
        char *text = shell_ok("$HEAPSIEVE %s p --format json", json_commands[i][0]);
        assert_only_text(text);
        ck_assert_str_eq(string_at(parse_json(text), json_commands[i][1]), names[_i][2]);
    }
    ck_assert_str_eq(string_at(report_of("p"), "sites.0.frames.0.function") + 1, names[_i][2]);
    char *folded = shell_ok("$HEAPSIEVE report p --format folded --focus fQ | sed 's/.*;main;//'");
    assert_only_text(folded);
    ck_assert_int_eq(count_lines(folded), 1);
    assert_lacks(folded, ";");
    shell_ok("$HEAPSIEVE report p --format pprof | gunzip >raw && grep -qa fQ raw");
    shell_ok("! LC_ALL=C grep -qaP 'Q[\\x00-\\x1f\\x80-\\xff]{1,3}[\\[Z]' raw");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, names_stay_text_in_every_command_and_format, 0, COUNT_OF(names));
}
