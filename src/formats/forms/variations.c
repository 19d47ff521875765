#include "formats/forms/variations.h"

#include "base/memory.h"
#include "formats/forms/program_measures.h"
#include "language/kernel.h"
#include "language/staged/staged.h"
#include "model/column.h"
#include "model/flatten.h"
#include "model/measures.h"

#include <math.h>

/* Past these, compiling and planning are too small a part of an expansion to be worth saving. */
#define MOST_STATES 4096
#define MOST_ENTRIES (1 << 18)
/* Pairs times the values of one draw, which a stage holds before they are merged. */
#define MOST_CASES 0x1p24

/* The scenarios as the stages of a program that pays the reward, or one measure. */
typedef struct payer {
    const flat_space *space;
    mdpd_model *staged;
    stage_reader *reader; /* NULL for a measure that the request has no use for */
} payer;

struct variations {
    loaded_model *loaded;
    compiled_formulas compiled;
    payer reward, *measures; /* these borrow from the reward's program */
    uint32_t n_measures;
    flattener rows;
    double *values; /* by varied parameter, a padded column with one for each scenario */
    size_t lanes;
};

/* Any other key may bring in what only the ordinary expansion builds. */
static bool is_plain(const char *key) {
    static const char *const plain[] = {
        "parameters", "formulas",  "gamma",      "tolerance",      "algorithm",      "time_limit",
        "at",         "include",   "track",      "initial_values", "max_iterations", "description",
        "title",      "criterion", "objective",  "horizon",        "final_values",   "start",
        "operation",  "policy",    "seed",       "model",          "discount_rate",  "temperature",
        "weights",    "measures",  "constraints"};
    for (size_t i = 0; i < sizeof plain / sizeof *plain; i++)
        if (strcmp(plain[i], key) == 0)
            return true;
    return false;
}

bool variations_allow(const json_t *members) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)members, key, value)
        if (!is_plain(key))
            return false;
    return true;
}

bool variations_suit(const loaded_model *loaded) {
    const mdpd_model *model = loaded->model;
    return strcmp(loaded->form, formulas_form.name) == 0 && model->next && !model->lender &&
           !model->clock.rate && !model->clock.duration && !model->outcome_source &&
           !model->state_sets && model->n_states <= MOST_STATES && model->n_entries <= MOST_ENTRIES;
}

static bool varies(const program *model, expr_id node) {
    return set_has(expr_at(&model->graph, node)->uses, STAGE_VARIABLE);
}

static bool keeps_its_pairs(const program *model, uint32_t n_pairs) {
    bool keeps = !varies(model, model->terminal);
    for (uint32_t i = model->first_action; i < model->first_draw; i++) {
        const program_variable *action = &model->variables[i];
        keeps &= !varies(model, action->first) && !varies(model, action->last) &&
                 !varies(model, action->value) && !varies(model, action->allowed);
    }
    for (uint32_t i = model->first_draw; i < model->n_variables; i++) {
        const expr_node *draw = expr_at(&model->graph, model->variables[i].counter);
        keeps &= (draw->high - draw->low + 1) * n_pairs <= MOST_CASES;
    }
    return keeps;
}

/* Those that are derived from others are part of each answer too. */
static bool evaluate_parameters(variations *run, uint32_t count) {
    const program *model = run->compiled.model;
    size_t n = run->compiled.n_varied, lanes = run->lanes = lanes_padded(count);
    double stages[LIMIT_SCENARIOS_IN_A_SHARE + LANE_GROUP];
    for (size_t i = 0; i < lanes; i++)
        stages[i] = i < count ? (double)i : 0;
    bool ok = (run->values = mem_new(double, n *lanes));
    for (size_t i = 0; ok && i < n; i++) {
        kernel *code = kernel_new(&model->graph, &model->variables[STAGE_VARIABLE].counter, 1,
                                  &run->compiled.varied[i].node, 1);
        double *scratch = code ? mem_new(double, kernel_scratch(code)) : NULL;
        if ((ok = scratch))
            kernel_run(code, (const double *[]){stages}, (double *[]){run->values + i * lanes},
                       count, scratch);
        mem_free(scratch);
        kernel_free(code);
    }
    return ok;
}

