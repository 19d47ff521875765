/* Text on its way out of the process. */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A JSON string of the first kilobytes of `text`, with U+FFFD for each byte that is not UTF-8. */
json_t *text_to_json(const char *text);

/* Appends `value`, which it frees, to `text` as compact JSON. NULL is a failed allocation. */
struct buffer;
bool text_append_json(struct buffer *text, json_t *value);

/* Overwrites the control characters, on which a terminal would act. */
void text_blank_controls(char *text, char blank);

typedef struct timestamp {
    char text[32];
} timestamp;

/* RFC 3339 in UTC, from milliseconds since 1970. */
timestamp text_timestamp(int64_t milliseconds);

/* 128 random bits in hex: nobody can guess one. */
typedef struct random_id {
    char text[33];
} random_id;

random_id text_random_id(void);
bool text_is_random_id(const char *text);

/* Takes as long wherever the two differ. */
bool text_equals_secret(const char *given, const char *secret);

#endif
