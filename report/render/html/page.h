// One self-contained page: web/page.html, with each {{NAME}} in it filled in.
#ifndef HEAPSIEVE_REPORT_RENDER_HTML_PAGE_H
#define HEAPSIEVE_REPORT_RENDER_HTML_PAGE_H

#include "report/render/formats.h"
#include "report/render/json/writer.h"

// Defines a string. The assembler reads the files, so that no program has to run when building for
// another machine.
#define WEB(file) ".incbin \"report/render/web/" file "\"\n"
#define EMBED(name, files)                                                           \
    __asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n" files ".byte 0\n" \
            ".popsection");                                                          \
    extern const char(name)[]

// Every page's script has these, after it has defined VIEWS.
#define FLAME_SCRIPTS WEB("tree.js") WEB("flame.js") WEB("controls.js")

extern const char web_style[];

// Writes the text up to the next hole, and returns that hole; or writes it all, and returns NULL.
const char *put_until_hole(FILE *out, const char **rest);

struct web_page {
    const char *command; // any text
    const char *main;    // HTML, in which {{flame}} stands for the flame graph
    const char *keys;    // HTML
    const char *script;  // follows those that read the data and keep the state
    void (*put_data)(struct json *json, const struct model *model,
                     const struct render_options *options); // members of an object
};

void put_web_page(FILE *out, const struct web_page *page, const struct model *model,
                  const struct render_options *options);

#endif
