// The report as a page.
#include "report/model/labels.h"
#include "report/render/advice.h"
#include "report/render/html/data.h"
#include "report/render/html/page.h"

EMBED(web_report, WEB("report.html"));
EMBED(web_report_keys, WEB("report_keys.html"));
// clang-format off
EMBED(web_report_script, WEB("views.js") WEB("overview.js") WEB("toolbar.js") WEB("curve.js")
      WEB("timeline.js") FLAME_SCRIPTS WEB("table.js") WEB("details.js") WEB("histograms.js")
      WEB("advice.js") WEB("main.js"));
// clang-format on

static void put_data(struct json *json, const struct model *model,
                     const struct render_options *options) {
    json_put_string(json, "view", view_names[options->view]);
    json_put_string(json, "measure", measure_names[model->measure]);
    json_put_number(json, "isFiltered", model->is_filtered);
    PUT_LIST(json, "views", VIEW_COUNT, put_page_string(json, NULL, view_names[i]));
    PUT_LIST(json, "notices", model->notices.count,
             put_page_string(json, NULL, model->notices.items[i]));
    put_page_string(json, "fewSamplesAdvice", FEW_SAMPLES_ADVICE);
    put_page_string(json, "mappingAdvice", recording_advice(model, VIEW_MAPPED));
    put_page_processes(json, model);
    put_page_leaks(json, model, options);
    put_page_stacks(json, model, options);
    put_page_amounts(json, model);
}

void render_html(FILE *out, const struct model *model, const struct render_options *options) {
    char *command = command_label(model, first_process(model));
    struct web_page page = {command, web_report, web_report_keys, web_report_script, put_data};
    put_web_page(out, &page, model, options);
    free(command);
}
