/* NumPy's files: npz, whose arrays are named for a request's keys, and the single array of npy. */
#ifndef FORMATS_NPZ_NPZ_H
#define FORMATS_NPZ_NPZ_H

#include "formats/document.h"

bool npz_recognises(const document *request, buffer *bytes);
bool document_read_npz(document *request, buffer *body);
/* Every array is a column of the rows, even one that has the name of a key. */
bool document_read_npz_columns(document *request, buffer *body);

bool npy_recognises(const document *request, buffer *bytes);
/* Refuses it, since an array with no name is no model. */
bool document_read_npy(document *request, buffer *body);
bool document_read_npy_as(document *request, span name, buffer *body);

/* A document's `stacks` are its arrays such as scenarios.rewards and scenarios.parameters.mean. Its
 * member `scenarios` is then true, unless it is a list too. */
size_t stacks_length(const buffer *stacks);
/* Adds what they hold for one scenario to its document. */
bool stacks_read(const buffer *stacks, size_t index, document *scenario);
void stacks_free(buffer *stacks);

#endif
