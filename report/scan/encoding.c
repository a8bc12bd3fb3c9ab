// One description serves both ways. Each structure is a group: its length in words, and then its
// fields. New fields go at the end of a group, and read as zero where they are absent.
#include "report/scan/encoding.h"

#include "report/parse/details.h"

#include <string.h>

enum { MOST_SUM_BITS = 56 };

struct coder {
    word_list *out;     // NULL when reading
    const uint64_t *at; // the rest of the group that is being read
    const uint64_t *end;
    struct findings *findings;
    bool is_damaged;
};

static void code_word(struct coder *coder, uint64_t *word) {
    if (coder->out)
        PUSH(*coder->out, *word);
    else
        *word = coder->at < coder->end ? *coder->at++ : 0;
}

// A number that must be at most `most`.
static uint64_t coded(struct coder *coder, uint64_t value, uint64_t most) {
    code_word(coder, &value);
    coder->is_damaged |= value > most;
    return value > most && !coder->out ? 0 : value;
}

static void code_sum(struct coder *coder, uint64_t *sum) {
    *sum = coded(coder, *sum, UINT64_C(1) << MOST_SUM_BITS);
}

static void code_flag(struct coder *coder, bool *flag) {
    *flag = coded(coder, *flag, 1);
}

static void code_index(struct coder *coder, uint32_t *index, size_t count, bool may_be_none) {
    *index = (uint32_t)coded(coder, *index, UINT32_MAX);
    coder->is_damaged |= *index == NONE ? !may_be_none : *index >= count;
}

static void code_double(struct coder *coder, double *value, double most) {
    uint64_t word;
    memcpy(&word, value, sizeof word);
    code_word(coder, &word);
    memcpy(value, &word, sizeof word);
    coder->is_damaged |= !clean_sum(value, most);
}

// Its length in words, which is zero for NULL, and then its bytes, padded with NUL.
static void code_text(struct coder *coder, const char **text) {
    if (!coder->out) {
        size_t words = coded(coder, 0, (size_t)(coder->end - coder->at) - (coder->at < coder->end));
        *text = words ? intern_bytes(&coder->findings->strings, (const char *)coder->at,
                                     words * HS_WORD_BYTES)
                      : NULL;
        coder->at += words;
        return;
    }
    size_t bytes = *text ? strlen(*text) + 1 : 0;
    PUSH(*coder->out, (bytes + HS_WORD_BYTES - 1) / HS_WORD_BYTES);
    for (size_t done = 0; done < bytes; done += HS_WORD_BYTES) {
        uint64_t word = 0;
        memcpy(&word, *text + done, bytes - done < sizeof word ? bytes - done : sizeof word);
        PUSH(*coder->out, word);
    }
}

static void code_name(struct coder *coder, const char **name) {
    code_text(coder, name);
    coder->is_damaged |= !*name;
}

typedef void item_coder(struct coder *coder, void *item);

static void code_group(struct coder *coder, item_coder *code, void *item) {
    if (coder->out) {
        size_t first = coder->out->count;
        PUSH(*coder->out, 0);
        code(coder, item);
        coder->out->items[first] = coder->out->count - first - 1;
        return;
    }
    const uint64_t *outer_end = coder->end;
    size_t words = coded(coder, 0, (size_t)(coder->end - coder->at) - (coder->at < coder->end));
    coder->end = coder->at + words;
    code(coder, item);
    coder->at = coder->end;
    coder->end = outer_end;
}

// A count, and a group for each item. While an item is read, the vector ends with it.
#define CODE_LIST(coder, vector, code)                                                 \
    do {                                                                               \
        size_t most = (coder)->out ? SIZE_MAX : (size_t)((coder)->end - (coder)->at);  \
        size_t count = coded(coder, (vector).count, most);                             \
        for (size_t i = 0; i < count && ((coder)->out || !(coder)->is_damaged); i++) { \
            if (!(coder)->out) PUSH(vector, (__typeof__(*(vector).items)){0});         \
            code_group(coder, code, (void *)&(vector).items[i]);                       \
        }                                                                              \
    } while (0)

static void code_blocks(struct coder *coder, struct block_sum *sum) {
    code_sum(coder, &sum->bytes);
    code_sum(coder, &sum->count);
}

