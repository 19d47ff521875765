/* Arrays from base/memory.h that change size or owner. */
#ifndef MODEL_COLUMN_H
#define MODEL_COLUMN_H

#include "base/memory.h"

/* Resizes the array in the variable `column`. On false it is as it was. */
#define resize_column(column, count)                                                               \
    __extension__({                                                                                \
        void *resized_ = mem_resize(column, count, sizeof *(column));                              \
        if (resized_)                                                                              \
            (column) = resized_;                                                                   \
        resized_ != NULL;                                                                          \
    })

/* The pointer in the variable `owner`, which becomes NULL. */
#define take(owner)                                                                                \
    __extension__({                                                                                \
        __typeof__(owner) taken_ = (owner);                                                        \
        (owner) = NULL;                                                                            \
        taken_;                                                                                    \
    })

#endif
