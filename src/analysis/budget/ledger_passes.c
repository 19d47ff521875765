#include "analysis/budget/ledger.h"
#include "analysis/policy.h"
#include "base/extremes.h"
#include "base/limits.h"
#include "solver/kernel.h"

#include <float.h>

typedef int64_t quad_bits __attribute__((vector_size(sizeof(quad))));

static const ledger_page *page_at(const ledger *book, size_t stage) {
    return &book->pages[book->n_pages > 1 ? stage : 0];
}

/* `width` is the number of edges that every node has, or else 0. */
ALWAYS_INLINE void expect_in_layer(const stage_layer layer, const quad *after, quad *values,
                                   size_t width) {
    for (size_t node = 0; node < layer.n_nodes; node++) {
        size_t first = width ? node * width : layer.first_edge[node];
        size_t count = width ? width : layer.first_edge[node + 1] - first;
        const double *weight = weights_of_node(&layer, node);
        quad sum = weight[0] * after[layer.edges.target[first]];
#pragma GCC unroll 4
        for (size_t i = 1; i < count; i++)
            sum += weight[i] * after[layer.edges.target[first + i]];
        values[node] = sum;
    }
}

/* From the values of the next stage to those of the pairs' targets, not yet discounted. */
ALWAYS_INLINE const quad *go_back(const ledger *book, const ledger_page *page) {
    const quad *after = book->landings;
    for (uint32_t i = page->n_layers; i--;) {
        const stage_layer layer = page->layers[i];
        bool is_even = layer.first_edge[layer.n_nodes] == (size_t)layer.n_nodes * layer.longest;
        quad *values = book->nodes[i % 2];
        switch (is_even ? layer.longest : 0) {
            FOR_SMALL_WIDTHS(expect_in_layer, layer, after, values)
        default:
            expect_in_layer(layer, after, values, 0);
        }
        after = values;
    }
    return after;
}

/* Discounts the next stage's values, and adds the error that this stage will make. Values past the
 * limit get an infinite one. DBL_MIN covers what underflows. */
ALWAYS_INLINE void land_in(ledger *book, const ledger_page *page) {
    double gamma = book->call->options.gamma;
    quad *landings = book->landings, size = {0};
    const quad *values = book->values;
    for (size_t state = 0, n = book->call->model->n_states; state < n; state++) {
        quad landed = landings[state] = gamma * values[state];
        quad_bits magnitude = (quad_bits)landed & INT64_MAX;
        raise_lanes(&size, (quad[]){(quad)magnitude});
    }
    size += page->largest;
    quad error = gamma * book->error + page->relative * size + page->slack;
    for (int i = 0; i < LEDGER_AMOUNTS; i++)
        error[i] = size[i] > LIMIT_VALUE
                       ? INFINITY
                       : rounded_up(error[i] + (size[i] > 0 ? larger(size[i], 1) * DBL_MIN : 0));
    book->error = error;
}

static quad *begin_pass(ledger *book) {
    book->error = (quad){0};
    return memcpy(book->values, book->final_values, book->call->model->n_states * sizeof(quad));
}

VECTORISED void ledger_find_best(ledger *book, const double *price, uint32_t *actions) {
    const quad prices = *(const quad *)price;
    size_t n = book->call->model->n_states;
    quad *values = begin_pass(book);
    for (size_t stage = book->call->options.horizon; stage--;) {
        const ledger_page page = *page_at(book, stage);
        land_in(book, &page);
        const quad *after = go_back(book, &page);
        for (size_t state = 0; state < n; state++) {
            uint32_t best = page.first_pair[state], end = page.first_pair[state + 1];
            if (best == end) {
                values[state] = page.worth ? page.worth[state] : (quad){0};
                actions[stage * n + state] = MDPD_NO_ACTION;
                continue;
            }
            double most = -INFINITY;
            for (uint32_t pair = best, first = best; end > first + 1 && pair < end; pair++) {
                double worth =
                    sum_of_lanes((quad[]){prices * (page.paid[pair] + after[page.target[pair]])});
                best = worth > most ? pair : best;
                most = larger(worth, most);
            }
            values[state] = page.paid[best] + after[page.target[best]];
            actions[stage * n + state] = page.action[best];
        }
    }
}

VECTORISED void ledger_evaluate(ledger *book, const mdpd_policy *policy) {
    const mdpd_model *model = book->call->model;
    size_t n = model->n_states, width = first_weight_of(model, n);
    bool by_action = pairs_vary(model);
    quad *values = begin_pass(book);
    for (size_t stage = book->call->options.horizon; stage--;) {
        const ledger_page page = *page_at(book, stage);
        const double *weights = policy->weights + stage * width;
        land_in(book, &page);
        const quad *after = go_back(book, &page);
        for (size_t state = 0; state < n; state++) {
            uint32_t pair = page.first_pair[state], end = page.first_pair[state + 1];
            quad mean = pair == end && page.worth ? page.worth[state] : (quad){0};
            for (; pair < end; pair++)
                mean += weights[by_action ? state * model->n_actions + page.action[pair] : pair] *
                        (page.paid[pair] + after[page.target[pair]]);
            values[state] = mean;
        }
    }
}

static double *cleared_shares(const ledger *book, const ledger_page *page, uint32_t layer) {
    size_t count = layer < page->n_layers ? page->layers[layer].n_nodes
                                          : landings_among(book->call->model->n_states);
    return memset(book->nodes[layer % 2], 0, count * sizeof(double));
}

static void pass_layer(const stage_layer layer, const double *from, double *to) {
    for (uint32_t node = 0; node < layer.n_nodes; node++) {
        const double *weight = weights_of_node(&layer, node), share = from[node];
        for (uint32_t edge = layer.first_edge[node]; share > 0 && edge < layer.first_edge[node + 1];
             edge++)
            to[layer.edges.target[edge]] += share * *weight++;
    }
}

void ledger_follow(ledger *book, const uint32_t *actions, const double *start, double *shares) {
    size_t n = book->call->model->n_states;
    memcpy(shares, start, n * sizeof *shares);
    for (size_t stage = 0; stage + 1 < book->call->options.horizon; stage++) {
        const ledger_page *page = page_at(book, stage);
        double *from = cleared_shares(book, page, 0);
        for (size_t state = 0; state < n; state++)
            for (uint32_t pair = page->first_pair[state];
                 shares[state] > 0 && pair < page->first_pair[state + 1]; pair++)
                if (page->action[pair] == actions[stage * n + state])
                    from[page->target[pair]] += shares[state];
        for (uint32_t i = 0; i < page->n_layers; i++) {
            double *to = cleared_shares(book, page, i + 1);
            pass_layer(page->layers[i], from, to);
            from = to;
        }
        shares = memcpy(shares + n, from, n * sizeof *shares);
    }
}

void ledger_copy_values(const ledger *book, uint32_t index, double sign, double *values) {
    for (uint32_t state = 0; state < book->call->model->n_states; state++)
        values[state] = sign * book->values[state][index] + 0.0;
}
