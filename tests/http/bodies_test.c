/* npz and gzip bodies that lie or swell, and answers as CSV and gzip. */
#include "formats/text.h"
#include "support/bodies.h"
#include "support/service.h"

#include <stdlib.h>

static const double ones[] = {1, 1, 1};

static response post(const service *mdpd, span body) {
    return send_request(mdpd, "/solve?gamma=0.5", .body = body.data, .length = body.length);
}

/* A model of one state, if `rewards` is one number. */
static span npz_with(span rewards, bool deflate) {
    const npz_entry entries[] = {
        {"Q.npy", npy_body("<f8", "(1, 1, 1)", ones, sizeof *ones)}, {"R.npy", rewards}, {0}};
    return npz_body(entries, deflate);
}

static span zeros(size_t length) {
    return (span){scratch_keep(calloc(length, 1)), length};
}

Test(bodies, npz_takes_every_kind_of_number) {
    static const struct {
        const char *type, *bytes;
        double number;
    } kinds[] = {
        {"|b1", "\1", 1},
        {"|i1", "\xFD", -3},
        {"|u1", "\xFD", 253},
        {">i2", "\xFF\xFD", -3},
        {"<u2", "\1\2", 513},
        {"<i4", "\xFD\xFF\xFF\xFF", -3},
        {">u4", "\0\0\1\2", 258},
        {">i8", "\0\0\0\0\0\0\1\2", 258},
        {"<f2", "\0\xBE", -1.5},
        {">f4", "\x3F\xC0\0\0", 1.5},
        {">f8", "\x3F\xF8\0\0\0\0\0\0", 1.5},
    };
    service *mdpd = start_service();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        span reward = npy_body(kinds[i].type, "(1,)", kinds[i].bytes, kinds[i].type[2] - '0');
        cr_expect_float_eq(number_at(post(mdpd, npz_with(reward, i % 2)).json, "values/0"),
                           2 * kinds[i].number, 1e-6, "%s", kinds[i].type);
    }
    service_stop(mdpd);
}

Test(bodies, npz_that_lies_is_refused) {
    static const struct {
        const char *type, *shape;
        long status;
        const char *words;
    } lies[] = {
        {"<f8", "(1000000000000,)", 400, "holds 1"},
        {"<f8", "(4294967296, 4294967296)", 400, "not a NumPy array"},
        {"<f8", "(-1,)", 400, "not a NumPy array"},
        {"<f8", "(1000000000000, 0)", 422, "empty"},
        {"<f8", "(1, 1, 1, 1)", 422, "at most 3 axes"},
        {"<c8", "(1,)", 422, "real numbers"},
        {"<U2", "(1,)", 422, "array of numbers"},
        {"|O", "()", 422, "tocsr"},
    };
    service *mdpd = start_service();
    for (size_t i = 0; i < sizeof lies / sizeof *lies; i++) {
        span reward = npy_body(lies[i].type, lies[i].shape, ones, sizeof *ones);
        assert_problem(post(mdpd, npz_with(reward, false)), lies[i].status, lies[i].words);
    }
    span reward = npy_body("<f8", "(1,)", ones, sizeof *ones), file = npz_with(reward, false);
    assert_problem(post(mdpd, reward), 400, "numpy.savez");
    assert_problem(post(mdpd, (span){file.data, file.length - 30}), 400, "send it whole");
    ++*(char *)memmem(file.data, file.length, ones, sizeof *ones);
    assert_problem(post(mdpd, file), 400, "damaged");
    const npz_entry workbook[] = {{"xl/workbook.xml", span_of("<a/>")}, {0}};
    assert_problem(post(mdpd, npz_body(workbook, true)), 400, "as CSV");
    service_stop(mdpd);
}

/* Sets the size that the last member claims, in its own header and in the directory. */
static void claim_size(span file, uint32_t truth, uint32_t claim) {
    for (char *at; (at = memmem(file.data, file.length, &truth, sizeof truth));)
        memcpy(at, &claim, sizeof claim);
}

