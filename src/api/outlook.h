/* What a request asks about a policy beside its value: its measures, and where it leads. */
#ifndef API_OUTLOOK_H
#define API_OUTLOOK_H

#include "analysis/flow.h"
#include "analysis/measures.h"
#include "api/operation.h"

typedef struct outlook {
    struct reported_measure {
        const char *name;
        const mdpd_solution *earned; /* NULL where it has no value, and nobody asked for it */
        mdpd_solution *owned;        /* the same, unless that is the call's own result */
    } * measures;
    uint32_t n_measures;
    /* In: NULL, or one a measure. Any that is there is taken, not found anew. */
    mdpd_solution **known;
    flow flows[FLOW_KINDS];
} outlook;

/* Whether the request asks for any of it, and so needs the policy of every stage. */
bool outlook_is_wanted(const api_call *call);
bool outlook_reports(const api_call *call, uint32_t measure);
/* About what it adds to the answer. */
double outlook_bytes(const api_call *call);

/* `result` is what the policy earns. Its status gains the outlook's; after an interruption nothing
 * is found. The time counts as the call's. Free it even on failure. */
bool outlook_find(api_call *call, const mdpd_policy *policy, mdpd_solution *result, outlook *found,
                  mdpd_error *error);
/* The answer borrows its arrays. */
void outlook_add(api_call *call, const outlook *found);
void outlook_free(outlook *found);

#endif
