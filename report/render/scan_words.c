#include "report/render/scan_words.h"

#include "report/base/text.h"
#include "report/model/short_name.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHARER_COLUMNS = 12, TYPE_COLUMNS = 40, FIRST_STEPS = 2, LAST_STEPS = 3, FEW_SAMPLES = 20 };

static struct phrase say_blocks(uint64_t count) {
    return say("%s block%s", say_count((double)count, 3).text, count == 1 ? "" : "s");
}

static struct scan_total describe_nothing_lost(const struct findings *findings) {
    if (findings->may_miss_leaks || !findings->has_every_block)
        return (struct scan_total){"Lost", say("unknown"),
                                   text_copy("(none was found, but this scan can miss leaks)")};
    return (struct scan_total){"Lost", say("nothing"),
                               text_copy(findings->states[SUPPRESSED].count
                                             ? "but what is suppressed"
                                             : "(a pointer leads to every block)")};
}

static struct scan_total describe_lost(const struct findings *findings) {
    struct block_sum lost = findings_lost(findings), indirect = findings->states[LOST_INDIRECTLY];
    if (!lost.count) return describe_nothing_lost(findings);
    bool may_be_more = findings->may_miss_leaks || !findings->has_every_block;
    const char *doubt = findings->may_invent_leaks ? (may_be_more ? "more or less, " : "or less, ")
                        : may_be_more              ? "or more, "
                                                   : "";
    char *remark = text_format("%sin %s%s", doubt, findings->has_every_block ? "" : "about ",
                               say_blocks(lost.count).text);
    if (!findings->has_every_block)
        text_append(&remark, ": a lower bound, estimated from samples");
    else if (indirect.count)
        text_append(&remark, ": %s directly, %s indirectly",
                    say_bytes((double)(lost.bytes - indirect.bytes)).text,
                    say_bytes((double)indirect.bytes).text);
    else
        text_append(&remark, " that nothing points to");
    return (struct scan_total){"Lost", say_bytes((double)lost.bytes), remark};
}

static struct scan_total describe_state(const struct findings *findings, const char *label,
                                        enum block_state state, const char *meaning) {
    struct block_sum sum = findings->states[state];
    char *remark = findings->has_every_block
                       ? text_format("in %s%s", say_blocks(sum.count).text, meaning)
                       : text_format("in about %s, by samples%s", say_blocks(sum.count).text,
                                     state == REACHABLE ? "; some may be lost" : "");
    return (struct scan_total){label, say_bytes((double)sum.bytes), remark};
}

static struct scan_total describe_free(const struct findings *findings) {
    char *remark = text_copy("in the heap");
    if (findings->pinned_bytes)
        text_append(&remark, "; %s is pinned on mostly free pages",
                    say_bytes((double)findings->pinned_bytes).text);
    return (struct scan_total){"Free", say_bytes((double)findings->free_bytes), remark};
}

size_t describe_scan_totals(const struct findings *findings,
                            struct scan_total totals[MOST_SCAN_TOTALS]) {
    size_t count = 0;
    totals[count++] = describe_lost(findings);
    if (findings->states[SUPPRESSED].count)
        totals[count++] = describe_state(findings, "Suppressed", SUPPRESSED, "");
    totals[count++] =
        describe_state(findings, "Reachable", REACHABLE, " that the program can still get to");
    if (findings->knows_free_memory) totals[count++] = describe_free(findings);
    return count;
}

char *describe_scan_facts(const struct findings *findings) {
    char *text = text_format("Heap of %s.", findings->allocator ? findings->allocator : "malloc");
    if (findings->paused_ns)
        text_append(&text, " Paused for %s.", say_duration(findings->paused_ns).text);
    if (!findings->has_requested_sizes) text_append(&text, " Sizes include malloc's rounding.");
    return text;
}

struct phrase say_block_size(uint64_t bytes) {
    if (bytes && bytes < 1 << 20 && bytes % 1024 == 0) return say("%" PRIu64 " KiB", bytes / 1024);
    return bytes < 10000 ? say("%" PRIu64 " B", bytes) : say_bytes((double)bytes);
}

// The object that make_shared made has the type of its control block, whose name buries its own.
static char *describe_type(const char *type) {
    static const char *const controls[] = {"std::_Sp_counted_ptr_inplace<",
                                           "std::__1::__shared_ptr_emplace<"};
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        if (!starts_with(type, controls[i])) continue;
        const char *start = type + strlen(controls[i]), *end = start;
        for (int depth = 0; *end && (depth || *end != ','); end++)
            depth += (*end == '<' || *end == '(') - (*end == '>' || *end == ')');
        if (*end) return text_format("make_shared<%.*s>", (int)(end - start), start);
    }
    return text_copy(type);
}

