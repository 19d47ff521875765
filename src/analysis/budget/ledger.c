#include "analysis/budget/ledger.h"

#include "base/error.h"
#include "base/memory.h"
#include "model/clock.h"
#include "model/column.h"
#include "model/flatten.h"
#include "solver/kernel.h"

#include <sys/param.h>

/* Of comparing two pairs by price; or of a random policy's weights, of which at most LEDGER_AMOUNTS
 * in a state are positive, and the mean by them. */
#define CHOOSING_ERROR (4 * LEDGER_AMOUNTS * ROUNDOFF)

enum {
    /* Past this many rows' entries, the solver gains more by eliminating actions. */
    MOST_ENTRIES = 1 << 12,
    /* Of all the pages. Past the processor's caches, reading the stages again is quicker. */
    MOST_BYTES = 4 << 20,
    /* Entries times stages. A pass then takes some milliseconds, so it need not be stoppable. */
    MOST_WORK = 1 << 22
};

/* The model that pays one amount, a stage at a time. */
typedef struct payer {
    const mdpd_model *model;
    mdpd_model *made; /* the same, unless that is the caller's */
    stage_reader *reader;
} payer;

typedef struct bookkeeper {
    ledger *book;
    budget_call *call;
    const signed_amount *amounts;
    uint32_t n_amounts;
    payer payers[LEDGER_AMOUNTS];
    buffer numbers, sums[2];
    size_t bytes;
    bool suits;
} bookkeeper;

/* ---- Pages */

static size_t bytes_of_stage(const model_stage *stage) {
    size_t n = stage->choices.n_states, pairs = stage->choices.n_pairs;
    size_t bytes = (n + pairs) * sizeof(quad) + (n + 2 * pairs + 4) * sizeof(uint32_t);
    for (const stage_layer *layer = stage->layers; layer < stage->layers + stage->n_layers; layer++)
        bytes += sizeof *layer + (2 * (size_t)layer->n_nodes + 4) * sizeof(uint32_t) +
                 layer->first_edge[layer->n_nodes] * sizeof(uint32_t) +
                 count_weights(layer) * sizeof(double);
    return bytes;
}

/* Takes the next part of a block. `from` may be NULL, for no copy. */
static void *carve(char **room, const void *from, size_t count, size_t size) {
    char *part = *room;
    *room += roundup(count * size, sizeof(double));
    return from ? memcpy(part, from, count * size) : part;
}

static void copy_moves(const model_stage *stage, char *room, ledger_page *page) {
    const mdpd_model *choices = &stage->choices;
    page->first_pair = carve(&room, choices->first_pair, choices->n_states + 1, sizeof(uint32_t));
    page->action = carve(&room, choices->action, choices->n_pairs, sizeof(uint32_t));
    page->target = carve(&room, stage->pairs.target, choices->n_pairs, sizeof(uint32_t));
    stage_layer *layers = carve(&room, stage->layers, stage->n_layers, sizeof *layers);
    page->layers = layers;
    page->n_layers = stage->n_layers;
    for (stage_layer *layer = layers; layer < layers + stage->n_layers; layer++) {
        uint32_t nodes = layer->n_nodes, edges = layer->first_edge[nodes];
        layer->weight = carve(&room, layer->weight, count_weights(layer), sizeof(double));
        layer->first_edge = carve(&room, layer->first_edge, nodes + 1, sizeof(uint32_t));
        layer->edges =
            (stage_edges){carve(&room, layer->edges.target, edges, sizeof(uint32_t)), NULL};
        if (layer->first_weight)
            layer->first_weight = carve(&room, layer->first_weight, nodes, sizeof(uint32_t));
    }
}

/* Room for the worths follows `paid`, and is used once some amount has one. */
static bool start_page(bookkeeper *job, const model_stage *stage, ledger_page *page) {
    size_t bytes = bytes_of_stage(stage), pairs = stage->choices.n_pairs;
    size_t left = (size_t)(page - job->book->pages) + 1;
    if (!(job->suits = job->bytes + bytes * left <= MOST_BYTES))
        return true;
    job->bytes += bytes;
    char *room = page->block = mem_alloc(bytes, 1);
    if (!room)
        return fail_memory(job->call->error);
    page->paid = carve(&room, NULL, pairs + stage->choices.n_states, sizeof(quad));
    memset(page->paid, 0, pairs * sizeof(quad));
    copy_moves(stage, room, page);
    for (uint32_t i = 0; i < stage->n_layers; i++)
        job->book->most_nodes = MAX(job->book->most_nodes, stage->layers[i].n_nodes);
    return true;
}

static void fill_lane(quad *to, uint32_t lane, double sign, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i][lane] = sign * from[i];
}

/* Amount 0 comes first, and its layers are the page's. So their error counts for each amount. */
static bool enter_amount(bookkeeper *job, uint32_t index, const model_stage *stage,
                         ledger_page *page) {
    size_t n = stage->choices.n_states, pairs = stage->choices.n_pairs;
    double sign = job->amounts[index].sign;
    double *paid = buffer_renew(&job->numbers, pairs + 1, sizeof *paid);
    if (!paid || !expect_pair_rewards(stage, job->sums, paid))
        return fail_memory(job->call->error);
    fill_lane(page->paid, index, sign, paid, pairs);
    page->largest[index] = stage->rewards.gains + stage->rewards.losses;
    page->relative[index] = larger(error_of_stage(stage) + CHOOSING_ERROR, page->relative[0]);
    page->slack[index] = stage->rewards.slack;
    if (stage->choices.worth && !page->worth)
        page->worth = memset(page->paid + pairs, 0, n * sizeof(quad));
    if (stage->choices.worth)
        fill_lane(page->worth, index, sign, stage->choices.worth, n);
    return true;
}

