/* What an operation is, and what it is given. To add one, write its file and list it in
 * operations.c. Its own keys are read with formats/values.h and formats/label_input.h, and its
 * answer is described with formats/answer/answer.h. */
#ifndef API_OPERATION_H
#define API_OPERATION_H

#include "api/reply.h"
#include "formats/answer/solution.h"
#include "formats/forms/form.h"

typedef struct api_call {
    const char *operation;
    const mdpd_model *model;
    const loaded_model *loaded;
    const json_t *members; /* the options by main name, the operation's own keys among them */
    mdpd_options options;  /* with the server's time limit and the monitor */
    const start_states *start;
    bool only_checks; /* one with keys of its own reads them, and does no real work */

    answer_parts answer;   /* its object is open */
    const char *no_table;  /* why the answer cannot be CSV, or NULL */
    double solve_seconds;  /* set it to the time spent computing */
    double **found_values; /* unless NULL, it may leave its values there for mem_free */

    /* For call_finish. */
    const struct api_input *input;
    api_reply *reply;
    double read_seconds;
    struct scenario_output *output; /* of a batch, which then takes the answer; or NULL */
} api_call;

struct api_operation {
    const char *name;
    const char *const *keys; /* its own request keys, ending with NULL; may be NULL */
    bool needs_outcomes;     /* it calls model_outcomes_of */
    bool gamma_is_optional;  /* options.gamma is then NaN if it is absent */
    bool is_about_measures;  /* so that the model needs no objective */
    bool has_table;          /* its answer has values by state, and so can be CSV */
    /* For one that only describes a model: the most transitions of one whose rows it wants. */
    bool (*most_built)(const json_t *members, double *transitions, mdpd_error *error);
    bool (*run)(api_call *call, mdpd_error *error);
};

/* Refuses, before the work, an answer that the client would not accept, or that is expected to be
 * too large at about `bytes`. */
bool call_expect(const api_call *call, double bytes, mdpd_error *error);
/* Adds the labels and the timing, and writes the reply. Call it while the answer's arrays last. */
bool call_finish(api_call *call, mdpd_status status, mdpd_error *error);

/* The one that `operation` names, which is solve if that is NULL. */
const api_operation *operation_named(const json_t *value, mdpd_error *error);
/* Every operation's own keys, ending with NULL. */
#define MOST_OPTION_KEYS 64
void list_option_keys(const char *keys[MOST_OPTION_KEYS]);

extern const api_operation solve_operation, validate_operation, evaluate_operation,
    simulate_operation, sweep_operation, frontier_operation;

#endif
