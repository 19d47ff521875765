/* The unified Markov binary format (github.com/pmc-tools/umb, spec.md): a tar archive of arrays,
 * which its index.json describes. */
#include "base/limits.h"
#include "base/memory.h"
#include "formats/adapter.h"
#include "formats/explicit/explicit.h"
#include "formats/explicit/umb_arrays.h"
#include "formats/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define INDEX "index.json"
#define STATES_BETWEEN_CHECKS 65536
#define refuse(u, ...) fail_at((u)->in.model->error, "/umb", __VA_ARGS__)

typedef enum entity {
    STATES,
    CHOICES,
    BRANCHES,
    ENTITIES
} entity;

static const char *const entity_names[ENTITIES] = {"states", "choices", "branches"};

typedef struct umb {
    line_reader in; /* it has no lines; `rest` is the archive */
    tar_files files;
    const json_t *index, *system;
    uint32_t count[ENTITIES], n_actions;
    umb_array choices, branches, targets, probabilities; /* the first two are ranges */
    umb_array actions, name_ranges;
    span names;
} umb;

/* Without its index, an archive is one of other files. That may come last, so all is searched. */
bool umb_starts(span bytes) {
    return tar_starts(bytes) && memmem(bytes.data, bytes.length, INDEX, sizeof INDEX);
}

/* ---- The index */

static bool parse_index(umb *u) {
    span text = tar_find(&u->files, INDEX);
    json_error_t fault;
    if (!text.data)
        return refuse(u, "the archive has no " INDEX " at its top, so it is not UMB");
    if (text.length > LIMIT_UMB_INDEX_BYTES)
        return fail(u->in.model->error, MDPD_TOO_LARGE, INDEX " is past the limit of %d bytes",
                    LIMIT_UMB_INDEX_BYTES);
    if ((u->in.model->names = json_loadb(text.data, text.length, JSON_DECODE_INT_AS_REAL, &fault)))
        return (u->index = u->in.model->names);
    return json_error_code(&fault) == json_error_out_of_memory
               ? fail_memory(u->in.model->error)
               : refuse(u, INDEX ", line %d: this is not valid JSON", fault.line);
}

/* An absent one is 0. */
static bool read_size(umb *u, const char *key, uint32_t *size) {
    const json_t *given = member(u->system, key);
    double number = json_number_value(given);
    if ((given && !json_is_number(given)) || number < 0 || number != floor(number))
        return refuse(u, "in " INDEX ", \"%s\" must be a whole number", key);
    if (number > (double)u->in.rest.length) /* so that defaults cannot make a model of any size */
        return refuse(u, "the file is too short for \"%s\" to be %.0f", key, number);
    *size = (uint32_t)number;
    return true;
}

static bool check_kind(umb *u) {
    const json_t *time = member(u->system, "time"), *version = member(u->index, "format-version");
    if (json_number_value(version) != 1)
        return refuse(u, "version %g of UMB is not supported; only version 1 is",
                      json_number_value(version));
    if (!json_is_string(time))
        return refuse(u, INDEX " needs a \"transition-system\" with its \"time\" and sizes");
    double players = json_number_value(member(u->system, "#players"));
    const char *kind = !span_is(value_span(time), "discrete")
                           ? "a model in continuous time, such as a CTMC or a Markov automaton,"
                       : players > 1                                           ? "a game"
                       : json_number_value(member(u->system, "#observations")) ? "a POMDP"
                                                                               : NULL;
    u->in.model->is_chain = players == 0;
    return !kind || refuse(u, "%s is not supported; only MDPs and Markov chains are", kind);
}

static bool read_index(umb *u) {
    if (!parse_index(u))
        return false;
    u->system = member(u->index, "transition-system");
    return check_kind(u) && read_size(u, "#states", u->count + STATES) &&
           read_size(u, "#choices", u->count + CHOICES) &&
           read_size(u, "#branches", u->count + BRANCHES) &&
           read_size(u, "#choice-actions", &u->n_actions) &&
           set_state_count(&u->in, u->count[STATES]);
}

/* ---- Choices and branches */

