// The page's leak suspects, as `heapsieve leaks` finds them.
#include "report/render/leaks.h"
#include "report/base/text.h"
#include "report/render/html/data.h"

enum { MOST_SUSPECTS = 50 };

static void put_estimate(FILE *out, const char *name, double bytes, struct interval interval) {
    fprintf(out, ",\"%s\":{\"bytes\":", name);
    put_page_number(out, bytes);
    put_number_member(out, "low", interval.low);
    put_number_member(out, "high", interval.high);
    fputc('}', out);
}

static void put_suspect(FILE *out, const struct suspect *suspect) {
    static const char *const verdicts[] = {[VERDICT_GROWING] = "growing",
                                           [VERDICT_UNSURE] = "unsure",
                                           [VERDICT_UNKNOWN] = "unknown",
                                           [VERDICT_NEVER_FREED] = "unfreed"};
    const struct growth *growth = &suspect->growth;
    fprintf(out, "{\"verdict\":\"%s\"", verdicts[growth->verdict]);
    put_number_member(out, "site", suspect->site);
    put_number_member(out, "process", suspect->process);
    put_number_member(out, "stacks", suspect->stacks);
    put_number_member(out, "depth", suspect->stacks > 1 ? (double)suspect->depth : 0);
    put_number_member(out, "freedAtExit", growth->is_freed_at_exit);
    put_number_member(out, "bytesAtEnd", growth->bytes_at_end);
    put_estimate(out, "live", suspect->sums.views[VIEW_LIVE].bytes,
                 sums_interval(&suspect->sums, VIEW_LIVE));
    put_estimate(out, "rate", growth->bytes_per_second, growth->rate);
    fputc('}', out);
}

void put_page_leaks(FILE *out, const struct model *model, const struct render_options *options) {
    if (options->is_one_epoch) return; // the live sums no longer continue the histories
    struct leak_options leak_options = {0};
    if (options->alloc_fns) leak_options.alloc_fns = *options->alloc_fns;
    struct leaks leaks = leaks_find(model, &leak_options);
    size_t count = leaks.suspects.count, common_notices = model->notices.count;
    open_table(out, "leaks", count);
    put_text_member(out, "answer", describe_answer(&leaks));
    PUT_LIST(out, "notices", leaks.notices.count - common_notices,
             put_page_string(out, leaks.notices.items[common_notices + i]));
    PUT_LIST(out, "suspects", count < MOST_SUSPECTS ? count : MOST_SUSPECTS,
             put_suspect(out, &leaks.suspects.items[i]));
    fputc('}', out);
    leaks_free(&leaks);
}
