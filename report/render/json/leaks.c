// docs/leaks.md lists the fields.
#include "report/render/leaks.h"
#include "report/render/json/parts.h"
#include "report/render/json/quote.h"

#include <inttypes.h>

static const char *const verdicts[] = {[VERDICT_GROWING] = "growing",
                                       [VERDICT_UNSURE] = "unsure",
                                       [VERDICT_UNKNOWN] = "unknown",
                                       [VERDICT_NEVER_FREED] = "never_freed"};

static void put_frames(FILE *out, const struct model *model, uint32_t site, size_t depth) {
    fputs("\"frames\": [", out);
    struct walk walk = walk_from(model, model->sites.items[site].node);
    for (size_t i = 0; i < depth && walk.frame != NONE; i++, walk_out(model, &walk)) {
        if (i) fputs(", ", out);
        put_json_frame(out, model, &model->frames.items[walk.frame],
                       model->frames.items[model->nodes.items[walk.node].frame].address);
    }
    fputc(']', out);
}

// Leaves the object open.
static void put_object(FILE *out, const struct model *model, const struct object *object) {
    fprintf(out,
            "{\"size_bytes\": %" PRIu64 ", \"address\": \"0x%" PRIx64 "\", \"born_seconds\": %.6f, "
            "\"age_seconds\": %.6f, \"heap_bytes_at_birth\": %.0f, \"thread\": ",
            object->size_bytes, object->address, (double)object->born_ns / 1e9,
            object_age_seconds(model, object), object->heap_bytes);
    put_json_string(out, model->parts.items[object->part].thread);
}

static void put_suspect(FILE *out, const struct model *model, const struct suspect *suspect) {
    const struct growth *growth = &suspect->growth;
    const struct hs_tally *live = &suspect->sums.views[VIEW_LIVE];
    struct interval interval = sums_interval(&suspect->sums, VIEW_LIVE);
    fprintf(out,
            "{\"verdict\": \"%s\", \"pid\": %" PRIu32 ", \"bytes_per_second\": %.3f, "
            "\"bytes_per_second_low\": %.3f, \"bytes_per_second_high\": %.3f, "
            "\"since_seconds\": %.3f, \"bytes\": %.0f, \"bytes_low\": %.0f, \"bytes_high\": %.0f, "
            "\"count\": %.0f, \"samples\": %.0f, \"freed_at_exit\": %s, \"stacks\": %" PRIu32
            ", \"oldest\": ",
            verdicts[growth->verdict], model->processes.items[suspect->process].header.pid,
            growth->bytes_per_second, growth->rate.low, growth->rate.high, growth->since_seconds,
            live->bytes, interval.low, interval.high, live->count, live->samples,
            growth->is_freed_at_exit ? "true" : "false", suspect->stacks);
    if (suspect->oldest) put_object(out, model, suspect->oldest);
    fputs(suspect->oldest ? "}, " : "null, ", out);
    put_frames(out, model, suspect->site, suspect->depth);
    fputc('}', out);
}

static void put_old_object(FILE *out, const struct model *model, const struct old_object *old) {
    const struct site_part *part = &model->parts.items[old->object->part];
    put_object(out, model, old->object);
    fprintf(out, ", \"pid\": %" PRIu32 ", \"span_bytes\": %" PRIu64 ", ",
            model->processes.items[part->process].header.pid, old->span_bytes);
    put_frames(out, model, part->site, SIZE_MAX);
    fputc('}', out);
}

void render_leaks_json(FILE *out, const struct model *model, const struct render_options *options) {
    const struct leaks *leaks = options->leaks;
    fputs("{\"schema\": 1,\n \"process\": ", out);
    put_json_process(out, model, first_process(model));
    fprintf(out, ",\n \"too_short\": %s, \"suppressed_bytes\": %.0f,\n \"notices\": ",
            leaks->judged_processes ? "false" : "true", leaks->suppressed_bytes);
    put_json_strings(out, (const char *const *)leaks->notices.items, leaks->notices.count);
    fputs(",\n \"suspects\": [", out);
    for (size_t i = 0; i < leaks->suspects.count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        put_suspect(out, model, &leaks->suspects.items[i]);
    }
    fputs("],\n \"objects\": [", out);
    for (size_t i = 0; i < leaks->objects.count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        put_old_object(out, model, &leaks->objects.items[i]);
    }
    fputs("]}\n", out);
}
