#include "report/render/diff.h"
#include "report/render/json/parts.h"

#include <math.h>

// Adding zero turns -0 into 0.
static void put_sides(struct json *json, enum measure measure, double before, double after) {
    json_put_fixed(json, say("before_%s", measure_names[measure]).text, before, 0);
    json_put_fixed(json, say("after_%s", measure_names[measure]).text, after, 0);
    json_put_fixed(json, say("change_%s", measure_names[measure]).text, round(after - before) + 0,
                   0);
}

// The interval and the verdict are of the measure that was compared. The bytes are always given.
static void put_change(struct json *json, enum measure measure, const struct change *change,
                       const double bytes[SIDES]) {
    struct interval interval = change_interval(change);
    if (measure != MEASURE_BYTES) put_sides(json, MEASURE_BYTES, bytes[BEFORE], bytes[AFTER]);
    put_sides(json, measure, change->sides[BEFORE].value, change->sides[AFTER].value);
    json_put_fixed(json, "change_low", round(interval.low) + 0, 0);
    json_put_fixed(json, "change_high", round(interval.high) + 0, 0);
    json_put_bool(json, "significant", change->is_real);
}

static void put_site(struct json *json, const struct comparison *comparison,
                     const struct branch *site) {
    json_line(json, 2);
    json_begin_object(json, NULL);
    json_put_string(json, "function", site->name);
    json_put_string(json, "renamed_from", former_name(comparison, site));
    json_put_string(json, "file", site->file);
    put_change(json, comparison->measure, &site->change, site->mean_bytes);
    json_begin_array(json, "callers");
    while ((site = leading_caller(comparison, site))) json_put_string(json, NULL, site->name);
    json_end_array(json);
    json_end_object(json);
}

void render_diff_json(FILE *out, const struct model *model, const struct render_options *options) {
    (void)model;
    const struct comparison *comparison = options->comparison;
    struct json json = begin_json(out);
    json_put_string(&json, "view", view_names[comparison->view]);
    json_put_string(&json, "measure", measure_names[comparison->measure]);
    for (enum side side = 0; side < SIDES; side++) {
        json_line(&json, 1);
        put_json_process(&json, side == BEFORE ? "before" : "after", &comparison->models[side],
                         first_process(&comparison->models[side]));
    }
    put_json_notices(&json, comparison->notices.items, comparison->notices.count);
    json_line(&json, 1);
    json_begin_object(&json, "totals");
    const struct estimate *bytes = comparison->whole_bytes.sides;
    put_change(&json, comparison->measure, &comparison->whole,
               (const double[]){bytes[BEFORE].value, bytes[AFTER].value});
    json_put_uint(&json, "before_runs", comparison->runs[BEFORE].count);
    json_put_uint(&json, "after_runs", comparison->runs[AFTER].count);
    json_end_object(&json);
    json_line(&json, 1);
    json_begin_array(&json, "sites");
    for (size_t i = 0; i < comparison->sites.count; i++)
        put_site(&json, comparison, comparison->sites.items[i]);
    json_end_array(&json);
    json_finish(&json);
}
