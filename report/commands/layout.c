#include "report/commands/layout.h"

#include "report/base/error.h"

#include <string.h>

static bool choose_table(const struct flag *flag, struct text_layout *layout, text_table *table) {
    if (layout->flag && layout->flag != flag->name)
        return complain("--%s and --%s ask for different tables. Give one of them.", layout->flag,
                        flag->name);
    layout->flag = flag->name;
    layout->table = table;
    return true;
}

static bool choose_grouping(const struct flag *flag, const char *value,
                            struct text_layout *layout) {
    static const char *const names[] = {[GROUP_FUNCTION] = "function",
                                        [GROUP_LINE] = "line",
                                        [GROUP_MODULE] = "module",
                                        [GROUP_THREAD] = "thread"};
    if (strcasecmp(value, "stack") == 0) return choose_table(flag, layout, put_stack_table);
    for (enum grouping grouping = 0; grouping < COUNT_OF(names); grouping++) {
        if (strcasecmp(value, names[grouping]) != 0) continue;
        layout->grouping = grouping;
        return choose_table(flag, layout, put_group_table);
    }
    return complain("--%s %s is not a grouping. Try function, line, module, thread or stack.",
                    flag->name, value);
}

static bool choose_function(const struct flag *flag, const char *value,
                            struct text_layout *layout) {
    if (!*value) return complain("--%s needs a function's name", flag->name);
    if (layout->function)
        return complain("--%s may be given once. For several functions, try --list 'one|another'.",
                        flag->name);
    layout->function = value;
    return choose_table(flag, layout, put_listing);
}

bool parse_layout(const struct flag *flag, const char *value, struct text_layout *layout) {
    if (strcmp(flag->name, "by") == 0) return choose_grouping(flag, value, layout);
    if (strcmp(flag->name, "tree") == 0) return choose_table(flag, layout, put_call_tree);
    if (strcmp(flag->name, "list") == 0) return choose_function(flag, value, layout);
    if (strcmp(flag->name, "source") == 0) return add_directory(flag, value, &layout->sources);
    layout->by_cumulative = true;
    return true;
}

bool settle_layout(struct text_layout *layout, bool is_text, bool shows_histograms) {
    if (layout->by_cumulative && !layout->table) {
        layout->table = put_group_table;
        layout->flag = "cum";
    }
    if (layout->by_cumulative &&
        (layout->table != put_group_table || layout->grouping == GROUP_THREAD))
        return complain("--cum sorts only the tables by function, line and module");
    if (layout->sources.count && layout->table != put_listing)
        return complain("--source is for --list FUNCTION");
    if (!layout->table) return true;
    if (shows_histograms)
        return complain("--sizes is for the table of sites. Leave out --%s.", layout->flag);
    return is_text || complain("--%s is for text only. --focus and --ignore narrow every format.",
                               layout->flag);
}
