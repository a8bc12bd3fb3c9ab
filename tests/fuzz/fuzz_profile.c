// Profiles and snapshots, through to every format. Whatever reads must also survive a snapshot.
#include "report/load/selection.h"
#include "report/model/merge.h"
#include "report/render/formats.h"
#include "report/render/leaks.h"
#include "report/render/scan.h"
#include "report/scan/gate.h"
#include "report/snapshot/compose.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

// The linker puts these in place of the real ones, so that no input leads to a file or a server.
int __wrap_open_regular(void) {
    return -1;
}

int __wrap_fetch_debug_file(void) {
    return -1;
}

static bool add_snapshot(const struct profile_file *file, void *out) {
    struct model model = {0};
    struct naming naming = {.model = &model};
    bool composed = compose_snapshot(out, &naming, file, 0, false);
    naming_free(&naming);
    model_free(&model);
    return composed;
}

static void render_leaks(FILE *out, const struct model *model, struct render_options options) {
    struct leaks leaks = leaks_find(model, &(struct leak_options){.samples = 4});
    options.leaks = &leaks;
    render_leaks_text(out, model, &options);
    render_leaks_json(out, model, &options);
    leaks_free(&leaks);
}

static void render_scan(FILE *out, const struct model *model, struct render_options options) {
    struct scan_summary scan = {0};
    const struct suppressions suppressions = {{(char *[]){"order"}, 1, 1}};
    if (scan_summary_finish(&scan, model, &suppressions)) {
        options.scan = &scan;
        render_scan_text(out, model, &options);
        render_scan_json(out, model, &options);
        render_scan_html(out, model, &options);
        gate_scan(&scan, (struct scan_limit){"0", 0}, true);
    }
    scan_summary_free(&scan);
}

// Returns whether the file was sound, and adds its snapshot to `copy` unless that is NULL.
static bool render(FILE *in, FILE *copy, enum view view) {
    char name[32], *path = name;
    fflush(in);
    snprintf(name, sizeof name, "/proc/self/fd/%d", fileno(in));
    const struct targets targets = {.paths = {&path, 1, 1}};
    struct model model;
    bool sound = model_load_detailed(&model, &targets, (directory_list){0});
    struct render_options options = {
        .view = view, .columns = 80, .alloc_fns = &(struct string_pool){0}};
    FILE *out = allocated(fopen("/dev/null", "w"));
    for (const struct format *format = formats; sound && format->name; format++)
        format->render(out, &model, &options);
    if (sound) render_leaks(out, &model, options);
    if (sound) render_scan(out, &model, options);
    fclose(out);
    model_free(&model);
    struct omissions omissions = {0};
    if (sound && copy) select_profiles(&targets, add_snapshot, copy, &omissions);
    omissions_free(&omissions);
    return sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    FILE *in = allocated(fdopen(memfd_create("input", 0), "w"));
    FILE *copy = allocated(fdopen(memfd_create("copy", 0), "w"));
    fwrite(data, 1, bytes, in);
    enum view view = (enum view)(bytes / HS_WORD_BYTES % VIEW_COUNT);
    if (render(in, copy, view) && !render(copy, NULL, view)) abort();
    fclose(copy);
    fclose(in);
    return 0;
}
