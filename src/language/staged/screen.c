#include "language/staged/screen.h"

#include "language/staged/frame.h"

#include <math.h>

bool screen_pairs(screen *kept, const flat_pairs *all, const double *allowed, stage_edges edges,
                  model_stage *stage, bool *fits) {
    mdpd_model *choices = &stage->choices;
    uint32_t *first_pair = renew(&kept->first_pair, uint32_t, choices->n_states + (size_t)1);
    uint32_t *action = renew(&kept->action, uint32_t, all->count);
    uint32_t *target = renew(&kept->target, uint32_t, all->count);
    double *reward = renew(&kept->reward, double, edges.reward ? all->count : 0);
    if (!first_pair || !action || !target || !reward)
        return false;
    const uint32_t *first_of_all = all->first_pair, *action_of_all = all->action;
    uint32_t count = 0;
    bool is_sound = true;
    for (uint32_t state = 0; state < choices->n_states; state++) {
        uint32_t first = first_of_all[state], end = first_of_all[state + 1];
        first_pair[state] = count;
        for (uint32_t pair = first; pair < end; pair++) {
            if (allowed[pair] == 0)
                continue;
            is_sound &= !isnan(allowed[pair]);
            if (edges.reward)
                reward[count] = edges.reward[pair];
            action[count] = action_of_all[pair];
            target[count++] = edges.target[pair];
        }
        is_sound &= first == end || first_pair[state] < count;
    }
    *fits = is_sound;
    choices->n_pairs = first_pair[choices->n_states] = count;
    choices->first_pair = first_pair;
    choices->action = action;
    stage->pairs = (stage_edges){target, edges.reward ? reward : NULL};
    return true;
}

void screen_free(screen *kept) {
    buffer_free(&kept->first_pair);
    buffer_free(&kept->action);
    buffer_free(&kept->target);
    buffer_free(&kept->reward);
}
