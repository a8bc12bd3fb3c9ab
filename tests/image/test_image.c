// Roots, types and stacks, in a running process and in its cores.
#include "report/base/text.h"
#include "report/heap/bounds.h"
#include "report/image/core.h"
#include "report/image/stack.h"
#include "report/scan/roots.h"
#include "report/scan/types.h"
#include "report/trace/freeze.h"
#include "tests/support/support.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// The one root that points to each of the host's blocks, or "" if none may.
static const char *const holders[] = {"shop::shelf",
                                      "own_local",
                                      "plugin_local",
                                      "plugin_global",
                                      "anonymous at",
                                      "/dev/zero",
                                      "/",
                                      "pthread keys",
                                      "arguments and environment",
                                      "",
                                      "in_handler",
                                      "interrupted",
                                      "in_heap_fiber",
                                      "frames that could not",
                                      "in_worker",
                                      "",
                                      "frames that could not",
                                      "outside_libc",
                                      "outside_libc",
                                      "descriptor awaiting",
                                      "",
                                      ""};

static struct image image;
static loaded_modules modules;
static struct heap heap;
static struct roots roots;
static struct search search;

static pid_t start(const char *preparation, const char *option) {
    shell_ok("cp $HOSTS/image_places 'a host'; %s", preparation);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    pid_t pid = fork();
    if (!pid) {
        dup2(ends[1], STDOUT_FILENO);
        execlp("bash", "bash", "-c",
               formatted("ulimit -c hard -s 512; MALLOC_ARENA_MAX=1 LD_BIND_NOW=1 exec './a host' "
                         "$PLUGINS/image_storage.so %s",
                         option),
               NULL);
    }
    close(ends[1]);
    char line;
    ck_assert_int_eq(read(ends[0], &line, 1), 1);
    return pid;
}

static void freeze(pid_t pid) {
    ck_assert(freeze_process(&(struct freeze_request){.pid = (uint32_t)pid}, &image));
    search_process(&search, (uint32_t)pid);
}

// By the kernel if it writes cores here, and otherwise by gdb. Returns whether the kernel did.
static bool dump(pid_t pid, bool wants_kernel) {
    int status = 0;
    bool by_kernel =
        wants_kernel &&
        !shell("grep -qx core /proc/sys/kernel/core_pattern && [ $(ulimit -Hc) = unlimited ]")
             .status;
    if (!by_kernel)
        shell_ok("DEBUGINFOD_URLS= gdb -batch -nx --readnever -p %d -ex 'gcore core'", pid);
    kill(pid, by_kernel ? SIGABRT : SIGKILL);
    waitpid(pid, &status, 0);
    shell_ok("[ -e core ] || mv core.%d core", pid);
    return by_kernel;
}

static void open_core(void) {
    char *error = core_open("core", search.directories, &image);
    ck_assert_msg(!error, "%s", error);
}

static void find_roots(void) {
    modules = modules_find(&image);
    char *error = heap_find(&image, &modules, NULL, &heap);
    ck_assert_msg(!error, "%s", error);
    roots_find(&roots, &image, &modules, &heap, &search);
}

static uint64_t block_number(size_t number) {
    for (size_t i = 0; i < heap.blocks.count; i++)
        if (heap.blocks.items[i].bytes == 20008 + 16 * number) return heap.blocks.items[i].start;
    ck_abort_msg("there is no block %zu", number);
    return 0;
}

static char *holders_of(size_t number) {
    uint64_t block = block_number(number), words[512];
    char *names = text_copy("");
    for (size_t i = 0; i < roots.words.count; i++)
        if (roots.words.items[i].value == block)
            text_append(&names, "%s\n", roots.list.items[roots.words.items[i].root].name);
    for (size_t i = 0; i < roots.ranges.count; i++) {
        struct address_range rest = roots.ranges.items[i].range, data;
        for (; data = image_next_data(&image, rest), data.start < data.end; rest.start = data.end) {
            if (data.end - data.start > sizeof words) data.end = data.start + sizeof words;
            if (memmem(words, image_read(&image, data.start, words, data.end - data.start), &block,
                       sizeof block))
                text_append(&names, "%s\n", roots.list.items[roots.ranges.items[i].root].name);
        }
    }
    return names;
}

static const char *type_of_box(void) {
    uint64_t words[2];
    ck_assert_uint_eq(image_read(&image, block_number(0), words, sizeof words), sizeof words);
    struct type_finder *finder = type_finder_open(&image, &modules, &search);
    ck_assert_ptr_null(type_of_first_word(finder, words[1])); // the secondary vtable
    ck_assert_ptr_null(type_of_first_word(finder, words[0] + 8));
    return type_of_first_word(finder, words[0]);
}

static const char *const sources[] = {"running", "deleted", "gcore", "crashed"};

