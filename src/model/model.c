#include "model/model.h"

#include "base/memory.h"
#include "base/sort.h"
#include "model/clock.h"
#include "model/factors.h"
#include "model/measures.h"
#include "model/schedule.h"
#include "model/stages.h"
#include "model/state_sets.h"
#include "model/uncertainty.h"

static void free_rows(mdpd_model *model, const mdpd_model *lender) {
    void *arrays[][2] = {{model->first_pair, lender->first_pair},
                         {model->worth, lender->worth},
                         {model->action, lender->action},
                         {model->reward, lender->reward},
                         {model->first_entry, lender->first_entry},
                         {model->next, lender->next},
                         {model->probability, lender->probability},
                         {model->reward_is_noise, lender->reward_is_noise},
                         {model->goal.states, lender->goal.states}};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (arrays[i][0] != arrays[i][1])
            mem_free(arrays[i][0]);
    clock_free(&model->clock, &lender->clock);
}

void mdpd_model_free(mdpd_model *model) {
    if (!model)
        return;
    free_rows(model, model->lender ? model->lender : &(mdpd_model){0});
    if (model->lender) {
        if (model->outcomes.reward != model->lender->outcomes.reward)
            mem_free(model->outcomes.reward);
        if (model->stages && model->stages->free)
            model->stages->free(model->stages);
        else
            mem_free(model->stages);
        mem_free(model);
        return;
    }
    measure_set_free(model->measures);
    uncertainty_free(model->uncertainty);
    schedule_free(model->schedule);
    state_sets_free(model->state_sets);
    model_outcomes_free(&model->outcomes);
    if (model->outcome_source)
        model->outcome_source->free(model->outcome_source);
    if (model->stages)
        model->stages->free(model->stages);
    if (model->factors)
        model->factors->source->free(model->factors->source);
    labels_free(model->state_labels);
    labels_free(model->action_labels);
    mem_free(model);
}

uint32_t mdpd_model_states(const mdpd_model *model) {
    return model->n_states;
}

uint32_t mdpd_model_actions(const mdpd_model *model) {
    return model->n_actions;
}

uint32_t mdpd_model_first_pair(const mdpd_model *model, uint32_t state) {
    return model->first_pair[state];
}

uint32_t mdpd_model_pair_action(const mdpd_model *model, uint32_t pair) {
    return model->action[pair];
}

label_text model_state_text(const mdpd_model *model, uint32_t state) {
    return labels_text(model->state_labels, state);
}

label_text model_action_text(const mdpd_model *model, uint32_t action) {
    return labels_text(model->action_labels, action);
}

uint32_t model_find_pair(const mdpd_model *model, uint32_t state, uint32_t action) {
    uint32_t first = model->first_pair[state], count = model->first_pair[state + 1] - first;
    if (count == model->n_actions)
        return action < count ? first + action : MODEL_NO_PAIR;
    uint32_t at = first_at_least(model->action + first, count, action);
    return at < count && model->action[first + at] == action ? first + at : MODEL_NO_PAIR;
}

size_t model_bytes(const mdpd_model *model) {
    if (rows_of_stages(model))
        model = rows_of_stages(model);
    size_t index = sizeof(uint32_t), real = sizeof(double);
    size_t bytes = sizeof *model + model->n_states * (index + (model->worth ? real : 0)) +
                   model->n_pairs * (2 * index + real) + model->n_entries * (index + real);
    if (model->outcomes.first)
        bytes += model->n_pairs * index + model->n_transitions * (index + 2 * real);
    bytes += uncertainty_bytes(model->uncertainty) + clock_bytes(model) + schedule_bytes(model);
    return bytes + measure_set_bytes(model->measures) + labels_bytes(model->state_labels) +
           labels_bytes(model->action_labels);
}
