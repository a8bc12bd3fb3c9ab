#include "report/attach/service.h"

#include "report/attach/deliver.h"
#include "report/base/error.h"
#include "report/base/text.h"
#include "report/base/words.h"
#include "report/process/pid.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A process that was not yet attached may fork again in each.
enum { MOST_ROUNDS = 16 };

// What /proc tells of a process before it is touched.
struct standing {
    bool is_read;
    bool is_preloaded;
    bool has_attach_library;
    char *path; // of the profile that it writes to now, or NULL
    struct hs_header header;
};

static struct standing standing_of(uint32_t pid) {
    struct standing standing = {0};
    struct proc_maps maps;
    if (!proc_maps_read(pid, &maps)) return standing;
    standing.is_read = true;
    standing.is_preloaded = maps.has_library;
    standing.has_attach_library = maps.has_attach_library;
    proc_maps_free(&maps);
    char *path = pid_profile_path_quietly(&pid);
    if (path && profile_file_peek(path, &standing.header) && standing.header.end == HS_END_NONE)
        standing.path = path;
    else
        free(path);
    return standing;
}

static bool contains(const pid_list *list, uint32_t pid) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == pid) return true;
    return false;
}

// Writes "Process 123 (name) " and the rest, which it frees, as one line.
static void tell(const struct service *service, uint32_t pid, char *rest) {
    char *name = proc_name(pid),
         *text = text_format("Process %" PRIu32 " (%s) %s", pid, name, rest);
    char *printable = text_printable(text);
    fprintf(service->out, "%s\n", printable);
    fflush(service->out);
    free(printable);
    free(text);
    free(name);
    free(rest);
}

// Frees the reason. A descendant that has ended meanwhile is no failure.
static void refuse(struct service *service, const char *verb, uint32_t pid, char *reason) {
    if (pid == service->pid || !proc_has_ended(pid)) {
        complain("cannot %s process %" PRIu32 ": %s.", verb, pid, reason);
        service->refused++;
    }
    free(reason);
}

static char *explain(const struct hs_attach_request *reply, uint32_t pid) {
    const char *cause = reply->error ? strerror(reply->error) : "no cause is known";
    switch (reply->result) {
    case HS_ATTACH_NO_FILE:
        return text_format("it could create its profile nowhere (%s). Name a directory that it may "
                           "write to, as in -o /proc/%" PRIu32 "/root/data/",
                           cause, pid);
    case HS_ATTACH_NO_MEMORY: return text_copy("it has no memory left for the profiler's tables");
    case HS_ATTACH_UNBINDABLE:
        return text_format("its calls to the allocator cannot be redirected%s%s. `heapsieve scan "
                           "%" PRIu32 "` and `heapsieve stats %" PRIu32 "` need no profile",
                           reply->error ? ": " : "", reply->error ? cause : "", pid, pid);
    default: return text_format("its library gave the unknown reply %" PRIu32, reply->result);
    }
}

// Returns why it failed, or NULL if the reply is HS_ATTACH_DONE or HS_ATTACH_ALREADY.
static char *ask(uint32_t pid, struct delivery *delivery, struct hs_attach_request *request) {
    request->bytes = sizeof *request;
    char *problem = deliver(pid, delivery, request);
    bool is_done = request->result == HS_ATTACH_DONE || request->result == HS_ATTACH_ALREADY;
    return problem || is_done ? problem : explain(request, pid);
}

// The options bound the length of each string, and there is room for all.
static void add_string(char list[static HS_ATTACH_TEXT_BYTES], const char *text) {
    size_t at = 0;
    while (list[at]) at += strlen(list + at) + 1;
    snprintf(list + at, HS_ATTACH_TEXT_BYTES - 1 - at, "%s", text);
}

static void fill_request(struct hs_attach_request *request, uint32_t pid,
                         struct named_output output, const struct hs_settings *settings) {
    request->action = HS_ATTACH;
    for (const struct hs_option *option = hs_options; option->name; option++) {
        char *entry = text_format(HS_OPTION_PREFIX "%s", option->name);
        const char *value = strcmp(option->name, "OUTPUT") == 0 ? NULL : getenv(entry);
        if (value) text_append(&entry, "=%.256s", value);
        if (value) add_string(request->variables, entry);
        free(entry);
    }
    place_list places = places_for(pid, output, settings->max_size_bytes);
    for (size_t i = 0; i < places.count; i++) add_string(request->outputs, places.items[i]);
    place_list_free(&places);
}

static void note_attached(struct service *service, uint32_t pid, const char *own_path,
                          uint64_t paused_ns, uint64_t run_id) {
    struct standing now = standing_of(pid);
    char *path = now.path ? now.path : text_format("/proc/%" PRIu32 "/root%s", pid, own_path);
    PUSH(service->attached, pid);
    harvest_watch(&service->harvest, pid, path, run_id);
    tell(service, pid,
         text_format("is attached, after a pause of %s. Its profile is %s",
                     say_duration(paused_ns).text, path));
    free(path);
}

static void note_already(struct service *service, uint32_t pid, const struct standing *standing) {
    service->already++;
    char *text =
        text_copy(standing->is_preloaded ? "already has the library preloaded, and needs no attach."
                                         : "is already attached, and keeps its settings.");
    if (standing->path) text_append(&text, " Its profile is %s", standing->path);
    tell(service, pid, text);
}