/* ---- From stages, or from rows */

static bool read_stages(bookkeeper *job) {
    budget_call *call = job->call;
    for (uint32_t stage = call->options.horizon; job->suits && stage--;) {
        ledger_page *page = &job->book->pages[stage];
        job->suits = allowance_status(&call->left) == MDPD_OPTIMAL;
        for (uint32_t i = 0; job->suits && i < job->n_amounts; i++) {
            stage_reader *reader = job->payers[i].reader;
            const model_stage *loaded = reader->load(reader, stage, call->error);
            if (!loaded || (!i && !start_page(job, loaded, page)))
                return false;
            job->suits =
                job->suits && loaded->choices.n_pairs == page->first_pair[call->model->n_states];
            if (job->suits && !enter_amount(job, i, loaded, page))
                return false;
        }
    }
    return true;
}

static bool read_rows(bookkeeper *job) {
    uint32_t *identity = scratch_new(&job->book->owned, uint32_t, job->call->model->n_pairs);
    if (!identity)
        return fail_memory(job->call->error);
    for (uint32_t pair = 0; pair < job->call->model->n_pairs; pair++)
        identity[pair] = pair;
    for (uint32_t i = 0; job->suits && i < job->n_amounts; i++) {
        stage_layer layer;
        const model_stage stage = stage_of_rows(job->payers[i].model, identity, &layer);
        if ((!i && !start_page(job, &stage, job->book->pages)) ||
            (job->suits && !enter_amount(job, i, &stage, job->book->pages)))
            return false;
    }
    return true;
}

static bool open_payer(bookkeeper *job, uint32_t index) {
    const budget_call *call = job->call;
    signed_amount of = job->amounts[index];
    payer *one = &job->payers[index];
    const mdpd_model *model = one->model =
        of.measure == OWN_REWARD
            ? call->model
            : (one->made = model_of_measure(call->model, of.measure, call->error));
    if (!model ||
        (model->stages && !(one->reader = model->stages->open(model->stages, call->error))))
        return false;
    job->suits = !model->stages == !call->model->stages && !model->factors;
    size_t n = model->n_states;
    double *last = buffer_renew(&job->numbers, n, sizeof *last);
    const double *given = amount_final_values(call->model, &call->options, of);
    if (!last)
        return fail_memory(call->error);
    for (uint32_t state = 0; state < n; state++)
        last[state] = !one->reader && !has_actions(model, state)
                          ? (model->worth ? model->worth[state] : 0)
                      : given ? given[state]
                              : 0;
    if (one->reader &&
        !one->reader->read_worth(one->reader, call->options.horizon, last, call->error))
        return false;
    fill_lane(job->book->final_values, index, of.sign, last, n);
    return true;
}

static bool may_suit(const budget_call *call, uint32_t n_amounts) {
    const mdpd_model *model = call->model;
    const mdpd_options *options = &call->options;
    size_t entries = model->stages ? model->n_pairs : model->n_entries;
    for (uint32_t state = 0; options->final_values && state < model->n_states; state++)
        if (isinf(options->final_values[state]))
            return false;
    return options->horizon && n_amounts <= LEDGER_AMOUNTS && options->algorithm == MDPD_AUTO &&
           options->tolerance != 0 && !model->goal.states && !has_clock(model) &&
           !model->subnormal_error && (model->stages || (model->next && entries <= MOST_ENTRIES)) &&
           (entries + model->n_states) * options->horizon <= MOST_WORK;
}

static bool fill_pages(bookkeeper *job) {
    ledger *book = job->book;
    size_t n = job->call->model->n_states;
    uint32_t n_pages = job->call->model->stages ? job->call->options.horizon : 1;
    book->most_nodes = landings_among(n);
    if (!(book->pages = mem_new_zero(ledger_page, n_pages)) ||
        !(book->final_values = scratch_zero(&book->owned, quad, n)))
        return fail_memory(job->call->error);
    book->n_pages = n_pages;
    for (uint32_t i = 0; job->suits && i < job->n_amounts; i++)
        if (!open_payer(job, i))
            return false;
    if (!(job->call->model->stages ? read_stages : read_rows)(job))
        return false;
    book->values = scratch_new(&book->owned, quad, n);
    book->landings = scratch_zero(&book->owned, quad, landings_among(n));
    for (int i = 0; i < 2; i++)
        book->nodes[i] = scratch_new(&book->owned, quad, book->most_nodes);
    return !book->owned.failed || fail_memory(job->call->error);
}

bool ledger_open(ledger *book, budget_call *call, const signed_amount *amounts,
                 uint32_t n_amounts) {
    *book = (ledger){.call = call};
    bookkeeper job = {book, call, amounts, n_amounts, .suits = may_suit(call, n_amounts)};
    bool ok = !job.suits || fill_pages(&job);
    for (payer *one = job.payers; one < job.payers + LEDGER_AMOUNTS; one++) {
        stage_reader_close(one->reader);
        mdpd_model_free(one->made);
    }
    buffer_free(&job.numbers);
    buffer_free(&job.sums[0]);
    buffer_free(&job.sums[1]);
    if (!job.suits)
        ledger_close(book);
    return ok;
}

void ledger_close(ledger *book) {
    for (uint32_t i = 0; i < book->n_pages; i++)
        mem_free(book->pages[i].block);
    book->n_pages = 0;
    mem_free(take(book->pages));
    scratch_free(&book->owned);
}
