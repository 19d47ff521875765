/* The option `start`. */
#ifndef FORMATS_START_H
#define FORMATS_START_H

#include "formats/label_input.h"
#include "model/start.h"

/* Accepts a NULL `value`. Free `start->weights` even on failure. */
bool read_start(label_space states, const json_t *value, start_states *start, mdpd_error *error);

#endif
