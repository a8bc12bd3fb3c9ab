// docs/leaks.md lists the fields.
#include "report/render/leaks.h"
#include "report/base/words.h"
#include "report/render/json/parts.h"

#include <inttypes.h>

static const char *const verdicts[] = {[VERDICT_GROWING] = "growing",
                                       [VERDICT_UNSURE] = "unsure",
                                       [VERDICT_UNKNOWN] = "unknown",
                                       [VERDICT_NEVER_FREED] = "never_freed"};

static void put_frames(struct json *json, const struct model *model, uint32_t site, size_t depth) {
    json_begin_array(json, "frames");
    struct walk walk = walk_from(model, model->sites.items[site].node);
    for (size_t i = 0; i < depth && walk.frame != NONE; i++, walk_out(model, &walk))
        put_json_frame(json, model, &model->frames.items[walk.frame],
                       model->frames.items[model->nodes.items[walk.node].frame].address);
    json_end_array(json);
}

static void put_object(struct json *json, const struct model *model, const struct object *object) {
    json_put_uint(json, "size_bytes", object->size_bytes);
    json_put_string(json, "address", say("0x%" PRIx64, object->address).text);
    json_put_seconds(json, "born_seconds", object->born_ns);
    json_put_fixed(json, "age_seconds", object_age_seconds(model, object), 6);
    json_put_fixed(json, "heap_bytes_at_birth", object->heap_bytes, 0);
    json_put_string(json, "thread", model->parts.items[object->part].thread);
}

static void put_suspect(struct json *json, const struct model *model,
                        const struct suspect *suspect) {
    const struct growth *growth = &suspect->growth;
    const struct hs_tally *live = &suspect->sums.views[VIEW_LIVE];
    struct interval interval = sums_interval(&suspect->sums, VIEW_LIVE);
    json_line(json, 2);
    json_begin_object(json, NULL);
    json_put_string(json, "verdict", verdicts[growth->verdict]);
    json_put_uint(json, "pid", model->processes.items[suspect->process].header.pid);
    json_put_fixed(json, "bytes_per_second", growth->bytes_per_second, 3);
    json_put_fixed(json, "bytes_per_second_low", growth->rate.low, 3);
    json_put_fixed(json, "bytes_per_second_high", growth->rate.high, 3);
    json_put_fixed(json, "since_seconds", growth->since_seconds, 3);
    json_put_fixed(json, "bytes", live->bytes, 0);
    json_put_fixed(json, "bytes_low", interval.low, 0);
    json_put_fixed(json, "bytes_high", interval.high, 0);
    json_put_fixed(json, "count", live->count, 0);
    json_put_fixed(json, "samples", live->samples, 0);
    json_put_bool(json, "freed_at_exit", growth->is_freed_at_exit);
    json_put_uint(json, "stacks", suspect->stacks);
    if (suspect->oldest) {
        json_begin_object(json, "oldest");
        put_object(json, model, suspect->oldest);
        json_end_object(json);
    } else {
        json_put_null(json, "oldest");
    }
    put_frames(json, model, suspect->site, suspect->depth);
    json_end_object(json);
}

static void put_old_object(struct json *json, const struct model *model,
                           const struct old_object *old) {
    const struct site_part *part = &model->parts.items[old->object->part];
    json_line(json, 2);
    json_begin_object(json, NULL);
    put_object(json, model, old->object);
    json_put_uint(json, "pid", model->processes.items[part->process].header.pid);
    json_put_uint(json, "span_bytes", old->span_bytes);
    put_frames(json, model, part->site, SIZE_MAX);
    json_end_object(json);
}

void render_leaks_json(FILE *out, const struct model *model, const struct render_options *options) {
    const struct leaks *leaks = options->leaks;
    struct json json = begin_json(out);
    json_line(&json, 1);
    put_json_process(&json, "process", model, first_process(model));
    json_line(&json, 1);
    json_put_bool(&json, "too_short", !leaks->judged_processes);
    json_put_fixed(&json, "suppressed_bytes", leaks->suppressed_bytes, 0);
    put_json_notices(&json, (const char *const *)leaks->notices.items, leaks->notices.count);
    json_line(&json, 1);
    json_begin_array(&json, "suspects");
    for (size_t i = 0; i < leaks->suspects.count; i++)
        put_suspect(&json, model, &leaks->suspects.items[i]);
    json_end_array(&json);
    json_line(&json, 1);
    json_begin_array(&json, "objects");
    for (size_t i = 0; i < leaks->objects.count; i++)
        put_old_object(&json, model, &leaks->objects.items[i]);
    json_end_array(&json);
    json_finish(&json);
}
