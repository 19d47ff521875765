#include "api/batch.h"

#include "api/scenario.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/team.h"
#include "formats/npz/npz.h"
#include "formats/values.h"
#include "model/column.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/param.h>

/* What a share's scenarios come to. The store keeps this as the first line of its answers. */
typedef struct summary {
    uint32_t first, count, failed;
    uint32_t status; /* of the first that is unproven, or else of the first that was stopped */
    uint32_t is_unproven;
    uint64_t solve_nanoseconds;
} summary;

#define SUMMARY_FORMAT                                                                             \
    "%10" PRIu32 " %10" PRIu32 " %10" PRIu32 " %2" PRIu32 " %1" PRIu32 " %20" PRIu64
#define SUMMARY_BYTES 59

#define ENOUGH_SHARES 32

typedef enum share_state {
    SHARE_MISSING,
    SHARE_CROWDED, /* it ran out of memory, perhaps only because others ran beside it */
    SHARE_CUT_SHORT,
    SHARE_WHOLE
} share_state;

typedef struct share {
    share_state state;
    summary sum;
    buffer answers; /* the summary, and then the items of a JSON list, each after a comma */
    buffer arrays;  /* that are detached from them */
} share;

struct api_batch {
    const api_request *request;
    const char *keys[MOST_OPTION_KEYS]; /* of every operation, since it may be named after them */
    api_input input;
    scenario_base base;
    json_t *scenarios;
    double read_seconds;
    bool detaches; /* for an npz answer, which no job asks for */

    uint32_t n_scenarios, share_size, n_shares;
    share *shares;
    atomic_size_t bytes;        /* of all their answers */
    atomic_uint n_finished;     /* for progress; a share that is run again counts twice */
    atomic_bool has_overflowed; /* one share alone would pass the limit */
};

static _Atomic uint64_t scenarios_answered, scenarios_failed;

scenario_tally api_count_scenarios(void) {
    return (scenario_tally){scenarios_answered, scenarios_failed};
}

/* ---- Reading. */

static bool choose_operation(api_batch *batch, mdpd_error *error) {
    const json_t *members = batch->input.body.members;
    const api_operation *named = operation_named(member(members, "operation"), error);
    if (!named)
        return false;
    batch->base.operation = named = named == &batch_operation ? &solve_operation : named;
    for (const char *const *key = batch->keys; *key; key++)
        if (member(members, *key) && !key_find(span_of(*key), named->keys, &(request_key){0}))
            return fail_in(error, PATH(*key),
                           "\"%s\" is no key of %s; name the \"operation\" that it is for", *key,
                           named->name);
    reply_format format = REPLY_JSON;
    bool is_acceptable = reply_choose(batch->request->accept,
                                      named->has_table ? NULL : reply_not_by_state, &format, error);
    batch->detaches = format == REPLY_NPZ;
    return is_acceptable;
}

/* Half the square root leaves many shares to spread, while most scenarios start warm. Once there
 * are enough for any number of cores, the shares grow instead. */
static uint32_t share_size_for(size_t scenarios) {
    size_t size = MAX((size_t)(sqrt((double)scenarios) / 2), scenarios / ENOUGH_SHARES) + 1;
    return MIN(size, LIMIT_SCENARIOS_IN_A_SHARE);
}

static bool cut_into_shares(api_batch *batch, mdpd_error *error) {
    const json_t *members = batch->input.body.members;
    const json_t *list = member(members, "scenarios");
    size_t stacked = stacks_length(batch->base.stacks = &batch->input.body.stacks);
    size_t count = json_is_true(list) ? stacked : json_array_size(list);
    if (stacked && count != stacked)
        return fail_at(error, "/scenarios",
                       "the arrays are for %zu scenarios, but the list has %zu", stacked, count);
    if (!count)
        return fail_at(error, "/scenarios",
                       "a batch needs \"scenarios\": a list of objects, such as "
                       "[{\"gamma\": 0.9}, {\"gamma\": 0.99}]");
    if (count > LIMIT_SCENARIOS) {
        error_set(error, MDPD_TOO_LARGE, "/scenarios",
                  "there are %zu scenarios, past the limit of %u; send several batches", count,
                  LIMIT_SCENARIOS);
        return false;
    }
    batch->base.scenarios = batch->scenarios = json_incref(json_object_get(members, "scenarios"));
    batch->n_scenarios = count;
    batch->share_size = share_size_for(count);
    batch->n_shares = howmany(count, batch->share_size);
    return (batch->shares = mem_new_zero(share, batch->n_shares)) || fail_memory(error);
}

