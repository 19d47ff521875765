#include "solver/parallel.h"

#include "base/team.h"

/* About ten microseconds, well above the cost of handing a span to another core. */
enum {
    SPAN_WORK = 12000
};

typedef struct division {
    const problem *weighed_by; /* NULL for spans of equal length */
    uint32_t count, spans;
    span_task *task;
    void *context;
} division;

static uint32_t boundary(const division *cut, size_t slot) {
    const problem *p = cut->weighed_by;
    if (!p || slot == cut->spans)
        return (uint32_t)(cut->count * slot / cut->spans);
    size_t entries_before = p->n_entries * slot / cut->spans;
    uint32_t low = 0, high = p->n_states;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (first_entry_of(p, middle) < entries_before)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void run_span(void *context, size_t slot) {
    const division *cut = context;
    cut->task(cut->context, (span){boundary(cut, slot), boundary(cut, slot + 1), (uint32_t)slot});
}

static uint32_t divide(division cut, size_t work) {
    size_t spans = work / SPAN_WORK;
    if (spans < 2) {
        cut.task(cut.context, (span){0, cut.count, 0});
        return 1;
    }
    cut.spans = spans < MOST_SPANS ? (uint32_t)spans : MOST_SPANS;
    team_run(cut.spans, run_span, &cut);
    return cut.spans;
}

uint32_t parallel_range(uint32_t count, size_t work, span_task *task, void *context) {
    return divide((division){.count = count, .task = task, .context = context}, work);
}

uint32_t parallel_states(const problem *p, span_task *task, void *context) {
    division cut = {.weighed_by = p, .count = p->n_states, .task = task, .context = context};
    return divide(cut, (size_t)p->n_entries + p->n_pairs);
}
