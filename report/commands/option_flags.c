#include "report/commands/option_flags.h"

#include "report/base/text.h"
#include "report/run/environment.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// A flag only sets its variable, which thus overrides the one that we were given.
static bool set_option(const struct flag *flag, const char *value, void *unused) {
    (void)unused;
    const struct hs_option *option = flag->data;
    char *label = text_format("--%s ", flag->name);
    bool good = environment_check(option, label, value, &(struct hs_settings){0});
    if (good) environment_set(option->name, value);
    free(label);
    return good;
}

struct flag option_flag(const struct hs_option *option, struct string_pool *strings) {
    char *name = text_copy(option->name);
    for (char *c = name; *c; c++) *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
    char *help = text_format("%s (default: %s)", option->help, option->fallback);
    struct flag flag = {.name = intern(strings, name),
                        .letter = strcmp(name, "output") == 0 ? 'o' : '\0',
                        .value = option->value,
                        .help = intern(strings, help),
                        .apply = set_option,
                        .data = option};
    free(help);
    free(name);
    return flag;
}