/* The request's time_limit is for all of its scenarios together. */
static bool set_deadline(api_batch *batch, json_t *members, mdpd_error *error) {
    const api_request *request = batch->request;
    double seconds = INFINITY, now = clock_seconds();
    if (!read_number(member(members, "time_limit"), PATH("time_limit"), 0, INFINITY, &seconds,
                     error))
        return false;
    json_object_del(members, "time_limit");
    double own = (request->timed_from ? request->timed_from : now) + seconds;
    batch->base.is_own_deadline = own <= now + request->max_solve_time;
    batch->base.deadline = fmin(own, now + request->max_solve_time);
    return true;
}

static bool gather_base(api_batch *batch, mdpd_error *error) {
    const api_request *request = batch->request;
    api_input *input = &batch->input;
    scenario_base *base = &batch->base;
    base->request =
        (api_request){.edition = request->edition,
                      .max_body = request->max_body,
                      .max_answer = request->max_answer,
                      .max_solve_time = request->max_solve_time,
                      .monitor = {request->monitor.cancelled, .context = request->monitor.context},
                      .library = request->library};
    base->keys_given = input->body.keys_given;
    /* A copy, since the members may be a stored model's own. */
    if (!(base->members = json_object()) ||
        json_object_update(base->members, input->body.members) != 0)
        return fail_memory(error);
    json_object_del(base->members, "scenarios");
    return set_deadline(batch, base->members, error);
}

/* One that is expanded from a definition is only parsed, since it depends on the scenario. */
static bool read_model(api_batch *batch, input_purpose purpose) {
    api_input *input = &batch->input;
    scenario_base *base = &batch->base;
    if (!input_acquire_model(input) || ((!input->lent || input->lent->is_expanded) &&
                                        !document_parse_model(&input->body, &base->parsed)))
        return false;
    if (base->parsed.form)
        return true;
    if (!input_make_model(input, base->operation, INPUT_TO_VARY, NULL) ||
        (purpose != INPUT_TO_CHECK && !input_warm_start(input)))
        return false;
    base->model = input_model(input);
    base->initial_values = input->options.initial_values;
    return true;
}

api_batch *batch_read(const api_request *request, buffer *body, input_purpose purpose,
                      mdpd_error *error) {
    double began = clock_seconds();
    api_batch *batch = mem_new_zero(api_batch, 1);
    if (!batch) {
        mem_explain_failure(error);
        return NULL;
    }
    batch->request = request;
    list_option_keys(batch->keys);
    api_input *input = &batch->input;
    if (input_open(input, &(api_operation){.keys = batch->keys}, request, error) &&
        input_read_body(input, body) && choose_operation(batch, error) &&
        cut_into_shares(batch, error) && read_model(batch, purpose) && gather_base(batch, error)) {
        batch->read_seconds = clock_seconds() - began;
        return batch;
    }
    api_batch_close(batch);
    return NULL;
}

api_batch *api_batch_open(api_request *request, mdpd_error *error) {
    request_begin(request);
    api_batch *batch = batch_read(request, &request->body, INPUT_TO_VARY, error);
    buffer_free(&request->body);
    return batch;
}

void api_batch_close(api_batch *batch) {
    if (!batch)
        return;
    for (uint32_t i = 0; batch->shares && i < batch->n_shares; i++)
        api_batch_forget(batch, i);
    mem_free(batch->shares);
    json_decref(batch->scenarios);
    json_decref(batch->base.members);
    parsed_model_free(&batch->base.parsed);
    input_close(&batch->input, false);
    mem_free(batch);
}

uint32_t api_batch_scenarios(const api_batch *batch) {
    return batch->n_scenarios;
}

uint32_t api_batch_shares(const api_batch *batch) {
    return batch->n_shares;
}

uint32_t api_batch_scenarios_in(const api_batch *batch, uint32_t index) {
    return MIN(batch->share_size, batch->n_scenarios - index * batch->share_size);
}

/* ---- Shares. */

static bool is_cancelled(const api_batch *batch) {
    const mdpd_monitor *monitor = &batch->request->monitor;
    return monitor->cancelled && monitor->cancelled(monitor->context);
}

bool api_batch_is_stopped(const api_batch *batch) {
    return is_cancelled(batch) || clock_seconds() >= batch->base.deadline;
}

static bool is_too_large(const api_batch *batch) {
    return batch->bytes > batch->request->max_answer || batch->has_overflowed;
}

/* No answer will be given, so the rest need not even be refused. */
static bool is_in_vain(const api_batch *batch) {
    return is_too_large(batch) || (batch->request->fails_if_cancelled && is_cancelled(batch));
}

