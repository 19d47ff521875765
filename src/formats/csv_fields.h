/* Splitting CSV text into fields, where it lies. */
#ifndef FORMATS_CSV_FIELDS_H
#define FORMATS_CSV_FIELDS_H

#include "base/buffer.h"
#include "formats/span.h"

typedef struct csv_scanner {
    const char *at, *end;
    char separator;
    size_t line;         /* of `at`, from 1 */
    bool row_ended;      /* by the last field */
    bool has_open_quote; /* a quoted field never closed, or went on after its closing quote */
} csv_scanner;

typedef struct csv_field {
    span text; /* trimmed, without its quotes */
    bool has_doubled_quotes;
} csv_field;

/* Sets `header` to the first line that names the most columns, whatever stands above it. It also
 * puts a line feed in the body's padding, where the scanner needs one. */
bool csv_find_header(buffer *body, csv_scanner *header);

csv_field csv_next_field(csv_scanner *scanner);

/* The field's text with each "" as ". It may point into `scratch`. False when out of memory. */
bool csv_unescape(csv_field field, buffer *scratch, span *text);

#endif
