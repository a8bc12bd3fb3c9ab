#include "report/render/formats.h"

#include "report/base/text.h"

#include <strings.h>

const struct format formats[] = {
    {"text", {".txt"}, false, render_text},
    {"json", {".json"}, false, render_json},
    {"pprof", {".pb.gz", ".pprof", ".prof"}, true, render_pprof},
    {"folded", {".folded", ".collapsed"}, false, render_folded},
    {"svg", {".svg"}, false, render_svg},
    {"html", {".html", ".htm"}, false, render_html},
    {0},
};

const struct format *format_among(const struct format *table, const char *name) {
    for (const struct format *format = table; format->name; format++)
        if (strcasecmp(format->name, name) == 0) return format;
    return NULL;
}

const struct format *format_named(const char *name) {
    return format_among(formats, name);
}

const struct format *format_of_path(const char *path) {
    for (const struct format *format = formats; format->name; format++)
        for (const char *const *suffix = format->suffixes; *suffix; suffix++)
            if (ends_with(path, *suffix)) return format;
    return NULL;
}
