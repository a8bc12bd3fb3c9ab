#include "preload/runtime/environment.h"

#include "sampler/os/warn.h"
#include "sampler/proc/text.h"
#include "unwind/machine/window.h"

#include <unistd.h>

enum { MOST_COMMAND_BYTES = 2048, MOST_QUOTED_BYTES = 80 };

static char command[MOST_COMMAND_BYTES];
static size_t command_bytes;

// The kernel leaves argc at the top of the stack, then the arguments, then the environment.
static char **first_arguments(void) {
    return (char **)__libc_stack_end + 1;
}

static char **variables(void) {
    return environ ? environ : first_arguments() + *(long *)__libc_stack_end + 1;
}

const char *hs_environment_get(const char *name) {
    size_t bytes = strlen(name);
    for (char **entry = variables(); *entry; entry++)
        if (**entry == *name && strncmp(*entry, name, bytes) == 0 && (*entry)[bytes] == '=')
            return *entry + bytes + 1;
    return NULL;
}

static void keep_command(void) {
    command_bytes = 0;
    for (char **argument = first_arguments(); *argument && command_bytes < sizeof command;
         argument++) {
        struct hs_line line = hs_line_in(command + command_bytes, sizeof command - command_bytes);
        hs_line_add(&line, *argument);
        command_bytes += line.bytes + 1;
    }
}

struct hs_span hs_environment_command(void) {
    return (struct hs_span){command, command_bytes};
}

static void complain(const char *entry, const struct hs_option *option) {
    struct hs_line line = hs_warning();
    hs_line_add_bytes(&line, entry,
                      option ? strnlen(entry, MOST_QUOTED_BYTES) : strcspn(entry, "="));
    if (option)
        HS_LINE_ADD(&line, " is not ", option->expected, "; using ", option->fallback, ". Try ",
                    option->example, ".");
    else
        hs_line_add(&line, " is not an option; ignoring it. `heapsieve run --help` lists them.");
    hs_warn(&line);
}

// Tells the programs that this one starts whose profile is wanted. The pointer is replaced in
// place, since setenv allocates, and shells read main's third argument rather than `environ`.
static void claim_profile(char **entry, uint32_t pid) {
    static char claim[48];
    struct hs_line line = HS_LINE(claim);
    hs_line_add(&line, HS_OPTION_PREFIX "CHILDREN=pid:");
    hs_line_add_number(&line, pid);
    *entry = claim;
}

// The option that the entry has set, or NULL.
static const struct hs_option *apply(const char *entry, struct hs_settings *settings) {
    const size_t prefix_bytes = strlen(HS_OPTION_PREFIX);
    if (*entry != *HS_OPTION_PREFIX || strncmp(entry, HS_OPTION_PREFIX, prefix_bytes) != 0)
        return NULL;
    const char *name = entry + prefix_bytes, *equals = strchr(name, '=');
    const struct hs_option *option = equals ? hs_option_find(name, (size_t)(equals - name)) : NULL;
    if (option && hs_option_set(option, equals + 1, settings)) return option;
    complain(entry, option);
    return NULL;
}

void hs_environment_read(struct hs_settings *settings, uint32_t pid) {
    keep_command();
    hs_settings_init(settings);
    for (char **entry = variables(); *entry; entry++) {
        const struct hs_option *option = apply(*entry, settings);
        if (option && strcmp(option->name, "CHILDREN") == 0 && !settings->children &&
            !settings->only_pid)
            claim_profile(entry, pid);
    }
}

// By now the arguments may be anything. A program that has retitled itself pads them with NUL.
void hs_environment_take(struct hs_settings *settings, const char *entries) {
    long bytes = hs_proc_read("/proc/thread-self/cmdline", command, sizeof command);
    while (bytes > 0 && !command[bytes - 1]) bytes--;
    command_bytes = bytes > 0 ? (size_t)bytes + 1 : 0;
    hs_settings_init(settings);
    for (; *entries; entries += strlen(entries) + 1) apply(entries, settings);
}
