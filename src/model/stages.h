/* A model whose data varies by stage. Its mdpd_model holds the states, the actions and the pairs of
 * stage 0, but no rows: a reader gives those, one stage at a time.
 *
 * A stage is a layered graph. Each pair leads to a node of the first layer. Each node draws one of
 * its edges, which pays a reward and leads to a node of the next layer, and the last layer leads to
 * the next state. Ordinary rows are a single layer. Formulas give a layer for each draw, so that
 * the product of the draws is never written out. */
#ifndef MODEL_STAGES_H
#define MODEL_STAGES_H

#include "model/model.h"

/* The targets of the last layer, or of the pairs if there is none, are landings. Of n states,
 * landing s goes on in state s, and landing n + s ends the episode in s. Landing 2n ends it in the
 * state where the step began. */
static inline size_t landings_among(uint32_t n_states) {
    return 2 * (size_t)n_states + 1;
}

typedef struct stage_edges {
    const uint32_t *target;
    const double *reward; /* finite, with the caller's sign; NULL if all are 0 */
} stage_edges;

typedef struct stage_layer {
    uint32_t n_nodes, longest;  /* the most edges of a node */
    const uint32_t *first_edge; /* n_nodes + 1; every node has an edge */
    stage_edges edges;

    /* A node's probabilities start at its `first_weight`, so nodes can share them. They may be 0,
     * and are within MODEL_RELATIVE_ERROR of a distribution. */
    const uint32_t *first_weight; /* n_nodes; NULL if all nodes have the same ones */
    const double *weight;
} stage_layer;

static inline const double *weights_of_node(const stage_layer *layer, uint32_t node) {
    return layer->weight + (layer->first_weight ? layer->first_weight[node] : 0);
}

/* The reward of a step is a sum of terms, along its path. */
typedef struct reward_bounds {
    double gains, losses; /* no path's positive terms, or negative ones, add up to a larger size */
    double relative;      /* the sum's error, as a share of the sum of the terms' sizes */
    double slack;         /* a further, absolute error */
} reward_bounds;

typedef struct model_stage {
    mdpd_model choices; /* this stage's pairs and worth, with no rows and no `stages`; borrowed */
    stage_edges pairs;
    const stage_layer *layers; /* never NULL, even with none */
    uint32_t n_layers;
    reward_bounds rewards;
    bool only_weights_are_new; /* all else is as at the reader's last load; it may not say so */
    /* For a simulation: what each edge of the only layer pays, in place of its pair. Or NULL. */
    const double *outcome_reward;
} model_stage;

/* For one thread. Stages may be read in any order; the next or the previous is the quickest. */
typedef struct stage_reader stage_reader;
struct stage_reader {
    /* The stage lasts until the next call. NULL after a fault, or when out of memory. */
    const model_stage *(*load)(stage_reader *self, uint32_t stage, mdpd_error *error);
    /* For the stage after the last step: sets the entry of each state that is terminal there to its
     * worth, and leaves the others. */
    bool (*read_worth)(stage_reader *self, uint32_t stage, double *values, mdpd_error *error);
    void (*close)(stage_reader *self);
};

struct stage_source {
    stage_reader *(*open)(const stage_source *self, mdpd_error *error);
    void (*free)(stage_source *self);
    bool pairs_vary;        /* some stage may have other pairs than stage 0 */
    const mdpd_model *rows; /* that the stages are made of (schedule.h), or NULL */
};

/* goal_stages.c: for mdpd_model_with_goal, once it has set the lender and the goal. The new
 * `stages` is one block. False when out of memory. */
bool end_stages_at_goal(mdpd_model *model, const bool *avoid);

static inline void stage_reader_close(stage_reader *reader) {
    if (reader)
        reader->close(reader);
}

static inline const mdpd_model *rows_of_stages(const mdpd_model *model) {
    return model->stages ? model->stages->rows : NULL;
}

static inline bool pairs_vary(const mdpd_model *model) {
    return model->stages && model->stages->pairs_vary;
}

#endif
