/* What a client does with jobs and models, and requests whose answers are known in closed form. */
#ifndef STORE_TESTS_CLIENT_H
#define STORE_TESTS_CLIENT_H

#include "site.h"

#define ONE_WORKER .args = LIST("--workers", "1")

/* SLOW_REQUEST is the cycle_request that pays 1 at this gamma. */
#define SLOW_GAMMA 0.9999999999

/* Enough to be cut into several parts in the store. */
#define LARGE_BYTES ((size_t)5 << 19)

/* Two states in a cycle, the first of which pays `reward`. Value iteration takes a few dozen times
 * 1 / (1 - gamma) steps. */
const char *cycle_request(double reward, double gamma);
/* Also checks the bound, so it holds for a run that was stopped. */
void assert_cycle_answer(response answer, double reward, double gamma);

/* A ring of states that each pay 1, and so are worth 1 / (1 - gamma). `more` is other members. */
const char *ring_request(unsigned states, const char *more);
void assert_ring_answer(response answer, unsigned states, double gamma);

/* The same JSON, with spaces after it up to `length`. */
const char *padded(const char *request, size_t length);

/* These return the new id. */
const char *submit(const service *mdpd, const char *request);
const char *upload(const service *mdpd, const char *model);
response submit_with_key(const service *mdpd, const char *request, const char *key);

/* `suffix` is "" or such as "/result". */
const char *job_path(const char *id, const char *suffix);
const char *model_path(const char *id);
json_t *get_job(const service *mdpd, const char *id);
json_t *cancel_job(const service *mdpd, const char *id);
/* These wait through any 503. */
json_t *await_state(const service *mdpd, const char *id, const char *state);
json_t *await_progress(const service *mdpd, const char *id);
response await_result(const service *mdpd, const char *id);
void await_store(const service *mdpd);

response solve_stored(const service *mdpd, const char *model, double gamma);

typedef struct event {
    const char *name, *id; /* a heartbeat's name is ":"; a stream that has closed gives "" */
    json_t *data;
} event;

/* Sends the request on `socket`, and reads the reply's head. `last_id` may be NULL. */
int open_events(int socket, const char *id, const char *last_id);
event next_event(int socket);
/* Skips the others. */
event await_event(int socket, const char *name);

#endif
