/* A state or action that is labelled by variable, as callers write it: a list of its values, that
 * list as text, or an object of them by name. With one variable, the value alone will do. */
#ifndef FORMATS_BY_VARIABLE_H
#define FORMATS_BY_VARIABLE_H

#include "formats/label_input.h"

bool read_by_variable(label_space space, const json_t *value, const path *place, uint32_t *index,
                      mdpd_error *error);

/* The same as a position for each variable, which need not make a member of the set. */
bool read_variable_positions(const variables *by, const char *noun, const json_t *value,
                             const path *place, uint32_t *positions, mdpd_error *error);

/* As read_labels, but an object may leave variables out, and then stands for every member that has
 * the values which it gives. It may also give a variable a sample of its values. */
bool read_slice(label_space space, const json_t *value, const path *place, uint32_t **indices,
                uint32_t *count, mdpd_error *error);

/* Whether any key of the object names a variable, or an array of them. */
bool is_keyed_by_variable(const variables *by, const json_t *object);

#endif
