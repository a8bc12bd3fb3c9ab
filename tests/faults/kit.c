#include "tests/faults/kit.h"

#include "report/load/file.h"
#include "sampler/format/tally.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

char *const profiled_environment[] = {"LD_PRELOAD=" BUILD_DIR "/libheapsieve.so", EXACT,
                                      "HEAPSIEVE_OUTPUT=" PROFILE, NULL};

struct summary summary_of(const char *path) {
    struct profile_file file;
    ck_assert_msg(profile_file_open(path, &file), "%s does not open", path);
    struct summary summary = {.header = file.profile.header, .running = file.running};
    for (size_t i = 0; i < file.profile.sites.count; i++) {
        const struct hs_tally *views = file.profile.sites.items[i].views;
        for (enum view view = 0; view < VIEW_COUNT; view++) {
            if (views[view].bytes > views[VIEW_TOTAL].bytes)
                ck_abort_msg("a site has %.0f bytes in view %d, and %.0f in total",
                             views[view].bytes, view, views[VIEW_TOTAL].bytes);
            hs_tally_add(&summary.views[view], views[view]);
        }
    }
    profile_file_close(&file);
    return summary;
}

void clear_profiles(void) {
    mkdir("profiles", 0755);
    DIR *directory = opendir("profiles");
    if (!directory) abort();
    for (struct dirent *entry; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

struct waiting_host start_waiting(const char *command) {
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0) abort();
    clear_profiles();
    pid_t child = fork();
    if (child == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execlp("bash", "bash", "-c", command, (char *)NULL);
        _exit(127);
    }
    close(input[0]);
    close(output[1]);
    char text[16] = {0};
    ck_assert_msg(read(output[0], text, sizeof text - 1) > 0, "no word from: %s", command);
    return (struct waiting_host){child, (int)strtol(text, NULL, 10), input[1], output[0]};
}

struct outcome release(struct waiting_host host) {
    static char out[256];
    int status;
    close(host.input);
    ck_assert_int_eq(waitpid(host.child, &status, 0), host.child);
    ssize_t bytes = read(host.output, out, sizeof out - 1);
    out[bytes > 0 ? bytes : 0] = '\0';
    close(host.output);
    return (struct outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out,
                            ""};
}

bool may_mount(void) {
    bool may = shell(IN_OWN_MOUNTS "mount -t tmpfs none .").status == 0;
    if (!may) printf("skipped %s: this user cannot mount a tmpfs\n", tcase_name());
    return may;
}