Test(bodies, bombs_are_refused) {
    service *mdpd = start_service(.args = LIST("--max-body", "1000000"));
    span plain = zeros(8 << 20), array = npy_body("<f8", "(1048576,)", plain.data, plain.length);
    assert_problem(post(mdpd, gzip_body(plain)), 413, "--max-body");
    span file = npz_with(array, true);
    assert_problem(post(mdpd, file), 413, "--max-body");
    claim_size(file, array.length, 1000);
    assert_problem(post(mdpd, file), 400, "damaged");
    span packed = gzip_body(span_of(TINY_REQUEST));
    assert_problem(post(mdpd, (span){packed.data, packed.length - 4}), 400, "cut off");
    assert_status(post(mdpd, packed), 200);
    service_stop(mdpd);
}

Test(bodies, small_requests_stay_within_the_memory_budget) {
    service *mdpd = start_service(.args = LIST("--memory", "64000000"));
    span bytes = zeros(8 << 20), swelling = npy_body("|u1", "(8388608,)", bytes.data, bytes.length);
    assert_problem(post(mdpd, npz_with(swelling, true)), 413, "--memory");
    const npz_entry named[] = {{"states.npy", swelling}, {0}};
    assert_problem(post(mdpd, npz_body(named, true)), 413, "--memory");
    char *cells = memset((char *)zeros(1000001).data, 'F', 1000000);
    assert_problem(post(mdpd, span_of(scratch_format("{\"grid\":{\"map\":[\"%s\"]}}", cells))), 413,
                   "--memory");
    assert_problem(send_request(mdpd, "/solve?horizon=100000000", .body = TINY_REQUEST), 413,
                   "--m");
    assert_status(post(mdpd, span_of(TINY_REQUEST)), 200);
    service_stop(mdpd);
}

Test(bodies, a_table_keeps_formulas_as_text) {
    service *mdpd = start_service();
    response reply = send_request(
        mdpd, "/solve?gamma=0", .headers = LIST("Accept: text/csv, application/json;q=0.5"),
        .body = "{\"transitions\":[[\"=1+1\",\"@go\",-2,1,0.5],[-2,\" +x\",\"a,\\\"b\",1,-3],"
                "[\"-\",\"\\tx\",-2,1,1]],\"terminal\":[\"a,\\\"b\"]}");
    cr_expect_str_eq(response_header(reply, "Content-Type"), "text/csv; charset=utf-8");
    cr_expect_str_eq(reply.body, "state,value,action\r\n'=1+1,0.5,'@go\r\n-2,-3,\"' +x\"\r\n"
                                 "'-,1,\"'\tx\"\r\n\"a,\"\"b\",0,\r\n");
    reply = send_request(mdpd, "/solve", .body = "{}", .headers = LIST("Accept: text/csv"));
    assert_problem(reply, 422, "no model");
    service_stop(mdpd);
}

Test(bodies, a_large_answer_is_gzipped_on_request) {
    service *mdpd = start_service();
    const char *path = "/solve?horizon=20000&include=values_by_stage";
    response plain = send_request(mdpd, path, .body = TINY_REQUEST,
                                  .headers = LIST("Accept-Encoding: gzip;q=0, br"));
    cr_assert_null(response_header(plain, "Content-Encoding"));
    const char *const *wish = LIST("Accept-Encoding: deflate, gzip");
    response packed = send_request(mdpd, path, .body = TINY_REQUEST, .headers = wish);
    cr_assert_str_eq(response_header(packed, "Content-Encoding"), "gzip");
    size_t before_timing = strstr(plain.body, "\"timing\"") - plain.body;
    cr_assert_eq(
        strncmp(gunzip_body((span){packed.body, packed.length}).data, plain.body, before_timing),
        0);
    response small = send_request(mdpd, "/solve", .body = TINY_REQUEST, .headers = wish);
    cr_assert_null(response_header(small, "Content-Encoding"));
    service_stop(mdpd);
}
