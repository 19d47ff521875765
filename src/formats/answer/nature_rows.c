#include "formats/answer/nature_rows.h"

static void write_pair(answer_parts *whole, const mdpd_model *chosen, uint32_t state, uint32_t pair,
                       const char *amount) {
    writer *out = &whole->outline;
    model_outcomes all = model_outcomes_of(chosen);
    for (uint32_t i = all.first[pair]; i < all.first[pair + 1]; i++) {
        write_open(out, '{');
        write_label_at(write_key(out, "state"), whole->states.set, state);
        write_label_at(write_key(out, "action"), whole->actions.set, chosen->action[pair]);
        write_label_at(write_key(out, "next"), whole->states.set, all.next[i] & ~OUTCOME_DONE);
        write_number(write_key(out, "probability"), all.probability[i]);
        write_number(write_key(out, amount), all.reward ? all.reward[i] : chosen->reward[pair]);
        if (all.next[i] & OUTCOME_DONE)
            write_bool(write_key(out, "done"), true);
        write_close(out, '}');
    }
}

void answer_add_nature_rows(answer_parts *whole, const mdpd_model *chosen, bool has_costs) {
    write_open(write_key(&whole->outline, "nature_rows"), '[');
    for (uint32_t row = 0; row < answer_state_count(whole); row++) {
        uint32_t state = answer_state(whole, row);
        for (uint32_t pair = chosen->first_pair[state]; pair < chosen->first_pair[state + 1];
             pair++)
            write_pair(whole, chosen, state, pair, has_costs ? "cost" : "reward");
    }
    write_close(&whole->outline, ']');
}
