#include "formats/forms/variations.h"

#include "base/memory.h"
#include "language/formulas/formulas.h"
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

struct variations {
    loaded_model *loaded;
    compiled_formulas compiled;
    const flat_space *space;
    mdpd_model *staged;
    stage_reader *reader;
    flattener rows;
    double *values; /* by varied parameter, a padded column with one for each scenario */
    size_t lanes;
};

/* Any other key may bring in what only the ordinary expansion builds. */
static bool is_plain(const char *key) {
    static const char *const plain[] = {
        "parameters", "formulas",  "gamma",     "tolerance",      "algorithm",      "time_limit",
        "at",         "include",   "track",     "initial_values", "max_iterations", "description",
        "title",      "criterion", "objective", "horizon",        "final_values",   "start",
        "operation",  "policy",    "seed"};
    for (size_t i = 0; i < sizeof plain / sizeof *plain; i++)
        if (strcmp(plain[i], key) == 0)
            return true;
    return false;
}

bool variations_suit(const loaded_model *loaded, const json_t *members) {
    const mdpd_model *model = loaded->model;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)members, key, value)
        if (!is_plain(key))
            return false;
    return strcmp(loaded->form, formulas_form.name) == 0 && model->next && !model->lender &&
           !measure_set_bytes(model->measures) && !model->clock.rate && !model->clock.duration &&
           !model->outcome_source && !model->state_sets && model->n_states <= MOST_STATES &&
           model->n_entries <= MOST_ENTRIES;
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

static bool open_reader(variations *run, uint32_t count, mdpd_error *error) {
    const watch none = {.time_limit = INFINITY};
    const mdpd_model *first = run->loaded->model;
    flat_space *space =
        flat_space_new(run->compiled.model, (flat_scope){.horizon = count}, &none, error);
    run->space = space;
    return space && (run->staged = staged_model(take(run->compiled.model), space, &none, error)) &&
           run->staged->n_states == first->n_states && run->staged->n_pairs == first->n_pairs &&
           (run->reader = run->staged->stages->open(run->staged->stages, error));
}

variations *variations_open(const parsed_model *parsed, const json_t *common,
                            const json_t *const *each, uint32_t count, loaded_model *loaded) {
    variations *run = mem_new_zero(variations, 1);
    mdpd_error unused;
    if (run)
        run->loaded = loaded;
    if (run &&
        formulas_compile_varied(parsed->syntax, (formulas_scenarios){common, each, count},
                                &run->compiled, &unused) &&
        run->compiled.n_varied && keeps_its_pairs(run->compiled.model, loaded->model->n_pairs) &&
        evaluate_parameters(run, count) && open_reader(run, count, &unused))
        return run;
    variations_close(run);
    return NULL;
}

void variations_close(variations *run) {
    if (!run)
        return;
    stage_reader_close(run->reader);
    mdpd_model_free(run->staged);
    compiled_formulas_free(&run->compiled);
    flattener_free(&run->rows);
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

bool variations_load(variations *run, uint32_t scenario) {
    mdpd_error unused;
    double *final_values = run->loaded->extras.final_values;
    const model_stage *stage = run->reader->load(run->reader, scenario, &unused);
    return stage && renew_parameters(run, scenario) &&
           flatten_stage(&run->rows, stage, run->loaded->model) &&
           (!final_values || flat_final_values(run->space, scenario, final_values, &unused));
}
