#include "report/scan/exits.h"

#include "report/base/text.h"
#include "report/base/words.h"
#include "report/scan/encoding.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_NAMED = 3 };

static void add_missed(struct exits *exits, uint32_t pid, const char *reason) {
    if (exits->missed_count++ < MOST_NAMED)
        text_append(&exits->missed, "%spid %" PRIu32 " %s", exits->missed ? "; " : "", pid, reason);
}

// The scan of a process with no profile has no place to be saved, which matters only if it found
// something.
void exits_scan(uint32_t pid, void *data) {
    struct exits *exits = data;
    struct findings findings;
    if (!scan_process(pid, exits->options, &findings, exits->targets))
        add_missed(exits, pid, "could not be scanned");
    else if (!findings.has_profile && findings_lost(&findings).count)
        add_missed(exits, pid,
                   say("lost %s but has no profile",
                       say_bytes((double)findings_lost(&findings).bytes).text)
                       .text);
    else if (!findings.has_profile && findings.may_miss_leaks)
        add_missed(exits, pid, "has no profile");
    findings_free(&findings);
}

void exits_miss(uint32_t pid, void *data) {
    add_missed(data, pid, "ran without the library, or did not exit");
}

void exits_finish(struct exits *exits) {
    struct fresh_scan *scan = exits->targets->scans.items;
    if (exits->missed_count && scan) {
        if (exits->missed_count > MOST_NAMED)
            text_append(&exits->missed, "; and %zu more", exits->missed_count - MOST_NAMED);
        char *text =
            text_format("These figures lack some processes of the run: %s.", exits->missed);
        struct findings findings;
        findings_decode(&scan->words, &findings);
        const char *notice = intern(&findings.strings, text);
        PUSH(findings.notices, notice);
        findings.may_miss_leaks = true;
        free(scan->words.items);
        scan->words = findings_encode(&findings);
        findings_free(&findings);
        free(text);
    }
    free(exits->missed);
}
