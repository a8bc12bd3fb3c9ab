// One self-contained page: web/page.html, with each {{NAME}} in it filled in.
#include "report/base/text.h"
#include "report/model/labels.h"
#include "report/render/html/data.h"
#include "report/render/markup.h"

#include <stdlib.h>
#include <string.h>

// The assembler reads the files, so that no program has to run when building for another machine.
#define WEB(file) ".incbin \"report/render/web/" file "\"\n"
#define EMBED(name, files)                                                           \
    __asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n" files ".byte 0\n" \
            ".popsection")

extern const char web_page[], web_style[], web_script[];
EMBED(web_page, WEB("page.html"));
EMBED(web_style, WEB("page.css"));
// clang-format off
EMBED(web_script, WEB("interval.js") WEB("words.js") WEB("dom.js") WEB("profile.js") WEB("state.js")
      WEB("overview.js") WEB("toolbar.js") WEB("curve.js") WEB("timeline.js") WEB("tree.js")
      WEB("flame.js") WEB("table.js") WEB("details.js") WEB("histograms.js") WEB("main.js"));
// clang-format on

static void put_data(FILE *out, const struct model *model, const struct render_options *options) {
    struct json *json = &(struct json){.out = out, .is_embedded = true};
    json_begin_object(json, NULL);
    json_put_string(json, "view", view_names[options->view]);
    json_put_string(json, "version", HEAPSIEVE_VERSION);
    json_put_number(json, "isFiltered", model->is_filtered);
    PUT_LIST(json, "views", VIEW_COUNT, put_page_string(json, NULL, view_names[i]));
    PUT_LIST(json, "notices", model->notices.count,
             put_page_string(json, NULL, model->notices.items[i]));
    put_page_processes(json, model);
    put_page_leaks(json, model, options);
    put_page_stacks(json, model, options);
    put_page_amounts(json, model);
    json_end_object(json);
}

void render_html(FILE *out, const struct model *model, const struct render_options *options) {
    char *command = command_label(model, first_process(model));
    const char *rest = web_page;
    for (const char *hole; (hole = strstr(rest, "{{")); rest = strstr(hole, "}}") + 2) {
        fwrite(rest, 1, (size_t)(hole - rest), out);
        if (starts_with(hole, "{{command}}")) put_markup_text(out, command);
        if (starts_with(hole, "{{style}}")) fputs(web_style, out);
        if (starts_with(hole, "{{script}}")) fputs(web_script, out);
        if (starts_with(hole, "{{data}}")) put_data(out, model, options);
    }
    fputs(rest, out);
    free(command);
}