static void add_status(summary *sum, uint32_t status, bool is_unproven) {
    if (sum->status == MDPD_OPTIMAL || (is_unproven && !sum->is_unproven))
        sum->status = status;
    sum->is_unproven |= is_unproven;
}

static size_t bytes_in(const scenario_output *out) {
    return out->text.bytes.length + out->arrays.bytes.length;
}

/* Returns the state that the scenario leaves its share in, at best. */
static share_state run_scenario(api_batch *batch, uint32_t index, scenario_memory *last,
                                scenario_output *out, summary *sum) {
    const char *skipped = is_cancelled(batch) ? "the batch was cancelled before this scenario began"
                          : api_batch_is_stopped(batch)
                              ? "the batch's time was up before this scenario began"
                              : NULL;
    size_t before = bytes_in(out);
    scenario_outcome outcome = scenario_run(&batch->base, index, skipped, last, out);
    batch->bytes += bytes_in(out) - before;
    uint32_t finished = ++batch->n_finished;
    if (batch->request->counting)
        batch->request->counting(batch->request->monitor.context, MIN(finished, batch->n_scenarios),
                                 batch->n_scenarios);
    if (out->text.too_large || out->arrays.too_large)
        batch->has_overflowed = true;
    sum->failed += outcome.fault != MDPD_OK;
    sum->solve_nanoseconds += (uint64_t)(outcome.solve_seconds * 1e9);
    if (skipped)
        return SHARE_CUT_SHORT;
    ++*(outcome.fault ? &scenarios_failed : &scenarios_answered);
    if ((outcome.fault || outcome.status == MDPD_CANCELLED || outcome.status == MDPD_TIME_LIMIT) &&
        api_batch_is_stopped(batch))
        return SHARE_CUT_SHORT;
    if (outcome.status != MDPD_OPTIMAL && !outcome.fault)
        add_status(sum, outcome.status, !outcome.is_stop_requested);
    return outcome.fault == MDPD_BUSY        ? SHARE_MISSING
           : outcome.fault == MDPD_TOO_LARGE ? SHARE_CROWDED
                                             : SHARE_WHOLE;
}

static void run_share(api_batch *batch, uint32_t index, bool is_alone) {
    summary sum = {index * batch->share_size, .count = api_batch_scenarios_in(batch, index)};
    share_state state = SHARE_WHOLE;
    scenario_memory last = {.end = sum.first + sum.count};
    writer empty = {.limit = batch->request->max_answer};
    scenario_output out = {empty, batch->detaches, empty};
    char line[SUMMARY_BYTES + 1] = "";
    api_batch_forget(batch, index);
    write_raw(&out.text, (span){line, SUMMARY_BYTES});
    batch->bytes += bytes_in(&out);
    mem_open_credit();
    for (uint32_t i = 0; i < sum.count && state > SHARE_CROWDED && !is_in_vain(batch); i++) {
        share_state after = run_scenario(batch, sum.first + i, &last, &out, &sum);
        if (out.text.out_of_memory || out.arrays.out_of_memory)
            state = SHARE_MISSING;
        else if (!is_alone || after != SHARE_CROWDED)
            state = MIN(state, after);
    }
    scenario_memory_free(&last);
    mem_close_credit();
    snprintf(line, sizeof line, SUMMARY_FORMAT, sum.first, sum.count, sum.failed, sum.status,
             sum.is_unproven, sum.solve_nanoseconds);
    if (out.text.bytes.length)
        memcpy(out.text.bytes.data, line, SUMMARY_BYTES);
    batch->shares[index] =
        (share){is_in_vain(batch) ? SHARE_MISSING : state, sum, out.text.bytes, out.arrays.bytes};
}

typedef struct share_loop {
    api_batch *batch;
    atomic_uint next; /* so that they start in order, whichever chunk a thread is given */
} share_loop;

static void run_next_share(void *context, size_t chunk) {
    (void)chunk;
    share_loop *loop = context;
    uint32_t index = loop->next++;
    if (loop->batch->shares[index].state == SHARE_MISSING && !is_in_vain(loop->batch))
        run_share(loop->batch, index, false);
}

bool api_batch_run(api_batch *batch, uint32_t first, uint32_t count, mdpd_error *error) {
    team_run(count, run_next_share, &(share_loop){batch, first});
    for (uint32_t i = first; i < first + count && !is_in_vain(batch); i++) {
        if (batch->shares[i].state <= SHARE_CROWDED)
            run_share(batch, i, true);
        if (batch->shares[i].state == SHARE_MISSING && !is_in_vain(batch))
            return fail_memory(error);
    }
    writer whole = {.limit = batch->request->max_answer, .too_large = batch->has_overflowed};
    return writer_expect(&whole, (double)batch->bytes, error) && writer_check(&whole, error) &&
           (!is_in_vain(batch) || fail_shutting_down(error));
}

