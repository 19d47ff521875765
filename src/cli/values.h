/* Numbers as people type them in flags. Each returns false for text that is not one. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include <stdbool.h>
#include <stddef.h>

bool parse_count(const char *text, unsigned *count);
/* K, M, G and T, alone or with "i" or "iB", are powers of 1024; with "B" they are powers of 1000.
 */
bool parse_size(const char *text, size_t *bytes);
/* Seconds, or a number with ms, s, m, h or d. */
bool parse_duration(const char *text, double *seconds);
bool parse_switch(const char *text, bool *on);
/* Whether it is one of `choices`, such as "json|csv". */
bool parse_choice(const char *text, const char *choices);

/* In the largest unit that shows it whole. */
void show_size(char *text, size_t room, size_t bytes);
void show_duration(char *text, size_t room, double seconds);

#endif
