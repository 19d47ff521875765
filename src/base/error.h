/* Filling an mdpd_error. Each call returns false, so that a caller can `return fail(...)`. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <mdpd/error.h>
#include <stdbool.h>

/* Text that is cut short, or that quotes bad bytes, may not be UTF-8: mend it where it leaves. */
__attribute__((format(printf, 4, 5))) void error_set(mdpd_error *error, mdpd_code code,
                                                     const char *pointer, const char *format, ...);

/* Macros, so that static analysis sees the false. */
#define fail(error, code, ...) (error_set(error, code, "", __VA_ARGS__), false)
#define fail_at(error, pointer, ...) (error_set(error, MDPD_INVALID, pointer, __VA_ARGS__), false)

#endif
