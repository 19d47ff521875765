#include "support/service.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

const char *open_grid_request(size_t side) {
    char *row = memset(scratch_format("%*s", (int)side, ""), 'F', side);
    json_t *map = json_array();
    for (size_t i = 0; i < side; i++)
        json_array_append_new(map, json_sprintf("%c%s", i ? 'F' : 'S', row + 1));
    json_t *request =
        json_pack("{s{so s{si}} sf}", "grid", "map", map, "rewards", "step", -1, "gamma", 0.5);
    return scratch_keep(json_dumps(scratch_keep_json(request), 0));
}

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
}

int free_port(void) {
    struct sockaddr_in address = loopback(0);
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(bind(probe, (struct sockaddr *)&address, sizeof address) == 0 &&
              getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    close(probe);
    return ntohs(address.sin_port);
}

static const char *const *join_lists(const char *const *first, const char *const *second) {
    const char **joined = scratch_keep(calloc(256, sizeof *joined)), **end = joined;
    while (*first)
        *end++ = *first++;
    while (second && *second)
        *end++ = *second++;
    return joined;
}

static int logged_port(const service *mdpd) {
    const char *marker = "listening on http://", *line = strstr(service_log(mdpd), marker);
    if (!line || !strchr(line, '\n'))
        return 0;
    line += strlen(marker);
    return (int)strtol(memrchr(line, ':', strcspn(line, "\"\n")) + 1, NULL, 10);
}

static bool answers(service *mdpd) {
    cr_assert(!program_has_ended(&mdpd->process), "the server did not start: %s",
              service_log(mdpd));
    if (!mdpd->port && !(mdpd->port = logged_port(mdpd)))
        return false;
    mdpd->url = scratch_format("http://127.0.0.1:%d", mdpd->port);
    return send_request(mdpd, "/healthz").status == 200;
}

service *service_start(service_setup setup) {
    service *mdpd = scratch_keep(calloc(1, sizeof *mdpd));
    mdpd->data_dir = setup.data_dir ? setup.data_dir : scratch_path("data");
    mdpd->port = setup.port;
    /* Of two variables with one name, getenv finds the first. */
    const char *const *own = LIST(scratch_format("MDPD_LISTEN=127.0.0.1:%d", setup.port),
                                  scratch_format("MDPD_DATA_DIR=%s", mdpd->data_dir));
    mdpd->process = program_start((program_setup){
        .path = setup.path,
        .error_path = setup.error_path,
        .args = join_lists(LIST("serve"), setup.args),
        .env = setup.env ? join_lists(setup.env, own) : own,
    });
    WAIT_UNTIL(answers(mdpd));
    return mdpd;
}

static int end_by(service *mdpd, int signal) {
    if (!program_has_ended(&mdpd->process))
        kill(mdpd->process.pid, signal);
    return program_wait(&mdpd->process);
}

void service_stop(service *mdpd) {
    int status = end_by(mdpd, SIGTERM);
    cr_assert_eq(status, 0, "the server ended with %d: %s", status,
                 program_last_words(&mdpd->process));
}

void service_kill(service *mdpd) {
    cr_assert_eq(end_by(mdpd, SIGKILL), 128 + SIGKILL, "%s", program_last_words(&mdpd->process));
}

const char *service_log(const service *mdpd) {
    return scratch_read(mdpd->process.err_path, NULL);
}

double service_metric(const service *mdpd, const char *sample) {
    response reply = send_request(mdpd, "/metrics");
    assert_status(reply, 200);
    const char *start = scratch_format("\n%s ", sample), *line = strstr(reply.body, start);
    return line ? strtod(line + strlen(start), NULL) : 0;
}

static size_t body_length(request_setup setup) {
    return setup.length || !setup.body ? setup.length : strlen(setup.body);
}

static const char *method_of(request_setup setup) {
    return setup.method ? setup.method : setup.body ? "POST" : "GET";
}

static response make_response(long status, const char *head, const char *body, size_t length) {
    json_t *json = json_loadb(body, length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    return (response){status, head, body, length, scratch_keep_json(json)};
}

static CURL *prepare(const service *mdpd, request_setup setup) {
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, scratch_format("%s%s", mdpd->url, setup.path));
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)PATIENCE);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method_of(setup));
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(strcmp(method_of(setup), "HEAD") == 0));
    if (setup.body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body_length(setup));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, setup.body);
    }
    return curl;
}