static void attach_one(struct service *service, uint32_t pid, const char *library_path,
                       const struct hs_settings *settings) {
    struct standing standing = standing_of(pid);
    // A fork of one that we have just attached needs no word.
    bool is_followed = contains(&service->attached, proc_parent(pid));
    if (standing.path || standing.is_preloaded) {
        if (standing.header.run_id != settings->run_id) note_already(service, pid, &standing);
        free(standing.path);
        return;
    }
    struct hs_attach_request *request = zeroed(1, sizeof *request);
    struct delivery delivery = {.library_path = library_path};
    fill_request(request, pid, service->output, settings);
    char *problem = ask(pid, &delivery, request);
    if (problem)
        refuse(service, "attach to", pid, problem);
    else if (request->result == HS_ATTACH_DONE)
        note_attached(service, pid, request->path, delivery.paused_ns, settings->run_id);
    else if (!is_followed)
        note_already(service, pid, &standing);
    free(request);
}

// Parents go first, so that their later forks are followed. One that was forked just before its
// parent's turn is in the next listing.
void service_attach(struct service *service, const char *library_path,
                    const struct hs_settings *settings) {
    attach_one(service, service->pid, library_path, settings);
    pid_list seen = {0};
    bool may_be_more = service->wants_descendants;
    for (int round = 0; may_be_more && round < MOST_ROUNDS; round++) {
        size_t attached = service->attached.count;
        pid_list all = proc_descendants(service->pid);
        for (size_t i = 0; i < all.count; i++) {
            uint32_t pid = all.items[i];
            if (contains(&seen, pid) || proc_has_ended(pid)) continue;
            PUSH(seen, pid);
            attach_one(service, pid, library_path, settings);
        }
        free(all.items);
        may_be_more = service->attached.count > attached;
    }
    if (may_be_more)
        complain("process %" PRIu32 " keeps starting others, and the latest are not attached",
                 service->pid);
    free(seen.items);
}

bool service_is_sampled(const struct service *service) {
    for (size_t i = 0; i < service->attached.count; i++)
        if (!proc_has_ended(service->attached.items[i])) return true;
    pid_list forks = harvest_writers(&service->harvest);
    free(forks.items);
    return forks.count;
}

// Returns whether it was attached.
static bool detach_one(struct service *service, uint32_t pid, const struct standing *standing) {
    if (standing->is_read && !standing->has_attach_library) return false;
    if (standing->path)
        harvest_watch(&service->harvest, pid, standing->path, standing->header.run_id);
    struct hs_attach_request *request = zeroed(1, sizeof *request);
    request->action = HS_DETACH;
    char *problem = ask(pid, &(struct delivery){0}, request);
    bool is_done = !problem && request->result == HS_ATTACH_DONE;
    free(request);
    if (problem && standing->path && proc_has_ended(pid)) {
        free(problem);
        return true;
    }
    if (problem) refuse(service, "detach from", pid, problem);
    if (is_done) tell(service, pid, text_copy("is detached."));
    service->detached += is_done;
    return is_done || problem;
}

static void detach_first(struct service *service) {
    struct standing standing = standing_of(service->pid);
    if (!detach_one(service, service->pid, &standing)) {
        service->already++;
        tell(service, service->pid,
             standing.is_preloaded
                 ? text_format("has the library preloaded, which cannot be detached. To stop "
                               "sampling: heapsieve control %" PRIu32 " stop",
                               service->pid)
                 : text_copy("is not attached."));
    }
    free(standing.path);
}

struct sweep {
    pid_list seen;
    pid_list family; // whose forks are to be detached
    pid_list spared; // attached, but on their own account
};

// A fork has no profile until its first sample.
static void sweep_one(struct service *service, struct sweep *sweep, uint32_t pid, bool is_ours) {
    if (contains(&sweep->seen, pid)) return;
    PUSH(sweep->seen, pid);
    struct standing standing = standing_of(pid);
    bool is_followed = contains(&sweep->family, proc_parent(pid)) &&
                       (!standing.path || standing.header.flags & HS_FLAG_FORKED);
    if (standing.has_attach_library && (is_ours || is_followed)) {
        PUSH(sweep->family, pid);
        detach_one(service, pid, &standing);
    } else if (standing.has_attach_library && standing.path) {
        PUSH(sweep->spared, pid);
    }
    free(standing.path);
}

static void sweep_list(struct service *service, struct sweep *sweep, pid_list list, bool is_ours) {
    for (size_t i = 0; i < list.count; i++) sweep_one(service, sweep, list.items[i], is_ours);
    free(list.items);
}

static void tell_of_spared(const struct service *service, const pid_list *spared) {
    for (size_t i = 0; i < spared->count; i++)
        tell(service, spared->items[i],
             text_format("is still attached. To end that: heapsieve detach %" PRIu32,
                         spared->items[i]));
}

// A fork that has left the family, as a daemon does, is found by its profile.
void service_detach(struct service *service) {
    bool undoes_attach = service->attached.count;
    struct sweep sweep = {0};
    for (size_t i = 0; i < service->attached.count; i++)
        sweep_one(service, &sweep, service->attached.items[i], true);
    if (!undoes_attach) {
        detach_first(service);
        PUSH(sweep.seen, service->pid);
        PUSH(sweep.family, service->pid);
    }
    size_t before = 0;
    for (int round = 0; round < MOST_ROUNDS && (!round || sweep.family.count > before); round++) {
        before = sweep.family.count;
        sweep_list(service, &sweep, proc_descendants(service->pid),
                   service->wants_descendants && !undoes_attach);
        sweep_list(service, &sweep, harvest_writers(&service->harvest), undoes_attach);
    }
    tell_of_spared(service, &sweep.spared);
    free(sweep.seen.items);
    free(sweep.family.items);
    free(sweep.spared.items);
}

void service_free(struct service *service) {
    free(service->attached.items);
    harvest_free(&service->harvest);
}
