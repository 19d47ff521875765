#include "formats/forms/amounts.h"

#include "base/memory.h"
#include "formats/forms/beside.h"
#include "formats/forms/timed_arrays.h"
#include "formats/values.h"

static const char *name_of(const named_table *amounts) {
    return strchr(amounts->key, '.') + 1;
}

#define PLACE_OF(amounts) PATH_KEY(PATH("amounts"), span_of(name_of(amounts)))

bool amounts_suit_form(const document *request, const model_form *form) {
    if (request->tables[TABLE_AMOUNTS].key)
        return fail_at(request->job.error, "/amounts",
                       "\"amounts\" needs a name for each array, as in {\"cost\": [...]}, or "
                       "amounts.cost in an npz file");
    return !request->amounts || form_holds_arrays(form) ||
           fail_at(
               request->job.error, "/amounts",
               "\"amounts\" go with arrays, not with the %s form; a measure is otherwise a further "
               "column of rows, a line such as \"measure waste = ...\", or a reward structure",
               form->name);
}

bool amounts_prepare(assembly *work) {
    const named_table *first = work->request->amounts;
    if (!first || work->rewards->key || arrays_pay_by_time(work->request))
        return true;
    work->awaits_rewards = work->has_no_reward = true;
    if (!(work->without_weights = mem_new(mdpd_error, 1)))
        return fail_memory(work->error);
    error_set(work->without_weights, MDPD_INVALID, "/weights",
              "the model has amounts but no reward; give \"rewards\", or \"weights\", as in "
              "weights.%.60s=1",
              name_of(first));
    return true;
}

static bool check_name(const assembly *work, const named_table *amounts) {
    const char *own = work->draft->holds_costs ? "cost" : "reward";
    return work->has_no_reward || !span_is_any_case(span_of(name_of(amounts)), own) ||
           fail_in(work->error, PLACE_OF(amounts),
                   "\"%s\" is the measure that \"%s\" gives; call this one something else", own,
                   work->rewards->key);
}

static bool check_none_is_lost(const assembly *work, const named_table *amounts) {
    const model_draft *draft = work->draft;
    const double *by_state = numbers_in(&amounts->numbers.value);
    for (uint32_t state = 0; draft->terminal && state < draft->n_states; state++)
        if (draft->terminal[state] && (by_state[state] > 0 || by_state[state] < 0))
            return fail_in(work->error, PLACE_OF(amounts),
                           "\"%s\" has %g for the terminal state %s, which would never pay it, "
                           "since a state pays on being left; pay it on the steps that lead there",
                           amounts->key, by_state[state],
                           labels_text(draft->state_labels, state).text);
    return true;
}

static bool take_one(assembly *work, const model_form *form, named_table *amounts) {
    table *numbers = &amounts->numbers;
    if (!check_name(work, amounts))
        return false;
    label name = label_of_name(name_of(amounts), strlen(name_of(amounts)));
    further_column *column = draft_add_further(work->draft, FURTHER_MEASURE, name, work->error);
    bool ok = column &&
              beside_fill_column(work, form, numbers, (array_name){amounts->key, PLACE_OF(amounts)},
                                 column) &&
              (numbers->rank > 1 || form == &pairs_form || check_none_is_lost(work, amounts));
    table_free(numbers);
    return ok;
}

bool amounts_take(assembly *work, const model_form *form) {
    for (named_table *each = work->request->amounts; each; each = each->next)
        if (!take_one(work, form, each))
            return false;
    return true;
}