static char *fitted_type(const char *type) {
    char *whole = describe_type(type), *fitted = text_fitted(whole, TYPE_COLUMNS);
    free(whole);
    return fitted;
}

char *describe_blocks(const char *type, uint64_t size_bytes, uint64_t count) {
    if (!type && !size_bytes && count > 1)
        return text_format("%s of mixed sizes", say_blocks(count).text);
    char *text = type         ? fitted_type(type)
                 : size_bytes ? text_format("%s block", say_block_size(size_bytes).text)
                              : text_copy("block");
    if (count > 1) text_append(&text, " x%s", say_count((double)count, 3).text);
    return text;
}

char *describe_class(const struct block_class *class) {
    return class->type         ? describe_type(class->type)
           : class->size_bytes ? text_format("blocks of %s", say_block_size(class->size_bytes).text)
                               : text_copy("blocks of other sizes");
}

static void drop_abi_tags(char *name) {
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']')); name = tag)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

// A name that is too long loses its templates and parameters, and then its outer scopes.
static char *shortened(const char *name, size_t columns) {
    if (text_columns(name) <= columns || !(strstr(name, "::") || strchr(name, '<')))
        return text_copy(name);
    char *brief = short_name(name);
    const char *rest = brief;
    for (const char *scope; text_columns(rest) > columns && (scope = strstr(rest, "::"));)
        rest = scope + strlen("::");
    memmove(brief, rest, strlen(rest) + 1);
    return brief;
}

char *describe_root_name(const char *name, size_t columns) {
    char *whole = text_printable(name);
    drop_abi_tags(whole);
    char *joint = strstr(whole, SHARED_WITH);
    if (joint) *joint = '\0';
    size_t reserved = joint ? strlen(SHARED_WITH) + SHARER_COLUMNS : 0;
    char *text = shortened(whole, columns > 2 * reserved ? columns - reserved : columns / 2);
    if (joint) {
        size_t taken = text_columns(text) + strlen(SHARED_WITH);
        char *sharer =
            shortened(joint + strlen(SHARED_WITH), columns > taken ? columns - taken : 0);
        text_append(&text, SHARED_WITH "%s", sharer);
        free(sharer);
    }
    char *fitted = text_fitted(text, columns);
    free(text);
    free(whole);
    return fitted;
}

char *describe_root_kind(const struct found_root *root) {
    static const char *const kinds[ROOT_KINDS] = {[ROOT_GLOBAL] = "global",
                                                  [ROOT_STACK] = "stack",
                                                  [ROOT_TLS] = "thread-local",
                                                  [ROOT_MAPPING] = "mapping",
                                                  [ROOT_SHARED] = ""};
    if (!root->place) return text_copy(kinds[root->kind]);
    if (root->kind == ROOT_SHARED) return text_format("in %s", root->place);
    return text_format("%s %s %s", kinds[root->kind], root->kind == ROOT_STACK ? "of" : "in",
                       root->place);
}

char *describe_path(const struct found_root *root, const struct path_step *steps, size_t count) {
    char *text = describe_root_name(root->name, TYPE_COLUMNS);
    // An offset helps only in something whose layout the reader can look up.
    bool has_layout = root->kind == ROOT_GLOBAL && !starts_with(root->name, "unnamed ");
    for (size_t i = 0; i < count; i++) {
        if (i == FIRST_STEPS && count > FIRST_STEPS + 1 + LAST_STEPS) {
            text_append(&text, " -> ...");
            i = count - LAST_STEPS;
        } else if (has_layout && steps[i].offset_bytes) {
            text_append(&text, " +%" PRIu64, steps[i].offset_bytes);
        }
        char *blocks = describe_blocks(steps[i].type, steps[i].size_bytes, steps[i].repeats);
        text_append(&text, " -> %s", blocks);
        free(blocks);
        has_layout = steps[i].type != NULL;
    }
    return text;
}

char *describe_next_step(const struct findings *findings, const struct hs_tally *lost,
                         bool is_sampled) {
    if (!findings->has_profile)
        return text_copy("To see which lines allocate it, use `heapsieve attach PID`, or start it "
                         "with `heapsieve run`, and scan again.");
    if (!findings->has_every_block) return NULL; // a notice has the remedy
    uint64_t count = findings_lost(findings).count;
    if (lost->samples >= (double)count) return NULL;
    if (!is_sampled)
        return text_format("The profile has no stack for %s of what is lost.",
                           say_blocks(count - (uint64_t)lost->samples).text);
    if (lost->samples >= FEW_SAMPLES) return NULL;
    if (lost->samples == 0)
        return text_copy("No sample hit a lost block. For their lines, run with --interval exact.");
    return text_format("Samples hit only %.0f of the lost blocks. For all, run with --interval "
                       "exact.",
                       lost->samples);
}