static bool open_transitions(umb *u) {
    mdpd_error *error = u->in.model->error;
    const json_t *type = member(u->system, "branch-probability-type");
    const uint32_t *count = u->count;
    u->names = tar_find(&u->files, "actions/choices/strings.bin");
    return umb_open_ranges(&u->files, "state-to-choices.bin", count[STATES], count[CHOICES],
                           &u->choices, error) &&
           umb_open_ranges(&u->files, "choice-to-branches.bin", count[CHOICES], count[BRANCHES],
                           &u->branches, error) &&
           umb_open_array(&u->files, "branch-to-target.bin", count[BRANCHES], sizeof(uint64_t),
                          &u->targets, error) &&
           (!type || umb_open_numbers(&u->files, "branch-to-probability.bin", count[BRANCHES], type,
                                      &u->probabilities, error)) &&
           (!type || u->probabilities.bytes || !count[BRANCHES] ||
            refuse(u, "branch-to-probability.bin is missing")) &&
           umb_open_array(&u->files, "actions/choices/values.bin", count[CHOICES], sizeof(uint32_t),
                          &u->actions, error) &&
           (!u->names.data ||
            umb_open_ranges(&u->files, "actions/choices/string-mapping.bin", u->n_actions,
                            u->names.length, &u->name_ranges, error));
}

static bool begin_choice(umb *u, uint32_t state, uint32_t position, uint32_t choice) {
    uint64_t action = umb_integer_at(u->actions, choice);
    char digits[NUMBER_TEXT_MAX];
    span name = {digits, 0};
    if ((u->actions.bytes || u->names.data) && action >= u->n_actions)
        return refuse(u, "a choice of state %u has the action %" PRIu64 ", but there are only %u",
                      state, action, u->n_actions);
    if (u->names.data) {
        uint64_t start = umb_range_start(u->name_ranges, action);
        name = (span){u->names.data + start, umb_range_start(u->name_ranges, action + 1) - start};
    } else if (u->actions.bytes) {
        name.length = adapter_format_integer((int64_t)action, digits);
    }
    return (adapter_is_utf8(name) ||
            refuse(u, "the name of action %" PRIu64 " is not UTF-8", action)) &&
           start_choice(&u->in, state, position, name);
}

/* A transition system has no probabilities, and one branch a choice. */
static bool add_branch(umb *u, uint32_t state, uint32_t branch) {
    uint64_t target = umb_integer_at(u->targets, branch);
    double chance = u->probabilities.bytes ? umb_number_at(u->probabilities, branch) : 1;
    if (target >= u->count[STATES])
        return refuse(u, "state %u leads to state %" PRIu64 ", but they run from 0 to %u", state,
                      target, u->count[STATES] - 1);
    return draft_add_outcome(u->in.model->draft, target, chance, 0, u->in.model->error);
}

static bool read_state(umb *u, uint32_t state) {
    uint32_t first = umb_range_start(u->choices, state),
             end = umb_range_start(u->choices, state + 1);
    bool ok = first < end || add_self_loop(&u->in, state);
    for (uint32_t choice = first; ok && choice < end; choice++) {
        ok = begin_choice(u, state, choice - first, choice);
        for (uint32_t branch = umb_range_start(u->branches, choice);
             ok && branch < umb_range_start(u->branches, choice + 1); branch++)
            ok = add_branch(u, state, branch);
    }
    return ok;
}

static bool read_transitions(umb *u) {
    listed_model *m = u->in.model;
    bool ok = open_transitions(u) &&
              draft_reserve(m->draft, u->count[CHOICES], u->count[BRANCHES], m->error);
    for (uint32_t state = 0; ok && state < u->count[STATES]; state++)
        ok = read_state(u, state) &&
             (state % STATES_BETWEEN_CHECKS || watch_goes_on(m->limits, m->error));
    return ok;
}

/* ---- Annotations */

static bool read_label_from(umb *u, const char *file, span name) {
    umb_array bits;
    bool *members = umb_open_bits(&u->files, file, u->count[STATES], &bits, u->in.model->error)
                        ? members_of_label(&u->in, name)
                        : NULL;
    for (uint32_t state = 0; members && state < u->count[STATES]; state++)
        members[state] |= umb_bit_at(bits, state);
    return members;
}

