/* The readers of a JSON body's large members. Each starts just inside `item`. */
#ifndef FORMATS_JSON_BODY_H
#define FORMATS_JSON_BODY_H

#include "formats/document.h"
#include "formats/json.h"

bool json_read_table(json_reader *json, const token *item, table *numbers);
bool json_read_rows(json_reader *json, const token *item, document *request);
bool json_read_gym_table(json_reader *json, document *request);

#endif
