#include "language/explore/plan.h"

#include "base/memory.h"
#include "language/hash.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

bool add_to_layout(variables *layout, const network_variable *one) {
    uint32_t count = (uint32_t)(one->high - one->low + 1);
    return one->kind == VARIABLE_TRUTH ? variables_add_truth(layout, one->name)
           : one->kind == VARIABLE_NAME
               ? variables_add_names(layout, one->name, one->value_names, count)
               : variables_add_range(layout, one->name, (int64_t)one->low, count);
}

/* A state's key is the one that its label has. */
static const bit_field *lay_out(network *net, explore_plan *plan) {
    bit_field *fields = network_new(net, bit_field, net->variables.count);
    variables_free(net->layout); /* an earlier plan's, which was the same */
    if (!(net->layout = variables_new()))
        network_run_out(net);
    FOR_EACH (one, net->variables) {
        if (one->is_transient)
            continue;
        if (!add_to_layout(net->layout, one))
            network_run_out(net);
        const variable *added = variables_at(net->layout, variables_count(net->layout) - 1);
        fields[one - net->variables.items] =
            (bit_field){added->word, added->shift, variable_bits(added->count)};
    }
    plan->frame_words = plan->key_words = variables_key_words(net->layout);
    uint64_t *blank = network_new(net, uint64_t, plan->key_words + net->variables.count);
    FOR_EACH (one, net->variables) {
        if (one->is_transient) {
            fields[one - net->variables.items] = (bit_field){plan->frame_words, 0, 64};
            blank[plan->frame_words++] = bits_of(one->initial);
        }
    }
    plan->blank_frame = blank;
    return fields;
}

static field_write plan_write(const network *net, bit_field field, const assignment *source) {
    const network_variable *target = &net->variables.items[source->variable];
    const expr_node *value = expr_at(&net->graph, source->value);
    field_write made = {
        field_mask(field) << field.shift, 0, field.word, false, source->level, source};
    made.is_fixed = source->condition == EXPR_TRUE && !target->is_transient &&
                    value->op == OP_CONSTANT && value->type <= TYPE_WHOLE &&
                    value->constant >= target->low && value->constant <= target->high;
    if (made.is_fixed)
        made.bits = (uint64_t)(value->constant - target->low) << field.shift;
    return made;
}

static planned_branch plan_branch(explore_plan *plan, const bit_field *fields, const branch *source,
                                  expr_ids *often) {
    network *net = plan->net;
    field_write *writes = network_new(net, field_write, source->assignments.count), *end = writes;
    FOR_EACH (one, source->assignments) {
        *end++ = plan_write(net, fields[one->variable], one);
        plan->lowest_level = MIN(plan->lowest_level, one->level);
        list_add(net, *often, one->value);
        list_add(net, *often, one->condition);
    }
    list_add(net, *often, source->probability);
    const expr_node *probability = expr_at(&net->graph, source->probability);
    return (planned_branch){probability->op == OP_CONSTANT ? probability->constant : NAN, writes,
                            end};
}

static void plan_commands(explore_plan *plan, const bit_field *fields, expr_ids *often) {
    network *net = plan->net;
    planned_command *made = network_new(net, planned_command, net->commands.count);
    plan->commands = made;
    plan->lowest_level = INT32_MAX;
    FOR_EACH (source, net->commands) {
        planned_branch *branches = network_new(net, planned_branch, source->branches.count);
        double sum = 0;
        for (uint32_t i = 0; i < source->branches.count; i++) {
            branches[i] = plan_branch(plan, fields, &source->branches.items[i], often);
            sum += branches[i].probability > 0 ? branches[i].probability : NAN;
        }
        *made++ = (planned_command){branches, source->branches.count, source->group,
                                    fabs(sum - 1) <= ROUNDED_SUM};
        plan->n_branches += source->branches.count;
    }
}

static int by_name(const void *first, const void *second) {
    const rule *a = *(const rule *const *)first, *b = *(const rule *const *)second;
    return a->name != b->name ? (a->name > b->name) - (a->name < b->name) : (a > b) - (a < b);
}

static void plan_rules(explore_plan *plan) {
    network *net = plan->net;
    const rule **order = network_new(net, const rule *, net->rules.count);
    for (uint32_t i = 0; i < net->rules.count; i++)
        order[i] = &net->rules.items[i];
    qsort((void *)order, net->rules.count, sizeof *order, by_name);
    rule *rules = network_new(net, rule, net->rules.count);
    index_list *leads = network_new(net, index_list, net->n_groups);
    for (uint32_t i = 0; i < net->rules.count; i++) {
        rules[i] = *order[i];
        list_add(net, leads[rules[i].groups.items[0]], i);
        plan->most_groups = MAX(plan->most_groups, rules[i].groups.count);
    }
    plan->rules = rules;
    plan->leads = leads;
    plan->deadlock_name = names_add(net, &net->choice_names, "(deadlock)");
}

static void plan_initial_states(explore_plan *plan, expr_ids *often) {
    network *net = plan->net;
    expr_id *checks = network_new(net, expr_id, net->variables.count);
    for (uint32_t i = 0; i < net->variables.count; i++)
        checks[i] = EXPR_TRUE;
    expr_ids conjuncts = {0};
    list_conjuncts(net, net->initial, &conjuncts);
    int last = 0;
    FOR_EACH (part, conjuncts) {
        /* One that can fail may rely on those before it. */
        const expr_node *node = expr_at(&net->graph, *part);
        int own = MAX(set_last(node->uses), 0);
        last = MAX(last, own);
        expr_id *check = &checks[node->can_fail ? last : own];
        *check = expr_binary(&net->graph, OP_AND, *check, *part);
    }
    for (uint32_t i = 0; i < net->variables.count; i++)
        list_add(net, *often, checks[i]);
    plan->initial_by = checks;
}

const explore_plan *explore_prepare(network *net, expr_id stop, reward_structure reward,
                                    const expr_id *marked, uint32_t n_marked) {
    explore_plan *plan = network_new(net, explore_plan, 1);
    *plan = (explore_plan){net, stop, reward, .most_groups = 1};
    const bit_field *fields = lay_out(net, plan);
    expr_ids often = {0};
    list_add(net, often, stop);
    list_add(net, often, reward.by_state);
    list_add(net, often, reward.by_outcome);
    for (uint32_t i = 0; reward.by_action && i < net->actions.names.count; i++)
        list_add(net, often, reward.by_action[i]);
    for (uint32_t i = 0; i < n_marked; i++)
        list_add(net, often, marked[i]);
    plan_commands(plan, fields, &often);
    plan_rules(plan);
    plan_initial_states(plan, &often);
    plan->guards = sieve_plan(net, fields, &often);
    plan->probes = probes_plan(net, fields, often);
    prober reader = {.set = plan->probes,
                     .memos = network_new(net, probe_memo, plan->probes.n_memos)};
    sieve_fill(net, &plan->guards, &reader, network_new(net, uint64_t, plan->frame_words));
    return plan;
}
