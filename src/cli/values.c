#include "cli/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct unit {
    const char *names; /* the first is the one shown */
    double worth;
} unit;

/* Largest first, ending with the unit that needs no name. */
static const unit sizes[] = {{"TiB|Ti|T", 0x1p40},
                             {"TB", 1e12},
                             {"GiB|Gi|G", 0x1p30},
                             {"GB", 1e9},
                             {"MiB|Mi|M", 0x1p20},
                             {"MB", 1e6},
                             {"KiB|Ki|K", 0x1p10},
                             {"KB", 1e3},
                             {"B|", 1},
                             {NULL, 0}};
static const unit durations[] = {{"d", 86400}, {"h", 3600},   {"m|min", 60},
                                 {"s|", 1},    {"ms", 0.001}, {NULL, 0}};
static const unit counts[] = {{"", 1}, {NULL, 0}};

bool parse_choice(const char *text, const char *choices) {
    for (size_t length;; choices += length + 1) {
        length = strcspn(choices, "|");
        if (strlen(text) == length && strncasecmp(text, choices, length) == 0)
            return true;
        if (!choices[length])
            return false;
    }
}

/* NAN unless it is a number from 0 to `most`, in one of the units. */
static double parse_quantity(const char *text, const unit *units, double most) {
    char *rest;
    double number = strtod(text, &rest);
    for (; rest != text && units->names; units++)
        if (parse_choice(rest + strspn(rest, " "), units->names))
            return number >= 0 && number * units->worth <= most ? number * units->worth : NAN;
    return NAN;
}

bool parse_count(const char *text, unsigned *count) {
    double number = parse_quantity(text, counts, 1e9);
    if (number != floor(number))
        return false;
    *count = (unsigned)number;
    return true;
}

bool parse_size(const char *text, size_t *bytes) {
    double number = parse_quantity(text, sizes, 0x1p60);
    if (isnan(number))
        return false;
    *bytes = (size_t)number;
    return true;
}

bool parse_duration(const char *text, double *seconds) {
    *seconds = parse_quantity(text, durations, 1e9);
    return !isnan(*seconds);
}

bool parse_switch(const char *text, bool *on) {
    *on = parse_choice(text, "1|true|yes|on");
    return *on || parse_choice(text, "0|false|no|off");
}

static void show_quantity(char *text, size_t room, double value, const unit *units) {
    while (units[1].names && fmod(value, units->worth) != 0)
        units++;
    snprintf(text, room, "%.15g%.*s", value / units->worth, (int)strcspn(units->names, "|"),
             units->names);
}

void show_size(char *text, size_t room, size_t bytes) {
    show_quantity(text, room, (double)bytes, sizes);
}

void show_duration(char *text, size_t room, double seconds) {
    show_quantity(text, room, seconds, durations);
}
