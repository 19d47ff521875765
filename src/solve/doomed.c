#include "solve/doomed.h"

#include "solver/kernel.h"

const double *doom_hide(doom *work, const double *values, uint32_t n_states) {
    double *finite = buffer_renew(&work->finite, n_states, sizeof *finite);
    for (uint32_t state = 0; finite && state < n_states; state++)
        finite[state] = isinf(values[state]) ? 0 : values[state];
    return finite;
}

static void mark_layer(const stage_layer *layer, const bool *after, bool *marks) {
    for (uint32_t node = 0; node < layer->n_nodes; node++) {
        const double *weight = weights_of_node(layer, node);
        bool is_doomed = false;
        for (uint32_t edge = layer->first_edge[node]; edge < layer->first_edge[node + 1]; edge++)
            is_doomed |= after[layer->edges.target[edge]] & (*weight++ > 0);
        marks[node] = is_doomed;
    }
}

bool doom_spread(doom *work, const model_stage *stage, const double *values, double worst,
                 double *after) {
    size_t n_states = stage->choices.n_states, count = landings_among(n_states);
    bool *marks = buffer_renew(&work->marks[stage->n_layers % 2], count, sizeof *marks);
    for (size_t landing = 0; marks && landing < count; landing++)
        marks[landing] = landing < n_states && isinf(values[landing]);
    for (uint32_t i = stage->n_layers; marks && i-- > 0;) {
        const bool *later = marks;
        count = stage->layers[i].n_nodes;
        if ((marks = buffer_renew(&work->marks[i % 2], count + 1, sizeof *marks)))
            mark_layer(&stage->layers[i], later, marks);
    }
    for (size_t node = 0; marks && node < count; node++)
        after[node] = marks[node] ? worst : after[node];
    return marks;
}

void doom_summarize(iterate *at) {
    backup found = {.loss = at->last.loss, .policy_changes = at->last.policy_changes};
    for (uint32_t state = 0; state < at->op->n_states; state++) {
        if (isinf(at->improved[state]))
            continue;
        double change = isinf(at->values[state]) ? 0 : at->improved[state] - at->values[state];
        found.low = smaller(found.low, change);
        found.high = larger(found.high, change);
        found.total_change += fabs(change);
        found.magnitude = larger(found.magnitude, fabs(at->improved[state]));
    }
    at->last = found;
}

void doom_free(doom *work) {
    buffer_free(&work->finite);
    buffer_free(&work->marks[0]);
    buffer_free(&work->marks[1]);
}
