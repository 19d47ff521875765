#include "base/error.h"
#include "model/column.h"
#include "model/draft.h"
#include "model/measures.h"
#include "solve/sets.h"

#include <string.h>

typedef struct drafting {
    const mdpd_model *model;
    const posed_sets *posed;
    model_draft draft;
    mdpd_error *error;
} drafting;

/* Outcomes that were merged keep their shares of the entry. */
static bool add_outcomes(drafting *job, const double *chosen) {
    const mdpd_model *model = job->model;
    const model_outcomes *all = &job->posed->outcomes;
    const uint32_t *entry_of = job->posed->entry_of;
    const double *given = job->posed->sets.rows.probability;
    bool ok = draft_reserve(&job->draft, model->n_pairs, all->first[model->n_pairs], job->error);
    for (uint32_t state = 0; ok && state < model->n_states; state++) {
        uint32_t pair = model->first_pair[state], end = model->first_pair[state + 1];
        if (pair == end)
            ok = draft_set_terminal(&job->draft, state, model->worth ? model->worth[state] : 0,
                                    job->error);
        for (; ok && pair < end; pair++)
            for (uint32_t i = all->first[pair]; ok && i < all->first[pair + 1]; i++)
                ok = draft_add(&job->draft,
                               (mdpd_outcome){state, model->action[pair],
                                              all->next[i] & ~OUTCOME_DONE,
                                              entry_of ? all->probability[i] / given[entry_of[i]] *
                                                             chosen[entry_of[i]]
                                                       : chosen[i],
                                              all->reward ? all->reward[i] : model->reward[pair],
                                              all->next[i] & OUTCOME_DONE},
                               job->error);
    }
    return ok;
}

static bool add_measure(drafting *job, const model_measure *measure) {
    const mdpd_model *model = job->model, *of = model->measures->owner;
    pair_amounts paid = measure->paid;
    if (measure->is_reward) {
        of = model->unweighted ? model->unweighted : model;
        paid = (pair_amounts){of->reward, .worth = of->worth,
                              .by_outcome = model->unweighted ? of->outcomes.reward : NULL};
    }
    model_draft *draft = &job->draft;
    further_column *column = draft_add_further(
        draft, FURTHER_MEASURE, label_of_name(measure->name, strlen(measure->name)), job->error);
    if (!column || !further_set_length(column, draft->n_outcomes, job->error))
        return false;
    column->is_incidental = measure->is_incidental;
    if (paid.worth && !(column->worth = mem_new(double, model->n_states)))
        return fail_memory(job->error);
    if (paid.worth)
        memcpy(column->worth, paid.worth, model->n_states * sizeof *paid.worth);
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        uint32_t pair = model_find_pair(of, draft->state[row], draft->action[row]);
        for (uint32_t at = draft->first[row]; at < draft->first[row + 1]; at++)
            column->values[at] =
                measure->is_reward && !model->unweighted ? draft->reward[at]
                : paid.by_outcome
                    ? paid.by_outcome[of->outcomes.first[pair] + at - draft->first[row]]
                    : paid.amount[pair];
    }
    return true;
}

static bool copy_goal(mdpd_model *made, const mdpd_model *model) {
    made->goal = model->goal;
    if (model->goal.states && (made->goal.states = mem_new(bool, model->n_states)))
        memcpy(made->goal.states, model->goal.states, model->n_states);
    return !model->goal.states || made->goal.states;
}

mdpd_model *model_under_nature(const mdpd_model *model, const posed_sets *posed,
                               const double *chosen, mdpd_error *error) {
    drafting job = {
        model,
        posed,
        {.n_states = model->n_states, .n_actions = model->n_actions, .keep_outcomes = true},
        error};
    bool ok = add_outcomes(&job, chosen);
    /* A model that works its outcomes out knows only each measure's mean under its own rows. */
    bool has_amounts = model->measures && !model->measures->owner->outcome_source;
    for (uint32_t i = 0; ok && has_amounts && i < model->measures->count; i++)
        ok = add_measure(&job, &model->measures->list[i]);
    draft_place place;
    mdpd_model *made = ok ? draft_build(&job.draft, &place, error) : NULL;
    draft_free(&job.draft);
    if (made && !copy_goal(made, model)) {
        mdpd_model_free(take(made));
        mem_explain_failure(error);
    }
    return made;
}
