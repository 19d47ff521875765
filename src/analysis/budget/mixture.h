/* From a lottery among policies to one policy that draws its actions. */
#ifndef ANALYSIS_BUDGET_MIXTURE_H
#define ANALYSIS_BUDGET_MIXTURE_H

#include "analysis/budget/generation.h"

/* Each state takes an action as often as the master's mixture does there. The result has `weights`
 * in every state, and `actions` where those are certain. Free both even on failure.
 *
 * It earns what the mixture does, except perhaps without a discount or a horizon, where the
 * policies may settle for ever in different places. So it has to be evaluated. */
bool mix_policies(generation *g, mdpd_policy *mixed);

#endif
