/* The option `constraints`: a list of {"measure", "at_most", "at_least"}. A query, and so a flag or
 * a table of scenarios, writes it as settings instead: {"cost.at_most": 100}. */
#ifndef FORMATS_CONSTRAINTS_H
#define FORMATS_CONSTRAINTS_H

#include "formats/values.h"
#include "model/constraint.h"

#include <mdpd/model.h>

/* Whether there is any. An empty list is none. */
bool request_has_constraints(const json_t *members);

/* As settings, there is one for each measure, in the order in which they are first named. */
bool read_constraints(const json_t *members, const mdpd_model *model, constraint_list *list,
                      mdpd_error *error);

/* Whether the option is a list or one item of it, rather than settings. */
bool constraints_are_listed(const json_t *given);
/* Adds a list's limits to `settings`, so that a later layer can change one of them. False when out
 * of memory. */
bool constraints_to_settings(const json_t *list, json_t *settings);

#endif