static void code_root(struct coder *coder, void *item) {
    struct found_root *root = item;
    code_name(coder, &root->name);
    code_text(coder, &root->place);
    root->kind = (enum root_kind)coded(coder, root->kind, ROOT_KINDS - 1);
    code_blocks(coder, &root->retained);
}

static void code_class(struct coder *coder, void *item) {
    struct block_class *class = item;
    code_text(coder, &class->type);
    code_sum(coder, &class->size_bytes);
    code_blocks(coder, &class->all);
    code_blocks(coder, &class->lost);
}

static void code_holder(struct coder *coder, void *item) {
    struct holder *holder = item;
    code_index(coder, &holder->parent, (size_t)(holder - coder->findings->holders.items), true);
    code_index(coder, &holder->root, coder->findings->roots.count, false);
    code_text(coder, &holder->type);
    code_sum(coder, &holder->size_bytes);
    code_index(coder, &holder->site, NONE, true);
    code_blocks(coder, &holder->own);
    code_sum(coder, &holder->retained_bytes);
}

static void code_share(struct coder *coder, void *item) {
    struct site_share *share = item;
    code_index(coder, &share->root, coder->findings->roots.count, false);
    code_double(coder, &share->bytes, MAX_SUM);
}

static void code_step(struct coder *coder, void *item) {
    struct path_step *step = item;
    code_text(coder, &step->type);
    code_sum(coder, &step->size_bytes);
    code_word(coder, &step->offset_bytes);
    code_sum(coder, &step->repeats);
}

static void code_site(struct coder *coder, void *item) {
    struct found_site *site = item;
    code_index(coder, &site->site, NONE, false);
    for (struct hs_tally *tally = site->states; tally < site->states + BLOCK_STATES; tally++) {
        code_double(coder, &tally->bytes, MAX_SUM);
        code_double(coder, &tally->count, MAX_SUM);
        code_double(coder, &tally->variance, MAX_SUM * MAX_SUM);
        code_double(coder, &tally->samples, MAX_SUM);
        code_double(coder, &tally->count_variance, MAX_SUM * MAX_SUM);
    }
    code_sum(coder, &site->seen_lost_bytes);
    code_double(coder, &site->pinned_bytes, MAX_SUM);
    CODE_LIST(coder, site->held_by, code_share);
    code_index(coder, &site->path_root, coder->findings->roots.count, true);
    CODE_LIST(coder, site->path, code_step);
}

static void code_notice(struct coder *coder, void *item) {
    code_name(coder, (const char **)item);
}

static void code_findings(struct coder *coder, void *item) {
    struct findings *findings = item;
    findings->pid = (uint32_t)coded(coder, findings->pid, UINT32_MAX);
    code_name(coder, &findings->command);
    code_name(coder, &findings->allocator);
    code_word(coder, &findings->paused_ns);
    code_flag(coder, &findings->has_every_block);
    code_flag(coder, &findings->has_requested_sizes);
    code_flag(coder, &findings->has_profile);
    code_flag(coder, &findings->may_miss_leaks);
    code_flag(coder, &findings->may_invent_leaks);
    for (size_t i = 0; i < BLOCK_STATES; i++) code_blocks(coder, &findings->states[i]);
    code_flag(coder, &findings->knows_free_memory);
    code_sum(coder, &findings->free_bytes);
    code_sum(coder, &findings->pinned_bytes);
    CODE_LIST(coder, findings->roots, code_root);
    CODE_LIST(coder, findings->classes, code_class);
    CODE_LIST(coder, findings->holders, code_holder);
    CODE_LIST(coder, findings->sites, code_site);
    CODE_LIST(coder, findings->notices, code_notice);
}

word_list findings_encode(const struct findings *findings) {
    word_list words = {0};
    struct findings copy = *findings; // coding stores back each value that it wrote
    code_group(&(struct coder){.out = &words, .findings = &copy}, code_findings, &copy);
    return words;
}

bool findings_decode(const word_list *words, struct findings *findings) {
    *findings = (struct findings){0};
    struct coder coder = {
        .at = words->items, .end = words->items + words->count, .findings = findings};
    code_group(&coder, code_findings, findings);
    return !coder.is_damaged;
}
