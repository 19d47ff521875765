/* Text, JSON and files that last until the test ends, so that a test frees nothing. Criterion gives
 * each test a process of its own. */
#ifndef SUPPORT_SCRATCH_H
#define SUPPORT_SCRATCH_H

#include "base/alarm.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>

/* Seconds after which any wait fails. Generous, for sanitizers on a loaded machine. */
#define PATIENCE 90.0

/* A list of strings that ends with NULL. */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define WAIT_UNTIL(condition)                                                                      \
    for (double give_up = clock_seconds() + PATIENCE; !(condition); alarm_sleep(0.005))            \
    cr_assert(clock_seconds() < give_up, "still not so: %s", #condition)

#define assert_contains(text, part)                                                                \
    cr_assert(strstr(text, part), "no \"%s\" in: %.2000s", part, text)

/* Each takes what it is given, which may be NULL, and returns it. */
void *scratch_keep(void *block_from_malloc);
json_t *scratch_keep_json(json_t *value);

__attribute__((format(printf, 1, 2))) char *scratch_format(const char *format, ...);

/* A new path, at which there is nothing yet. Its name ends with `name`. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const void *data, size_t length);

/* With a NUL after it. `length` may be NULL. */
char *scratch_read(const char *path, size_t *length);

/* The member at a path such as "history/0/residual", or NULL. An index of -1 is the last. */
json_t *json_at(json_t *value, const char *path);
/* These fail the test unless it is there, and of that type. */
double number_at(json_t *value, const char *path);
const char *string_at(json_t *value, const char *path);

#endif