/* The loop of a state with no choice is a row and an outcome that the file does not count. */
static bool read_amounts(umb *u, umb_array amounts, entity of, const char *file, buffer *to) {
    uint32_t item = 0, loops = 0;
    for (uint32_t state = 0; amounts.bytes && state < u->count[STATES]; state++) {
        uint32_t choices_end = umb_range_start(u->choices, state + 1);
        uint32_t end = of == STATES    ? state + 1
                       : of == CHOICES ? choices_end
                                       : umb_range_start(u->branches, choices_end);
        for (; item < end; item++) {
            double amount = umb_number_at(amounts, item);
            if (!isfinite(amount))
                return refuse(u, "entry %u of %s is not a finite number", item, file);
            if (!add_amount(u->in.model, to, item + loops, amount))
                return false;
        }
        loops += of != STATES && choices_end == umb_range_start(u->choices, state);
    }
    return true;
}

static bool read_reward_part(umb *u, const char *id, const json_t *described, const json_t *part,
                             listed_rewards *rewards) {
    entity of = 0;
    while (of < ENTITIES && !(json_is_string(part) && span_is(value_span(part), entity_names[of])))
        of++;
    if (of == ENTITIES || member(described, "probability-type"))
        return refuse(u, "the reward %s must be a number for states, choices or branches",
                      span_quoted(span_of(id)).text);
    char file[LIMIT_LABEL_BYTES];
    snprintf(file, sizeof file, "annotations/rewards/%s/%s/values.bin", id, entity_names[of]);
    buffer *const parts[ENTITIES] = {&rewards->by_state, &rewards->by_row, &rewards->by_outcome};
    umb_array amounts;
    parts[of]->length = 0; /* should the index name it twice */
    return umb_open_numbers(&u->files, file, u->count[of], member(described, "type"), &amounts,
                            u->in.model->error) &&
           read_amounts(u, amounts, of, file, parts[of]);
}

static span name_of(const char *id, const json_t *described) {
    const json_t *alias = member(described, "alias");
    return json_is_string(alias) ? value_span(alias) : span_of(id);
}

static bool read_reward(umb *u, const char *id, const json_t *described) {
    const json_t *parts = member(described, "applies-to");
    listed_rewards *rewards = add_rewards(u->in.model, name_of(id, described));
    bool ok = rewards && ((list_size(parts) && list_size(parts) <= ENTITIES) ||
                          read_reward_part(u, id, described, NULL, rewards));
    for (size_t i = 0; ok && i < list_size(parts); i++)
        ok = read_reward_part(u, id, described, list_at(parts, i), rewards);
    return ok;
}

static bool read_proposition(umb *u, const char *id, const json_t *described) {
    char file[LIMIT_LABEL_BYTES];
    snprintf(file, sizeof file, "annotations/aps/%s/states/values.bin", id);
    return read_label_from(u, file, name_of(id, described));
}

static bool read_group(umb *u, const char *group,
                       bool (*read)(umb *u, const char *id, const json_t *described)) {
    listed_model *m = u->in.model;
    const char *id;
    json_t *described;
    json_object_foreach ((json_t *)member(member(u->index, "annotations"), group), id, described)
        if (!read(u, id, described) || !watch_goes_on(m->limits, m->error))
            return false;
    return true;
}

bool read_umb(listed_model *m, const json_t *members) {
    umb u = {0};
    bool ok = lines_open(&u.in, m, members, "umb") &&
              (tar_starts(u.in.rest) ||
               refuse(&u, "this is not UMB, which is a tar archive; send the file itself, as the "
                          "body or as one of several files")) &&
              tar_list(u.in.rest, &u.files, m->error) && read_index(&u) && read_transitions(&u) &&
              read_label_from(&u, "state-is-initial.bin", span_of("init")) &&
              read_group(&u, "aps", read_proposition) && read_group(&u, "rewards", read_reward);
    tar_files_free(&u.files);
    return ok;
}
