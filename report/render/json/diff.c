#include "report/render/diff.h"
#include "report/render/json/parts.h"
#include "report/render/json/quote.h"

#include <math.h>

// Adding zero turns -0 into 0.
static void put_change(FILE *out, const struct change *change) {
    struct interval interval = change_interval(change);
    fprintf(out,
            "\"before_bytes\": %.0f, \"after_bytes\": %.0f, \"change_bytes\": %.0f, "
            "\"change_low\": %.0f, \"change_high\": %.0f, \"significant\": %s",
            change->sides[BEFORE].bytes, change->sides[AFTER].bytes, round(change->bytes) + 0,
            round(interval.low) + 0, round(interval.high) + 0, change->is_real ? "true" : "false");
}

static void put_site(FILE *out, const struct comparison *comparison, const struct branch *site) {
    fputs("\n  {\"function\": ", out);
    put_json_string(out, site->name);
    fputs(", \"file\": ", out);
    put_json_string(out, site->file);
    fputs(", ", out);
    put_change(out, &site->change);
    fputs(", \"callers\": [", out);
    for (const char *comma = ""; (site = leading_caller(comparison, site)); comma = ", ") {
        fputs(comma, out);
        put_json_string(out, site->name);
    }
    fputs("]}", out);
}

void render_diff_json(FILE *out, const struct model *model, const struct render_options *options) {
    (void)model;
    const struct comparison *comparison = options->comparison;
    fprintf(out, "{\"schema\": 1, \"view\": \"%s\"", view_names[comparison->view]);
    for (enum side side = 0; side < SIDES; side++) {
        fprintf(out, ",\n \"%s\": ", side == BEFORE ? "before" : "after");
        put_json_process(out, &comparison->models[side], first_process(&comparison->models[side]));
    }
    fputs(",\n \"notices\": ", out);
    put_json_strings(out, comparison->notices.items, comparison->notices.count);
    fputs(",\n \"totals\": {", out);
    put_change(out, &comparison->whole);
    fputs("},\n \"sites\": [", out);
    for (size_t i = 0; i < comparison->sites.count; i++) {
        if (i) fputc(',', out);
        put_site(out, comparison, comparison->sites.items[i]);
    }
    fputs("]}\n", out);
}
