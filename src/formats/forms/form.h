/* Model forms. Each turns its parts of a document into the document's draft. */
#ifndef FORMATS_FORMS_FORM_H
#define FORMATS_FORMS_FORM_H

#include "formats/answer/verdict.h"
#include "formats/document.h"
#include "formats/label_input.h"
#include "language/watch.h"
#include "model/lookalikes.h"

/* What earlier requests for the same definition have left. Each part may be NULL. */
typedef struct expansion_memo {
    const void *parsed; /* from document_parse_model */
    /* The flat model of one that differed from this only in having these parameters. It may be
     * taken, leaving NULL. */
    mdpd_model **model;
    const json_t *parameters;
    double rows_worth; /* the work that rows may take, since they will be used again and again */
} expansion_memo;

/* What a request wants of its model. All but the first four are for a model that has to be expanded
 * from its definition; any other is simply built. */
typedef struct model_need {
    bool keep_outcomes;     /* for model_outcomes_of and document_replace_rewards */
    bool awaits_rewards;    /* from scenarios, so that it may have none of its own */
    bool awaits_weights;    /* from later requests, so that it may have no objective of its own */
    bool is_about_measures; /* the operation has no use for an objective */
    bool needs_gamma;       /* or a criterion that has none */
    bool draws_actions;     /* as a job's policy may, which the request's keys do not show */
    expansion_memo memo;
    /* One with more transitions gets no pairs or rows, only its labels and its `size`. */
    double most_built;
    bool counts_exactly;            /* where that is quick, rather than estimating the size */
    const char *const *option_keys; /* every operation's own, ending with NULL */
    watch limits;                   /* the request's `time_limit` may shorten it */
} model_need;

typedef enum array_layout {
    STATE_ACTION_NEXT,
    ACTION_STATE_NEXT,
    STATE_NEXT_ACTION,
    LAYOUT_COUNT
} array_layout;

typedef struct model_size {
    double pairs, transitions;
    bool is_estimate;
} model_size;

/* What a model's definition adds to its request. */
typedef struct definition_extras {
    json_t *options, *lines; /* the defaults that it gives, and the line of each */
    json_t *parameters;      /* the value, given or not, of each that is no list */
    double *final_values;    /* under a horizon; may be NULL */
    uint32_t *policy;        /* from `policy_formula`; may be NULL */
    bool policy_is_by_stage;
    json_t *properties; /* the names of those that came with the model; may be NULL */
    verdict asked;
} definition_extras;

/* How a model's rewards were given, which is how new ones are read (new_rewards.c). */
typedef struct reward_origin {
    array_layout layout;
    buffer pairs;     /* of the pairs form, in the order given; empty if they are the model's */
    buffer forbidden; /* the pairs that an infinite reward kept out of the model */
} reward_origin;

/* A model, and what its request said about it. */
typedef struct loaded_model {
    mdpd_model *model;
    const char *form;
    model_size size;
    bool has_costs;
    labels *ignored_columns; /* may be NULL */
    lookalikes suspects;     /* states whose names may be misspelt */

    reward_origin origin;
    bool lacks_rewards;                /* it has zeros in their place */
    mdpd_error *without_weights;       /* unless NULL, the fault of a request that gives none */
    const struct loaded_model *lender; /* unless NULL, of all that it holds but its rewards */

    /* It was expanded from a definition, for this request's parameters, horizon and start. */
    bool is_expanded;
    bool is_weighted; /* and for its weights, if it has any */
    definition_extras extras;
} loaded_model;

/* Consumes the document's large parts, and adds a definition's defaults to its members. Free
 * `loaded` even on failure. */
bool document_build_model(document *request, const model_need *need, loaded_model *loaded);
/* The model `base`, which must outlast `loaded`, with the rewards that `request` holds. */
bool document_replace_rewards(document *request, const loaded_model *base, loaded_model *loaded);

/* A model that is expanded from a definition can be parsed once for many requests. */
typedef struct parsed_model {
    const struct model_form *form; /* NULL if the request's model is of another kind */
    void *syntax;                  /* may be NULL */
} parsed_model;

bool document_parse_model(const document *request, parsed_model *parsed);
void parsed_model_free(parsed_model *parsed);

/* Gives a fault in an option the line of the definition that set it, if one did. */
void loaded_locate_option(const loaded_model *loaded, const json_t *members, mdpd_error *error);
void loaded_model_free(loaded_model *loaded);

/* ---- For the forms. */

typedef struct assembly {
    document *request;
    model_draft *draft; /* its labels start as the lists `states` and `actions`, where given */
    const table *rewards;
    mdpd_error *error;
    int layout;             /* of arrays */
    bool awaits_rewards;    /* none are given, and none are needed */
    bool awaits_weights;    /* so that a fault which they would mend waits in `without_weights` */
    bool has_no_reward;     /* but only measures */
    bool has_joined_stages; /* the draft has the rows of several arrays */
    mdpd_error *without_weights;
} assembly;

typedef struct model_form {
    const char *name;
    const char *const *keys; /* the parts that it takes beside `states`, `actions`, `terminal` */
    bool (*assemble)(assembly *work);
    /* Gives the error of a failed build its pointer or line. May be NULL. */
    void (*locate)(const assembly *work, const draft_place *place);
    /* May be NULL, where its first key is the one that starts it. */
    bool (*is_given)(const document *request);
    /* Sees the model once it is built, and may still refuse it. May be NULL. */
    bool (*finish)(assembly *work, loaded_model *loaded);
    /* For a language, in place of the calls above that fill and follow a draft. */
    bool (*expand)(document *request, const model_need *need, loaded_model *loaded);
    /* For a language: what `expand` may be given as `need->memo.parsed`. Both may be NULL. */
    void *(*parse)(const json_t *members, mdpd_error *error);
    void (*free_parsed)(void *syntax);
} model_form;

extern const model_form chain_form, dense_form, toolbox_form, pairs_form, rows_form, gym_form,
    grid_form, formulas_form, prism_form, jani_form;

/* Sets the draft's size, which the lists of names must match. */
bool assembly_set_size(assembly *work, uint32_t n_states, uint32_t n_actions);
/* Refuses a table that is absent, or not `least` to `most` deep. */
bool assembly_need(const assembly *work, table_id id, const char *key, int least, int most,
                   const char *shape);
/* Where it awaits rewards, gives it a list of zeros. */
bool assembly_stand_in_rewards(assembly *work, uint32_t count);
/* Makes the rows of a table the draft's; null ones are unavailable. */
bool assembly_take_rows(assembly *work, table *probabilities);
/* For a terminal state: a reward by state is paid on leaving, so it would never pay its own. */
bool assembly_check_no_lost_reward(const assembly *work, uint32_t state, const path *place);

/* Of a draft that is about to be built. */
bool reward_origin_note(const assembly *work, const model_form *form, reward_origin *origin);
void reward_origin_free(reward_origin *origin);

static inline label_space draft_states(const model_draft *draft) {
    return (label_space){draft->state_labels, draft->n_states, "state"};
}

#endif
