#include "formats/forms/labelled.h"

#include "base/memory.h"
#include "formats/forms/intervals.h"
#include "formats/measures.h"
#include "formats/values.h"
#include "model/lookalikes.h"

#include <math.h>
#include <utf8proc.h>

static bool resolve_labels(assembly *work) {
    model_draft *draft = work->draft;
    listing *rows = &work->request->rows;
    const code_column states[] = {
        {indices_in(&rows->gym_states), rows->gym_states.length / sizeof(uint32_t)},
        {draft->state, draft->n_rows},
        {draft->next, draft->n_outcomes},
    };
    return coder_resolve(&rows->states, states, 3, "states", &draft->state_labels, &draft->n_states,
                         work->error) &&
           coder_resolve(&rows->actions, &(code_column){draft->action, draft->n_rows}, 1, "actions",
                         &draft->action_labels, &draft->n_actions, work->error);
}

/* Always false. */
static bool point_to_table(const assembly *work, const listing *rows) {
    const char *key = rows->key ? rows->key
                                : key_as_given(work->request->keys_given,
                                               rows->of_rewards ? "rewards" : "transitions");
    if (rows->kind == LISTING_CSV)
        error_name_line(work->error, rows->header_line);
    else if (key)
        error_point_to(work->error, PATH(key));
    return false;
}

static bool has_rewards_apart(const assembly *work) {
    return work->request->rewards || work->rewards->key;
}

static bool check_extras(const assembly *work, const document *of, unsigned beside) {
    return !of->draft.n_outcomes ||
           listing_check_extras(&of->rows, of->draft.n_outcomes, beside, work->request->members,
                                work->awaits_weights, work->error) ||
           point_to_table(work, &of->rows);
}

static bool has_measures(const model_draft *draft) {
    return draft_further(draft, FURTHER_MEASURE);
}

/* For a fault that weights would mend: whether the model may do without them for now. */
static bool defer_fault(assembly *work, const document *of) {
    point_to_table(work, &of->rows);
    if (!work->awaits_weights || !has_measures(&of->draft))
        return false;
    if (!work->without_weights && (work->without_weights = mem_new(mdpd_error, 1)))
        *work->without_weights = *work->error;
    return work->without_weights || fail_memory(work->error);
}

/* Drops the columns with no number, and marks those that are unlikely to be measures. */
static bool sort_out_further(assembly *work, document *of) {
    const listing *rows = &of->rows;
    model_draft *draft = &of->draft;
    for (uint32_t i = draft->n_further; i-- > 0;) {
        further_column *column = &draft->further[i];
        span name = span_of(column->name);
        uint32_t index = labels_find(rows->columns.extra_names, UINT32_MAX,
                                     label_of_name(name.data, name.length));
        const extra_column *extra =
            index == LABEL_MISSING ? NULL : columns_extra(&rows->columns, index);
        uint32_t first = 0;
        while (first < column->length && isnan(column->values[first]))
            first++;
        column->is_incidental = !extra || extra->is_dismissed || extra->concern < CONCERN_PLAIN ||
                                extra->concern == CONCERN_CLOCK;
        bool is_wanted =
            column->role == FURTHER_MEASURE
                ? work->awaits_weights || request_names_measure(work->request->members, name) ||
                      (!column->is_incidental && (request_uses_measures(work->request->members) ||
                                                  member(work->request->members, "start")))
                : extra && extra->figures &&
                      !intervals_are_beside_the_point(work->request, column->role);
        if (!is_wanted || first == column->length)
            draft_drop_further(draft, i);
    }
    return draft_fit_further(draft, work->error);
}

static bool check_amounts(assembly *work, const document *of, unsigned beside) {
    const document *request = work->request;
    return (member(request->members, "weights") ||
            listing_check_amounts(&of->rows, beside, request->members, work->error) ||
            defer_fault(work, of)) &&
           (listing_check_settings(&of->rows, &request->rows, request->members, work->error) ||
            point_to_table(work, &of->rows));
}

static bool check_columns(assembly *work) {
    document *request = work->request, *rewards = request->rewards;
    unsigned amounts = document_has_costs(request) ? NAMED_COST : COLUMN_BIT(COLUMN_REWARD);
    unsigned beside = has_rewards_apart(work) ? amounts : 0;
    bool pays_by_time = draft_further(work->draft, FURTHER_REWARD_RATE) ||
                        draft_further(work->draft, FURTHER_COST_RATE);
    return check_extras(work, request, beside) &&
           check_amounts(work, request, pays_by_time ? amounts : beside) &&
           sort_out_further(work, request) &&
           (!rewards || (check_extras(work, rewards, amounts) &&
                         check_amounts(work, rewards, amounts) && sort_out_further(work, rewards)));
}

/* Without letter case, compatibility forms such as full width, and a closing full stop. */
static label plain_spelling(label name, utf8proc_int32_t room[LIMIT_LABEL_BYTES + 1]) {
    utf8proc_ssize_t length =
        name.name ? utf8proc_decompose((const uint8_t *)name.name, (utf8proc_ssize_t)name.length,
                                       room, LIMIT_LABEL_BYTES,
                                       UTF8PROC_COMPAT | UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD)
                  : 0;
    if (length <= 0 || length > LIMIT_LABEL_BYTES)
        return name;
    length = utf8proc_reencode(room, length - (length > 1 && room[length - 1] == '.'), 0);
    return label_of_name((const char *)room, (size_t)length);
}

/* Probabilities that a second spelling splits no longer sum to 1, but counts, rates and intervals
 * would hide it, and so would a row for one stage. */
