/* The formulas language (docs/formulas.md): from text to syntax, once; and from syntax and
 * parameters to a program, which takes microseconds, as often as the parameters change. */
#ifndef LANGUAGE_FORMULAS_FORMULAS_H
#define LANGUAGE_FORMULAS_FORMULAS_H

#include "language/program.h"

#include <jansson.h>

/* Parsed text whose names are all known. Immutable. */
typedef struct formulas formulas;

/* The text is UTF-8, and is copied. */
formulas *formulas_parse(const char *text, size_t length, mdpd_error *error);
void formulas_free(formulas *source);
size_t formulas_bytes(const formulas *source);

/* Whether these two objects of parameters are sure to give the same model but for its rewards. */
bool formulas_move_alike(const formulas *source, const json_t *one, const json_t *other);

typedef struct formulas_option {
    const char *name;
    json_t *value;
    source_place place;
} formulas_option;

/* A parameter that differs between scenarios. */
typedef struct formulas_varied {
    const char *name; /* it lasts as long as the parsed text */
    expr_id node;
    bool is_truth;
} formulas_varied;

typedef struct compiled_formulas {
    program *model;
    formulas_option *options; /* the `option` lines */
    uint32_t n_options;
    json_t *parameters;      /* the value, given or not, of each that is no list */
    formulas_varied *varied; /* those are left out of it */
    uint32_t n_varied;
} compiled_formulas;

/* `parameters` is an object or NULL. `rule` is NULL, or an expression of the state and the stage
 * that gives an action: a value, or a list with one for each action variable. Nothing is borrowed.
 * Free the result even on failure. */
bool formulas_compile(const formulas *source, const json_t *parameters, const char *rule,
                      compiled_formulas *compiled, mdpd_error *error);

/* The parameters of each are laid over the common ones. Any of these objects may be NULL. */
typedef struct formulas_scenarios {
    const json_t *common, *const *each;
    uint32_t count;
} formulas_scenarios;

/* One program for them all, in which stage i is scenario i. It fails for formulas that use `stage`
 * themselves, and where a parameter that varies is no number or must be constant. */
bool formulas_compile_varied(const formulas *source, formulas_scenarios scenarios,
                             compiled_formulas *compiled, mdpd_error *error);
/* A finite parameter, as `compiled_formulas.parameters` holds it. NULL when out of memory. */
json_t *formulas_json_of_number(double number, bool is_truth);

void compiled_formulas_free(compiled_formulas *compiled);

#endif