/* Takes the program, which may be NULL. */
static bool open_payer(payer *one, program *code, uint32_t count, const mdpd_model *first,
                       mdpd_error *error) {
    const watch none = {.time_limit = INFINITY};
    flat_space *space =
        code ? flat_space_new(code, (flat_scope){.horizon = count}, &none, error) : NULL;
    if (!(one->space = space))
        program_free(code);
    return space && (one->staged = staged_model(code, space, &none, error)) &&
           one->staged->n_states == first->n_states && one->staged->n_pairs == first->n_pairs &&
           (one->reader = one->staged->stages->open(one->staged->stages, error));
}

static program *paying_measure(const program *code, uint32_t measure, mdpd_error *error) {
    double weights[LIMIT_MEASURES + 1] = {0};
    program *copy = program_copy(code, error);
    weights[measure] = 1;
    if (copy && !program_weigh(copy, 0, weights, error))
        program_free(take(copy));
    return copy;
}

static bool open_payers(variations *run, const json_t *members, uint32_t count, mdpd_error *error) {
    const mdpd_model *first = run->loaded->model;
    program *code = run->compiled.model;
    bool ok = program_take_weights(code, members, &(model_need){0}, error) &&
              open_payer(&run->reward, take(run->compiled.model), count, first, error) &&
              (run->measures = mem_new_zero(payer, model_count_measures(first)));
    run->n_measures = ok ? model_count_measures(first) : 0;
    for (uint32_t i = 0; ok && i < run->n_measures; i++)
        ok = !first->measures->list[i].paid.amount ||
             open_payer(&run->measures[i], paying_measure(code, i, error), count, first, error);
    return ok;
}

variations *variations_open(const parsed_model *parsed, const json_t *members,
                            formulas_scenarios scenarios, loaded_model *loaded) {
    variations *run = mem_new_zero(variations, 1);
    mdpd_error unused;
    if (run)
        run->loaded = loaded;
    if (run && formulas_compile_varied(parsed->syntax, scenarios, &run->compiled, &unused) &&
        run->compiled.n_varied && keeps_its_pairs(run->compiled.model, loaded->model->n_pairs) &&
        evaluate_parameters(run, scenarios.count) &&
        open_payers(run, members, scenarios.count, &unused))
        return run;
    variations_close(run);
    return NULL;
}

static void close_payer(const payer *one) {
    stage_reader_close(one->reader);
    mdpd_model_free(one->staged);
}

void variations_close(variations *run) {
    if (!run)
        return;
    for (uint32_t i = 0; i < run->n_measures; i++)
        close_payer(&run->measures[i]);
    close_payer(&run->reward);
    compiled_formulas_free(&run->compiled);
    flattener_free(&run->rows);
    mem_free(run->measures);
    mem_free(run->values);
    mem_free(run);
}

static bool renew_parameters(const variations *run, uint32_t scenario) {
    for (uint32_t i = 0; i < run->compiled.n_varied; i++) {
        const formulas_varied *one = &run->compiled.varied[i];
        double number = run->values[i * run->lanes + scenario];
        if (!isfinite(number) ||
            json_object_set_new_nocheck(run->loaded->extras.parameters, one->name,
                                        formulas_json_of_number(number, one->is_truth)) != 0)
            return false;
    }
    return true;
}

/* Also renews the final values, unless those are NULL. */
static const model_stage *load_stage(const payer *one, uint32_t scenario, double *final_values) {
    mdpd_error unused;
    return !final_values || flat_final_values(one->space, scenario, final_values, &unused)
               ? one->reader->load(one->reader, scenario, &unused)
               : NULL;
}

bool variations_load(variations *run, uint32_t scenario) {
    mdpd_model *model = run->loaded->model;
    const model_stage *stage = load_stage(&run->reward, scenario, run->loaded->extras.final_values);
    bool ok = stage && renew_parameters(run, scenario) && flatten_stage(&run->rows, stage, model);
    for (uint32_t i = 0; ok && i < run->n_measures; i++)
        ok = !run->measures[i].reader ||
             ((stage = load_stage(&run->measures[i], scenario,
                                  model->measures->list[i].final_values)) &&
              flatten_measure(&run->rows, stage, model, i));
    return ok;
}
