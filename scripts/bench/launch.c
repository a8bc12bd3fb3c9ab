// Runs a program and records what it cost.
// usage: launch RESULT_FILE REPEATS [NAME=VALUE]... PROGRAM [ARGUMENT]...
// The variables reach the program alone. Each run adds a line to RESULT_FILE: wall seconds, CPU
// seconds and peak resident bytes. A child's peak starts at its parent's size, so the parent must
// be as small as this one.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static int run(char **command, FILE *results) {
    double start = now_seconds();
    pid_t child = fork();
    if (child == 0) {
        execvp(command[0], command);
        perror(command[0]);
        _exit(127);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) != child) {
        perror("launch");
        return 2;
    }
    fprintf(results, "%.9f %.6f %ld\n", now_seconds() - start,
            seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss * 1024);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv) {
    int first = 3;
    while (first < argc && strchr(argv[first], '=')) putenv(argv[first++]);
    if (first >= argc) {
        fputs("usage: launch RESULT_FILE REPEATS [NAME=VALUE]... PROGRAM [ARGUMENT]...\n", stderr);
        return 2;
    }
    FILE *results = fopen(argv[1], "we");
    if (!results) {
        perror(argv[1]);
        return 2;
    }
    int status = 0;
    for (long left = atol(argv[2]); left > 0 && status == 0; left--)
        status = run(argv + first, results);
    return fclose(results) == 0 ? status : 2;
}
