/* What a request says about measures. */
#ifndef FORMATS_MEASURES_H
#define FORMATS_MEASURES_H

#include "formats/values.h"
#include "model/measures.h"

/* Whether `include` has the word. */
bool request_includes(const json_t *members, const char *word);
/* Whether the request names the measure, however loosely; or, for a name with no data, any. */
bool request_names_measure(const json_t *members, span name);
/* Whether it names any, or includes them all. */
bool request_uses_measures(const json_t *members);

/* Whether the amounts of this measure are needed for more than the weighted sum, in a model that
 * has to work them out. A start asks for all of them only `with_a_start`. */
bool request_needs_amounts(const json_t *members, span name, bool with_a_start);
/* Whether the answer gives the measure's value, where it has a start or includes measures. */
bool request_reports_measure(const json_t *members, const mdpd_model *model, uint32_t measure);

/* Each refuses a name that the model lacks, with those that it has. */
bool find_measure(const mdpd_model *model, span name, const path *place, uint32_t *measure,
                  mdpd_error *error);
bool read_measure(const mdpd_model *model, const json_t *name, const path *place, uint32_t *measure,
                  mdpd_error *error);

/* Those that the key `measures` lists. */
bool check_measures_to_report(const json_t *members, const mdpd_model *model, mdpd_error *error);

/* Fills `weights`, one a measure, from the request's. */
bool read_weights(const json_t *members, const mdpd_model *model, double *weights,
                  mdpd_error *error);

#endif