static bool check_spellings(const assembly *work) {
    const model_draft *draft = work->draft;
    const listing *rows = &work->request->rows;
    bool may_hide =
        draft->holds_counts || draft_further(draft, FURTHER_STAGE) ||
        (listing_has_other_weights(rows) && !(rows->filled & COLUMN_BIT(COLUMN_PROBABILITY)));
    if (!may_hide || !draft->action_labels || member(work->request->members, "actions"))
        return true;
    labels *seen = labels_new();
    uint32_t action = 0, first = seen ? 0 : LABEL_MISSING;
    for (; first != LABEL_MISSING && action < draft->n_actions; action++) {
        utf8proc_int32_t room[LIMIT_LABEL_BYTES + 1];
        label name = plain_spelling(labels_at(draft->action_labels, action), room);
        if ((first = labels_add(seen, name)) != action)
            break;
    }
    labels_free(seen);
    if (first == LABEL_MISSING)
        return fail_memory(work->error);
    return action == draft->n_actions ||
           fail(work->error, MDPD_INVALID,
                "the actions %s and %s differ only in letter case, width or a full stop, and would "
                "be counted apart; spell them alike, or list both in \"actions\"",
                labels_text(draft->action_labels, first).text,
                labels_text(draft->action_labels, action).text);
}

bool labelled_assemble(assembly *work) {
    const listing *rows = &work->request->rows;
    ending_kind *endings = NULL;
    work->draft->holds_counts =
        (rows->is_log && !listing_has_other_weights(rows)) || (rows->columns.named & NAMED_COUNT);
    bool ok = check_columns(work) && endings_find(work, &endings) && resolve_labels(work) &&
              check_spellings(work) &&
              (!has_rewards_apart(work) || row_rewards_apply(work, endings, true)) &&
              endings_apply(work, endings) && endings_mend_exits(work);
    mem_free(endings);
    return ok;
}

/* With no reward anywhere every policy is worth 0, which is seldom what was asked. */
static bool check_has_reward(assembly *work, loaded_model *loaded) {
    const mdpd_model *model = loaded->model;
    const listing *rows = &work->request->rows;
    if ((rows->filled & COLUMN_BIT(COLUMN_REWARD)) || has_rewards_apart(work))
        return true;
    work->has_no_reward = has_measures(work->draft) || model->clock.reward_rate;
    if (model->worth || member(work->request->members, "weights") || model->clock.reward_rate ||
        member(work->request->members, "final_values") || work->request->job.edition < EDITION_2 ||
        column_is_declined(&rows->columns.naming, "reward"))
        return true;
    if (work->awaits_rewards && !work->has_no_reward)
        return loaded->lacks_rewards = true;
    const labels *others = rows->columns.extra_names;
    uint32_t last = columns_count_extras(&rows->columns);
    error_set(work->error, MDPD_INVALID, "",
              "the model has no reward, so every value would be 0; give a reward or a cost in each "
              "row, or \"rewards\" beside the rows%s%s%s",
              last ? "; if it is in a column such as " : "",
              last ? labels_text(others, last - 1).text : "",
              last ? ", name that with columns.reward=NAME" : "");
    return (work->awaits_rewards && !work->awaits_weights) || defer_fault(work, work->request);
}

/* Those that a request then uses as measures are left out of its answer's list. */
static bool list_ignored_columns(const document *request, labels **names) {
    const column_set *columns = &request->rows.columns;
    for (uint32_t i = 0; i < columns_count_extras(columns); i++) {
        const extra_column *extra = columns_extra(columns, i);
        if (extra->further != FURTHER_MEASURE && extra->kept && extra->figures &&
            !intervals_are_beside_the_point(request, extra->further))
            continue;
        if ((!*names && !(*names = labels_new())) ||
            labels_add(*names, labels_at(columns->extra_names, i)) == LABEL_MISSING)
            return false;
    }
    return true;
}

bool labelled_finish(assembly *work, loaded_model *loaded) {
    if (!check_has_reward(work, loaded))
        return false;
    const document *rewards = work->request->rewards;
    if (!list_ignored_columns(work->request, &loaded->ignored_columns) ||
        (rewards && !list_ignored_columns(rewards, &loaded->ignored_columns)))
        return fail_memory(work->error);
    return model_find_lookalikes(loaded->model, &loaded->suspects) || fail_memory(work->error);
}

bool labelled_point_to_rewards(const assembly *work, draft_field field) {
    if (field != DRAFT_REWARD || !has_rewards_apart(work))
        return false;
    error_point_to(work->error, PATH(key_as_given(work->request->keys_given, "rewards")));
    return true;
}

void labelled_point_to_cell(const assembly *work, const path *row, draft_field field,
                            const column_role *usual) {
    const listing *rows = &work->request->rows;
    column_role role = field == DRAFT_NEXT     ? COLUMN_NEXT
                       : field == DRAFT_REWARD ? COLUMN_REWARD
                                               : COLUMN_PROBABILITY;
    size_t width = columns_width(&rows->columns);
    bool is_known = field > DRAFT_DISTRIBUTION && rows->has_lists != rows->has_objects &&
                    (rows->filled & COLUMN_BIT(role)) &&
                    (rows->has_lists || *rows->columns.name_of[role]);
    path cell = {.parent = row};
    if (rows->has_objects)
        cell.key = span_of(rows->columns.name_of[role]);
    while (is_known && rows->has_lists &&
           (width ? columns_headings(&rows->columns)[cell.index].role : usual[cell.index]) != role)
        cell.index++;
    error_point_to(work->error, is_known ? &cell : row);
}
