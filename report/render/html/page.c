#include "report/render/html/page.h"

#include "report/base/text.h"
#include "report/render/markup.h"

#include <string.h>

EMBED(web_frame, WEB("page.html"));
EMBED(web_flame, WEB("flame.html"));
EMBED(web_style, WEB("page.css"));
EMBED(web_script, WEB("interval.js") WEB("words.js") WEB("dom.js") WEB("profile.js") WEB("names.js")
                      WEB("state.js") WEB("search.js"));

const char *put_until_hole(FILE *out, const char **rest) {
    const char *hole = strstr(*rest, "{{");
    fwrite(*rest, 1, hole ? (size_t)(hole - *rest) : strlen(*rest), out);
    if (hole) *rest = strstr(hole, "}}") + 2;
    return hole;
}

static void put_main(FILE *out, const char *rest) {
    while (put_until_hole(out, &rest)) fputs(web_flame, out);
}

void put_web_page(FILE *out, const struct web_page *page, const struct model *model,
                  const struct render_options *options) {
    for (const char *rest = web_frame, *hole; (hole = put_until_hole(out, &rest));) {
        if (starts_with(hole, "{{command}}")) put_markup_text(out, page->command);
        if (starts_with(hole, "{{style}}")) fputs(web_style, out);
        if (starts_with(hole, "{{main}}")) put_main(out, page->main);
        if (starts_with(hole, "{{keys}}")) fputs(page->keys, out);
        if (starts_with(hole, "{{script}}")) fprintf(out, "%s%s", web_script, page->script);
        if (!starts_with(hole, "{{data}}")) continue;
        struct json json = {.out = out, .is_embedded = true};
        json_begin_object(&json, NULL);
        json_put_string(&json, "version", HEAPSIEVE_VERSION);
        page->put_data(&json, model, options);
        json_end_object(&json);
    }
}