START_TEST(each_block_is_held_by_its_own_root) {
    pid_t pid = start("", "");
    if (_i == 1) shell_ok("rm 'a host'");
    if (_i < 2) {
        freeze(pid);
    } else {
        dump(pid, _i == 3);
        open_core();
    }
    find_roots();
    ck_assert_uint_eq(roots.notices.count, 1);
    assert_contains(roots.notices.items[0], "For 2 of 6 threads");
    assert_contains(roots.notices.items[0], "unwind tables: thread ");
    ck_assert(!roots.lacks_memory);
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        char *names = holders_of(i);
        ck_assert_msg(starts_with(names, holders[i]) && count_lines(names) == (*holders[i] != 0),
                      "block %zu is held by:\n%s", i, names);
    }
    ck_assert_pstr_eq(type_of_box(), "shop::Box<0>");
    size_t copies = 0;
    for (size_t i = 0; i < modules.count; i++)
        copies += ends_with(modules.items[i].record->path, "/a host");
    ck_assert_uint_eq(copies, 1);
}
END_TEST

START_TEST(a_stripped_program_has_types_but_no_names) {
    freeze(start("strip 'a host'", ""));
    find_roots();
    ck_assert_str_eq(holders_of(0), "static data of a host\n");
    assert_contains(holders_of(14), "a host+0x");
    ck_assert_pstr_eq(type_of_box(), "shop::Box<0>");
}
END_TEST

START_TEST(a_path_may_hold_a_newline) {
    freeze(start("mv 'a host' $'a\\nhost'; ln -s $'a\\nhost' 'a host'", ""));
    modules = modules_find(&image);
    ck_assert_str_eq(file_name(module_at(&modules, image.entry_address)->record->path), "a\nhost");
}
END_TEST

START_TEST(a_core_says_what_it_lacks) {
    bool by_kernel = dump(start("", "undumped"), true);
    shell_ok("mkdir old; mv 'a host' old; cp /bin/true 'a host'");
    open_core();
    assert_contains(image.notices.items[0], "a host is missing or not the build");
    image_free(&image);
    PUSH(search.directories, "old");
    open_core();
    find_roots();
    ck_assert_str_eq(holders_of(14), "in_worker\n");
    ck_assert_uint_eq(image.notices.count, !by_kernel);
    assert_contains(by_kernel ? roots.notices.items[0] : image.notices.items[0], "MADV_DONTDUMP");
    ck_assert(roots.lacks_memory == by_kernel);
}
END_TEST

#define PATCH "patch() { printf $2 | dd of=bad.core bs=1 seek=$1 conv=notrunc; }; "

START_TEST(a_bad_core_is_refused) {
    static const char *const cases[][2] = {
        {"truncate -s 30 bad.core", "cut short"},
        {"truncate -s 100000 bad.core", "cut short"},
        {"head -c 999 core | gzip >bad.core", "gzip -dc <bad.core"},
        {"patch 18 '\\267'", "not the core of an x86-64"},
        {"patch 54 '\\1'", "damaged"},
    };
    dump(start("", ""), true);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        shell_ok(PATCH "cp core bad.core; %s", cases[i][0]);
        ck_assert(is_core_file("bad.core"));
        const char *error = core_open("bad.core", search.directories, &image);
        ck_assert_ptr_nonnull(error);
        assert_contains(error, cases[i][1]);
        image_free(&image);
    }
    ck_assert(!is_core_file("a host"));
}
END_TEST

// As the kernel counts 65535 segments or more.
START_TEST(a_section_may_hold_the_count_of_segments) {
    dump(start("", ""), true);
    shell_ok("python3 -c \"b = bytearray(open('core', 'rb').read()); b[40:48] = len(b).to_bytes(8, "
             "'little'); "
             "b += bytes(44) + b[56:58] + bytes(18); b[56:58] = 255, 255; open('core', "
             "'wb').write(b)\"");
    open_core();
    find_roots();
    ck_assert_str_eq(holders_of(0), "shop::shelf\n");
}
END_TEST

START_TEST(stacks_agree_with_gdb) {
    dump(start("", ""), true);
    open_core();
    modules = modules_find(&image);
    const char *truth = shell_ok("DEBUGINFOD_URLS= gdb -batch -nx -iex 'set debug-file-directory' "
                                 "'a host' core -ex 'set backtrace past-main' "
                                 "-ex 'thread apply all -q frame apply all -q output/x $sp'");
    struct stack_walker *walker = stack_walker_open(&image, &modules);
    size_t whole = 0;
    for (size_t i = 0; i < image.threads.count; i++) {
        struct stack_trace trace = stack_walk(walker, image.threads.items[i].registers);
        char *pointers = text_copy("");
        for (size_t j = 0; j < trace.frames.count; j++)
            text_append(&pointers, "%#lx", trace.frames.items[j].sp);
        assert_contains(truth, pointers);
        whole += trace.is_whole && trace.frames.count >= 4;
    }
    ck_assert_uint_ge(whole, 4); // all but the two on fibers
}
END_TEST

void add_tests(TCase *tests) {
    add_rows(tests, each_block_is_held_by_its_own_root, COUNT_OF(sources), sources[_i]);
    tcase_add_test(tests, a_stripped_program_has_types_but_no_names);
    tcase_add_test(tests, a_path_may_hold_a_newline);
    tcase_add_test(tests, a_core_says_what_it_lacks);
    tcase_add_test(tests, a_bad_core_is_refused);
    tcase_add_test(tests, a_section_may_hold_the_count_of_segments);
    tcase_add_test(tests, stacks_agree_with_gdb);
}