response service_request(const service *mdpd, request_setup setup) {
    CURL *curl = prepare(mdpd, setup);
    struct curl_slist *headers = NULL;
    for (size_t i = 0; setup.headers && setup.headers[i]; i++)
        headers = curl_slist_append(headers, setup.headers[i]);
    char *head, *body;
    size_t head_length, length;
    FILE *head_file = open_memstream(&head, &head_length), *file = open_memstream(&body, &length);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, head_file);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    CURLcode outcome = curl_easy_perform(curl);
    long status = 0;
    if (outcome == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    else
        fputs(curl_easy_strerror(outcome), file);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    fclose(head_file);
    fclose(file);
    return make_response(status, scratch_keep(head), scratch_keep(body), length);
}

const char *response_header(response reply, const char *name) {
    const char *start = scratch_format("\r\n%s: ", name), *line = strcasestr(reply.head, start);
    if (!line)
        return NULL;
    line += strlen(start);
    return scratch_format("%.*s", (int)strcspn(line, "\r"), line);
}

void check_status(response reply, long status, const char *file, int line) {
    cr_assert_eq(reply.status, status, "%s:%d: status %ld, not %ld: %.2000s", file, line,
                 reply.status, status, reply.body);
}

void check_problem(response reply, long status, const char *words, const char *file, int line) {
    check_status(reply, status, file, line);
    assert_contains(reply.head, "Content-Type: application/problem+json");
    cr_assert(number_at(reply.json, "status") == (double)status && *string_at(reply.json, "type") &&
              *string_at(reply.json, "title"));
    cr_assert(strstr(string_at(reply.json, "detail"), words) || strstr(reply.body, words),
              "%s:%d: no \"%s\" in %s", file, line, words, reply.body);
    cr_assert(status != 503 || response_header(reply, "Retry-After"));
}

int raw_connect(const service *mdpd) {
    struct sockaddr_in address = loopback(mdpd->port);
    struct timeval patience = {(time_t)PATIENCE, 0};
    int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    cr_assert_eq(connect(link, (struct sockaddr *)&address, sizeof address), 0, "cannot connect");
    return link;
}

static bool send_all(int socket, const char *data, size_t length) {
    for (ssize_t sent; length && (sent = send(socket, data, length, MSG_NOSIGNAL)) > 0;) {
        data += sent;
        length -= sent;
    }
    return !length;
}

bool raw_send(int socket, const char *text) {
    return send_all(socket, text, strlen(text));
}

int raw_request(const service *mdpd, request_setup setup) {
    const char *head =
        scratch_format("%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n",
                       method_of(setup), setup.path, body_length(setup));
    for (size_t i = 0; setup.headers && setup.headers[i]; i++)
        head = scratch_format("%s%s\r\n", head, setup.headers[i]);
    int socket = raw_connect(mdpd);
    cr_assert(raw_send(socket, scratch_format("%s\r\n", head)) &&
              send_all(socket, setup.body, body_length(setup)));
    return socket;
}

static size_t receive(int socket, char *data, size_t length) {
    ssize_t got = recv(socket, data, length, 0);
    if (got < 0 && errno == EAGAIN)
        cr_assert_fail("the server neither sent anything nor closed the connection");
    return got > 0 ? got : 0;
}

const char *raw_read_until(int socket, const char *marker) {
    char *text, piece[1 << 16];
    size_t length = 0, wanted = marker ? strlen(marker) : 0;
    FILE *file = open_memstream(&text, &length);
    for (size_t got; (got = receive(socket, piece, marker ? 1 : sizeof piece));) {
        fwrite(piece, 1, got, file);
        fflush(file);
        if (marker && length >= wanted && memcmp(text + length - wanted, marker, wanted) == 0)
            break;
    }
    fclose(file);
    return scratch_keep(text);
}

response raw_response(int socket) {
    response reply = {.head = raw_read_until(socket, "\r\n\r\n")};
    const char *declared = response_header(reply, "Content-Length");
    size_t length = declared ? strtoull(declared, NULL, 10) : 0, got = 0;
    char *body = scratch_keep(calloc(length + 1, 1));
    for (size_t more; got < length && (more = receive(socket, body + got, length - got));)
        got += more;
    bool whole = strncmp(reply.head, "HTTP/1.", 7) == 0 && got == length;
    return make_response(whole ? strtol(reply.head + 8, NULL, 10) : 0, reply.head, body, got);
}
