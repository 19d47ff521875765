/* The library's way to a model: a draft that remembers its first fault. */
#include "base/buffer.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/draft.h"

#include <sys/param.h>

typedef struct terminal_state {
    uint32_t state;
    double worth;
} terminal_state;

struct mdpd_builder {
    model_draft draft;
    buffer terminals; /* set once the number of states is known */
    mdpd_error fault;
};

mdpd_builder *mdpd_builder_new(void) {
    return mem_new_zero(mdpd_builder, 1);
}

static bool admit(mdpd_builder *builder, uint32_t state, uint32_t action) {
    if (!builder || builder->fault.code)
        return false;
    if (state >= LIMIT_STATES || action >= LIMIT_ACTIONS)
        return fail(&builder->fault, MDPD_TOO_LARGE,
                    "a model may have at most %u states and %u actions", LIMIT_STATES,
                    LIMIT_ACTIONS);
    builder->draft.n_states = MAX(builder->draft.n_states, state + 1);
    builder->draft.n_actions = MAX(builder->draft.n_actions, action + 1);
    return true;
}

void mdpd_builder_add(mdpd_builder *builder, mdpd_outcome outcome) {
    if (admit(builder, MAX(outcome.state, outcome.next), outcome.action))
        draft_add(&builder->draft, outcome, &builder->fault);
}

void mdpd_builder_terminal(mdpd_builder *builder, uint32_t state, double worth) {
    terminal_state added = {state, worth};
    if (admit(builder, state, 0) && !buffer_append(&builder->terminals, &added, sizeof added))
        mem_explain_failure(&builder->fault);
}

static bool set_terminals(mdpd_builder *builder) {
    const terminal_state *terminals = (const terminal_state *)builder->terminals.data;
    for (size_t i = 0; i < builder->terminals.length / sizeof *terminals; i++)
        if (!draft_set_terminal(&builder->draft, terminals[i].state, terminals[i].worth,
                                &builder->fault))
            return false;
    return true;
}

mdpd_model *mdpd_builder_finish(mdpd_builder *builder, mdpd_error *error) {
    if (!builder) {
        mem_explain_failure(error);
        return NULL;
    }
    mdpd_model *model = NULL;
    draft_place place;
    builder->draft.keep_outcomes = true;
    if (!builder->fault.code && set_terminals(builder))
        model = draft_build(&builder->draft, &place, &builder->fault);
    if (!model)
        *error = builder->fault;
    draft_free(&builder->draft);
    buffer_free(&builder->terminals);
    mem_free(builder);
    return model;
}
