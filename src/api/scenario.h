/* One scenario of a batch. Private to this folder. */
#ifndef API_SCENARIO_H
#define API_SCENARIO_H

#include "api/input.h"
#include "formats/forms/variations.h"

/* What the scenarios of a batch have in common. Threads share it, and none changes it. */
typedef struct scenario_base {
    const api_operation *operation;
    api_request request;       /* with no body, and asking for plain JSON */
    const loaded_model *model; /* NULL where it is `parsed` */
    parsed_model parsed;
    json_t *members;
    key_set keys_given;
    const double *initial_values; /* of a job that the whole request names, or NULL */
    const json_t *scenarios;      /* a list, unless only the stacks hold them */
    const buffer *stacks;
    double deadline;
    bool is_own_deadline; /* from time_limit, rather than from the server's limit */
} scenario_base;

typedef struct scenario_changes {
    json_t *members;
    key_set keys_given;
} scenario_changes;

/* What a scenario leaves for the next of its share. It starts with only `end` set. */
typedef struct scenario_memory {
    uint32_t end; /* of the share */
    double *values;
    uint32_t n_values;
    loaded_model expanded;
    json_t *members; /* that `expanded` was made for */

    /* The scenarios from that one on which change only numbers, and what renews those. */
    scenario_changes ahead[LIMIT_SCENARIOS_IN_A_SHARE];
    uint32_t first_ahead, n_ahead;
    variations *varied; /* may be NULL */
    bool varies_in_vain;
} scenario_memory;

void scenario_memory_free(scenario_memory *last);

/* Opens the input with what the scenario itself gives. Close it even on failure. */
bool scenario_read(const scenario_base *base, uint32_t index, const api_request *request,
                   api_input *input, mdpd_error *error);

/* ---- scenario_model.c */

/* NULL unless it has been read ahead. */
const scenario_changes *scenario_read_already(const scenario_memory *last, uint32_t index);
/* For an input that has inherited the batch's members. */
bool scenario_find_model(const scenario_base *base, uint32_t index, api_input *input,
                         scenario_memory *last);
void scenario_forget_expansion(scenario_memory *last);

/* ---- Running. */

typedef struct scenario_outcome {
    mdpd_code fault;
    mdpd_status status;
    bool is_stop_requested;
    double solve_seconds;
} scenario_outcome;

/* The answers of some scenarios, as the items of a list. */
typedef struct scenario_output {
    writer text;
    bool detaches; /* for npz: the text is an outline of `arrays` */
    writer arrays;
} scenario_output;

/* For call_finish. */
bool scenario_deliver(api_call *call, mdpd_error *error);

/* Adds its answer, or else a problem document. Unless `skipped` is NULL, it
 * is not run, and that is its problem. */
scenario_outcome scenario_run(const scenario_base *base, uint32_t index, const char *skipped,
                              scenario_memory *last, scenario_output *out);

#endif
