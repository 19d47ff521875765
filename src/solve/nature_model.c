#include "base/error.h"
#include "model/column.h"
#include "model/draft.h"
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
    draft_place place;
    mdpd_model *made = ok ? draft_build(&job.draft, &place, error) : NULL;
    draft_free(&job.draft);
    if (made && !copy_goal(made, model)) {
        mdpd_model_free(take(made));
        mem_explain_failure(error);
    }
    return made;
}