const buffer *api_batch_answers(const api_batch *batch, uint32_t index) {
    return batch->shares[index].state == SHARE_WHOLE ? &batch->shares[index].answers : NULL;
}

static summary read_summary(const buffer *answers) {
    char line[SUMMARY_BYTES + 1] = "", *at = line;
    uint64_t fields[6];
    if (answers->length > SUMMARY_BYTES)
        memcpy(line, answers->data, SUMMARY_BYTES);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        fields[i] = strtoull(at, &at, 10);
    return (summary){fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]};
}

bool api_batch_adopt(api_batch *batch, uint32_t index, buffer *answers) {
    summary sum = read_summary(answers);
    if (sum.first != index * batch->share_size || sum.status >= MDPD_STATUS_COUNT ||
        sum.count != api_batch_scenarios_in(batch, index))
        return false;
    api_batch_forget(batch, index);
    batch->shares[index] = (share){SHARE_WHOLE, sum, .answers = *answers};
    batch->bytes += answers->length;
    *answers = (buffer){0};
    return true;
}

void api_batch_forget(api_batch *batch, uint32_t index) {
    batch->bytes -= batch->shares[index].answers.length + batch->shares[index].arrays.length;
    buffer_free(&batch->shares[index].arrays);
    buffer_free(&batch->shares[index].answers);
    batch->shares[index].state = SHARE_MISSING;
}

/* ---- The answer. */

static summary sum_up(const api_batch *batch) {
    summary all = {0};
    bool is_cut_short = false;
    for (const share *part = batch->shares; part < batch->shares + batch->n_shares; part++) {
        is_cut_short |= part->state == SHARE_CUT_SHORT;
        all.failed += part->sum.failed;
        all.solve_nanoseconds += part->sum.solve_nanoseconds;
        add_status(&all, part->sum.status, part->sum.is_unproven);
    }
    if (is_cut_short) {
        all.status = is_cancelled(batch) ? MDPD_CANCELLED : MDPD_TIME_LIMIT;
        all.is_unproven = all.status == MDPD_TIME_LIMIT && !batch->base.is_own_deadline;
    }
    return all;
}

/* A stored answer is known as a batch's by its first key (formats/answer/batch.h). */
static void write_answer(api_batch *batch, summary all, writer *out, writer *arrays) {
    writer *larger = batch->detaches ? arrays : out;
    larger->out_of_memory = !buffer_reserve(&larger->bytes, batch->bytes + 512);
    write_open(out, '{');
    write_integer(write_key(out, "n_scenarios"), batch->n_scenarios);
    write_integer(write_key(out, "n_failed"), all.failed);
    write_string(write_key(out, "operation"), batch->base.operation->name);
    write_string(write_key(out, "status"), mdpd_status_names[all.status]);
    if (all.status != MDPD_OPTIMAL)
        write_bool(write_key(out, "stop_requested"), !all.is_unproven);
    write_open(write_key(out, "results"), '[');
    for (uint32_t i = 0; i < batch->n_shares; i++) {
        const buffer *answers = &batch->shares[i].answers, *detached = &batch->shares[i].arrays;
        if (detached->length)
            write_raw(arrays, (span){detached->data, detached->length});
        write_json(out, span_after((span){answers->data, answers->length}, SUMMARY_BYTES + 1));
        api_batch_forget(batch, i);
    }
    write_close(out, ']');
    write_timing(out, batch->request->queue_seconds, batch->read_seconds,
                 (double)all.solve_nanoseconds / 1e9);
    write_raw(out, span_of("}\n"));
}

bool api_batch_reply(api_batch *batch, api_reply *reply, mdpd_error *error) {
    const api_request *request = batch->request;
    if (!api_batch_run(batch, 0, batch->n_shares, error))
        return false;
    summary all = sum_up(batch);
    *reply = (api_reply){
        .status = all.status, .is_stop_requested = !all.is_unproven, .n_failed = all.failed};
    writer out = {.limit = request->max_answer}, arrays = out;
    write_answer(batch, all, &out, &arrays);
    bool ok =
        writer_check(&out, error) && writer_check(&arrays, error) &&
        (batch->detaches ? reply_with_detached(&out.bytes, &arrays.bytes, request, reply, error)
                         : reply_with_batch(&out.bytes, NULL, request, reply, error));
    buffer_free(&arrays.bytes);
    buffer_free(&out.bytes);
    return ok;
}

/* api_run hands the whole request to this file, so there is nothing to run on one model. */
const api_operation batch_operation = {.name = "batch"};
