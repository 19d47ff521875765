#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(mdpd_error *error, mdpd_code code, const char *pointer, const char *format, ...) {
    /* Built aside, since the arguments may quote the error that this one replaces. */
    mdpd_error made = {.code = code};
    snprintf(made.pointer, sizeof made.pointer, "%s", pointer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.detail, sizeof made.detail, format, arguments);
    va_end(arguments);
    *error = made;
}
