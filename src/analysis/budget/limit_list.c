#include "analysis/budget/limit_list.h"

#include "analysis/budget/generation.h"
#include "base/error.h"

#include <math.h>
#include <stdio.h>

static void add_limit(limit_list *limits, signed_amount of, double level, uint32_t source) {
    if (isinf(level))
        return;
    limits->amounts[limits->count] = of;
    limits->least[limits->count] = of.sign * level;
    limits->source[limits->count++] = source;
}

void list_limits(limit_list *limits, bool minimize, const constraint_list *constraints) {
    limits->count = 0;
    add_limit(limits, (signed_amount){OWN_REWARD, minimize ? -1 : 1}, 0, 0);
    for (uint32_t i = 0; i < constraints->count; i++) {
        constraint one = constraints->items[i];
        add_limit(limits, (signed_amount){one.measure, 1}, one.at_least, i);
        add_limit(limits, (signed_amount){one.measure, -1}, one.at_most, i);
    }
}

/* The most of amount `index` while the first `kept` limits hold; NaN if that is not found. */
static bool find_best_level(budget_call *call, const limit_list *limits, uint32_t index,
                            uint32_t kept, double *level) {
    limit_list some = *limits;
    some.amounts[0] = limits->amounts[index];
    some.count = kept + 1;
    /* Only policies whose own total is finite count, and any limit on that ensures it. */
    if (call->options.criterion == MDPD_TOTAL) {
        some.amounts[some.count] = limits->amounts[0];
        some.least[some.count++] = -INFINITY;
    }
    generation g;
    bool ok = generation_open(&g, call, some.amounts, some.count, some.least, false) &&
              generation_run(&g, (mdpd_monitor){0});
    *level = ok && g.end == GENERATION_CLOSED ? mixture_earns(&g, 0) : NAN;
    generation_close(&g);
    return ok;
}

static bool refuse_limit(const budget_call *call, const limit_list *limits, uint32_t index,
                         uint32_t kept, double level) {
    signed_amount of = limits->amounts[index];
    const char *side = of.sign > 0 ? "at_least" : "at_most";
    char pointer[64];
    snprintf(pointer, sizeof pointer, "/constraints/%u/%s", limits->source[index], side);
    return fail_at(call->error, pointer,
                   "no policy keeps %s %s %.12g%s: the %s that can be had from the start is %.12g",
                   model_measure_name(call->model, of.measure),
                   of.sign > 0 ? "at least" : "at most", of.sign * limits->least[index],
                   kept ? " along with the limits before it" : "", of.sign > 0 ? "most" : "least",
                   of.sign * level + 0.0);
}

/* A limit that fails by itself is named before one that fails only with others. */
bool refuse_limits(budget_call *call, const limit_list *limits) {
    for (int jointly = 0; jointly < 2; jointly++) {
        for (uint32_t index = 1 + jointly; index < limits->count; index++) {
            uint32_t kept = jointly ? index - 1 : 0;
            double level, least = limits->least[index];
            if (!find_best_level(call, limits, index, kept, &level))
                return false;
            if (level < least - allowed_excess(&call->options, least) / 2)
                return refuse_limit(call, limits, index, kept, level);
        }
    }
    return fail_at(call->error, "/constraints", "no policy keeps all these limits together");
}
