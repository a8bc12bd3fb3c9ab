#include "report/base/error.h"

#include "report/base/memory.h"
#include "report/base/progress.h"
#include "report/base/text.h"

#include <stdlib.h>

bool complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = text_vformat(format, arguments);
    va_end(arguments);
    char *line = text_printable(message);
    progress_end();
    fprintf(stderr, "heapsieve: %s\n", line);
    free(line);
    free(message);
    return false;
}
