/* Reading a long text on all cores. It is cut where an item seems to end, and each slice is read
 * into a part of its own. The first slice starts on an item, and a slice that reads as whole items
 * proves the same of the next, so a bad guess cannot be misread: it only ends the slicing, as any
 * fault does. The caller then reads the rest in the ordinary way, and words the fault. */
#ifndef FORMATS_SLICES_H
#define FORMATS_SLICES_H

#include "formats/reading.h"
#include "formats/span.h"

typedef enum joining {
    JOIN_DONE,
    JOIN_STOP,  /* the slice was not taken, and no later one is wanted */
    JOIN_FAILED /* with the job's error */
} joining;

typedef struct slicer {
    size_t part_size;
    /* Where the first item after the start of `text` seems to begin, or NULL. */
    const char *(*cut)(const void *context, span text);
    /* On any thread, while earlier parts are joined. `part` is zeroed, or as it was last used. */
    bool (*read)(const void *context, span slice, void *part);
    /* In the order of the text. */
    joining (*join)(void *context, void *part);
    void (*release)(void *part);
} slicer;

/* Whether a text is long enough to gain from this. */
bool slices_are_worthwhile(size_t length);

/* Moves `*text` past the slices that were joined. */
bool slices_read(const slicer *how, void *context, span *text, const reading *job);

/* For tests, which need many slices in a short text; 0 restores the usual size. */
void slices_set_size(size_t bytes);

#endif
