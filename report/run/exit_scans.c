#include "report/run/exit_scans.h"

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/process/proc.h"
#include "report/run/environment.h"
#include "sampler/format/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { EVENT_TIMEOUT_MS = 1000, LOOK_PERIOD_MS = 10 };

// We may have been started without a standard stream, and will put another in its place.
static int above_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

bool exit_scans_open(struct exit_scans *scans, const struct exit_watcher *watcher,
                     const sigset_t *blocked) {
    struct hs_settings settings;
    if (!environment_read(&settings)) return false;
    struct sockaddr_un address = hs_scan_address(settings.run_id);
    *scans = (struct exit_scans){
        watcher,
        above_streams(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
        above_streams(signalfd(-1, blocked, SFD_CLOEXEC)),
        {0}};
    if (scans->listener < 0 || scans->signals < 0 ||
        bind(scans->listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(scans->listener, SOMAXCONN) != 0)
        return complain("cannot listen for the program's exit: %s. --scan needs a Unix socket.",
                        strerror(errno));
    char *value = text_format("%" PRIu64 HS_SCAN_SUFFIX, settings.run_id);
    environment_set("RUN_ID", value);
    free(value);
    return true;
}

static bool is_descendant(uint32_t pid) {
    pid_list descendants = proc_descendants((uint32_t)getpid());
    bool is_found = false;
    for (size_t i = 0; i < descendants.count; i++) is_found |= descendants.items[i] == pid;
    free(descendants.items);
    return is_found;
}

static void set_awaited(struct exit_scans *scans, uint32_t pid, bool is_awaited) {
    pid_list *awaited = &scans->awaited;
    for (size_t i = 0; i < awaited->count; i++)
        if (awaited->items[i] == pid) awaited->items[i] = awaited->items[--awaited->count];
    if (is_awaited) PUSH(*awaited, pid);
}

// posix_spawn passes no hook, so a program that it starts without the library can only be seen.
static void look_for_strangers(struct exit_scans *scans) {
    pid_list descendants = proc_descendants((uint32_t)getpid());
    for (size_t i = 0; i < descendants.count; i++) {
        struct proc_maps maps;
        if (!proc_maps_read(descendants.items[i], &maps)) continue;
        bool is_stranger = maps.has_mappings && !maps.has_library;
        proc_maps_free(&maps);
        // The mappings of a process that is ending can be cut short.
        if (!is_stranger || !proc_maps_read(descendants.items[i], &maps)) continue;
        if (maps.has_mappings) set_awaited(scans, descendants.items[i], true);
        proc_maps_free(&maps);
    }
    free(descendants.items);
}

// Returns false if no process was waiting.
static bool serve_one(struct exit_scans *scans) {
    int connection = accept4(scans->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0) return false;
    struct ucred peer;
    char event;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        is_descendant((uint32_t)peer.pid) &&
        poll(&(struct pollfd){connection, POLLIN, 0}, 1, EVENT_TIMEOUT_MS) > 0 &&
        read(connection, &event, 1) == 1) {
        set_awaited(scans, (uint32_t)peer.pid, event == HS_SCAN_EXEC);
        if (event == HS_SCAN_EXIT)
            scans->watcher->on_exit((uint32_t)peer.pid, scans->watcher->data);
    }
    shutdown(connection, SHUT_RDWR); // a helper that the watcher forked may hold it too
    close(connection);
    return true;
}

void exit_scans_serve(struct exit_scans *scans) {
    struct pollfd events[] = {{scans->signals, POLLIN, 0}, {scans->listener, POLLIN, 0}};
    while (!events[0].revents) {
        int ready = poll(events, COUNT_OF(events), LOOK_PERIOD_MS);
        if (ready == 0) look_for_strangers(scans);
        if (ready > 0 && !events[0].revents) serve_one(scans);
    }
}

void exit_scans_close(struct exit_scans *scans) {
    shutdown(scans->listener, SHUT_RD);
    while (serve_one(scans)) continue;
    for (size_t i = 0; i < scans->awaited.count; i++)
        scans->watcher->on_miss(scans->awaited.items[i], scans->watcher->data);
    free(scans->awaited.items);
    close(scans->listener);
    close(scans->signals);
}
