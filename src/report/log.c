/* Callers add lines to one of two pages, under `lock`, while the writer's thread writes the other.
 * A full page drops lines: a stalled log reader must not stall the service. */
#include "report/log.h"

#include "base/alarm.h"
#include "report/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 1 << 20,
    LINE_BYTES = 8192
};

/* Lines that come faster than this share one write. */
#define BATCH_SECONDS 0.01
#define LAST_WRITE_SECONDS 2.0

const char *const log_level_names[] = {"info", "warning", "error", NULL};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static pthread_t writer;
static char pages[2][PAGE_BYTES];
static size_t filled;
static int filling;
static bool json, stopping, finished;
static atomic_int least_level = LOG_LEVEL_ERROR + 1;
static _Atomic uint64_t dropped;

static void write_all(const char *text, size_t length) {
    for (ssize_t written; length && (written = write(STDERR_FILENO, text, length)) > 0;) {
        text += written;
        length -= written;
    }
}

static void *write_pages(void *unused) {
    pthread_mutex_lock(&lock);
    while (filled || !stopping) {
        if (!filled) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        const char *page = pages[filling];
        size_t length = filled;
        filling = !filling;
        filled = 0;
        pthread_mutex_unlock(&lock);
        write_all(page, length);
        alarm_sleep(BATCH_SECONDS);
        pthread_mutex_lock(&lock);
    }
    finished = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return unused;
}

bool log_start(log_level least, bool as_json) {
    json = as_json;
    alarm_init(&changed);
    if (pthread_create(&writer, NULL, write_pages, NULL))
        return false;
    least_level = least;
    return true;
}

void log_stop(void) {
    least_level = LOG_LEVEL_ERROR + 1;
    double until = clock_seconds() + LAST_WRITE_SECONDS;
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_cond_broadcast(&changed);
    while (!finished && clock_seconds() < until)
        alarm_wait(&changed, &lock, until);
    bool stalled = !finished;
    pthread_mutex_unlock(&lock);
    if (!stalled)
        pthread_join(writer, NULL);
}

__attribute__((format(printf, 1, 2))) static void add_line(const char *format, ...) {
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    bool fits = length < sizeof line && length <= PAGE_BYTES - filled, first = !filled;
    if (fits) {
        memcpy(pages[filling] + filled, line, length);
        filled += length;
    }
    pthread_mutex_unlock(&lock);
    if (!fits)
        dropped++;
    else if (first)
        pthread_cond_broadcast(&changed);
}

static timestamp time_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return text_timestamp((int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

static void add_json_message(log_level level, const char *message) {
    char quoted[LINE_BYTES - 128];
    json_t *string = text_to_json(message);
    size_t length = json_dumpb(string, quoted, sizeof quoted, JSON_ENCODE_ANY);
    json_decref(string);
    if (length && length <= sizeof quoted)
        add_line("{\"time\":\"%s\",\"level\":\"%s\",\"message\":%.*s}\n", time_now().text,
                 log_level_names[level], (int)length, quoted);
}

void log_say(log_level level, const char *format, ...) {
    if ((int)level < least_level)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_blank_controls(message, ' ');
    if (json)
        add_json_message(level, message);
    else
        add_line("%s %s: %s\n", time_now().text, log_level_names[level], message);
}

void log_request(const log_exchange *request) {
    log_level level = request->status == 500 ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO;
    if ((int)level < least_level)
        return;
    uint64_t microseconds = (uint64_t)(request->seconds * 1e6);
    if (!json) {
        add_line("%s %s: %s %s %u in %.1f ms %s\n", time_now().text, log_level_names[level],
                 request->method, request->route, request->status, request->seconds * 1e3,
                 request->id);
        return;
    }
    add_line("{\"time\":\"%s\",\"level\":\"%s\",\"message\":\"request\",\"request_id\":\"%s\","
             "\"method\":\"%s\",\"route\":\"%s\",%s%s%s\"status\":%u,\"bytes_in\":%" PRIu64
             ",\"bytes_out\":%" PRIu64 ",\"seconds\":%" PRIu64 ".%06" PRIu64 "}\n",
             time_now().text, log_level_names[level], request->request_id, request->method,
             request->route, *request->id ? "\"id\":\"" : "", request->id,
             *request->id ? "\"," : "", request->status, request->bytes_in, request->bytes_out,
             microseconds / 1000000, microseconds % 1000000);
}

uint64_t log_dropped_lines(void) {
    return dropped;
}
