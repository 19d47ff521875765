#include "report/text.h"

#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <utf8proc.h>

static const char hex_digits[] = "0123456789abcdef";

json_t *text_to_json(const char *text) {
    char mended[4096];
    size_t length = 0;
    for (size_t left = strlen(text); left && length + 4 <= sizeof mended;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t read =
            utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)left, &point);
        if (read < 1) {
            read = 1;
            point = 0xFFFD;
        }
        length += utf8proc_encode_char(point, (utf8proc_uint8_t *)mended + length);
        text += read;
        left -= read;
    }
    return json_stringn(mended, length);
}

typedef struct dump {
    buffer *text;
    bool whole; /* jansson does not pass on a failure to write a key */
} dump;

static int append_piece(const char *piece, size_t length, void *context) {
    dump *target = context;
    target->whole = target->whole && buffer_append(target->text, piece, length);
    return target->whole ? 0 : -1;
}

bool text_append_json(buffer *text, json_t *value) {
    dump target = {text, true};
    bool written = value && json_dump_callback(value, append_piece, &target, JSON_COMPACT) == 0;
    json_decref(value);
    return written && target.whole;
}

void text_blank_controls(char *text, char blank) {
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (c[0] == 0xC2 && c[1] >= 0x80 && c[1] < 0xA0) /* U+0080 to U+009F */
            c[0] = c[1] = blank;
        else if (*c < ' ' || *c == 0x7F)
            *c = blank;
    }
}

timestamp text_timestamp(int64_t milliseconds) {
    timestamp stamp;
    time_t seconds = milliseconds / 1000;
    struct tm parts;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%FT%T", gmtime_r(&seconds, &parts));
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03dZ", (int)(milliseconds % 1000));
    return stamp;
}

random_id text_random_id(void) {
    unsigned char bits[16];
    if (getentropy(bits, sizeof bits))
        abort(); /* only on a kernel with no random source, where no id would be safe */
    random_id id = {{0}};
    for (size_t i = 0; i < sizeof bits; i++) {
        id.text[2 * i] = hex_digits[bits[i] >> 4];
        id.text[2 * i + 1] = hex_digits[bits[i] & 15];
    }
    return id;
}

bool text_is_random_id(const char *text) {
    size_t digits = strspn(text, hex_digits);
    return digits == sizeof(random_id) - 1 && !text[digits];
}

bool text_equals_secret(const char *given, const char *secret) {
    size_t length = strlen(given), secret_length = strlen(secret);
    volatile unsigned difference = length != secret_length;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(given[i] ^ secret[i % (secret_length + 1)]);
    return !difference;
}
