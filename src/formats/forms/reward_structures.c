#include "formats/forms/reward_structures.h"

#include "formats/measures.h"

#include <stdio.h>
#include <sys/param.h>

typedef struct position_text {
    char text[16];
} position_text;

/* One with no name is "reward" if it is the first, and else goes by its position from 1. */
static const char *name_of(const network *net, uint32_t index, position_text *room) {
    const char *name = net->rewards.items[index].name;
    snprintf(room->text, sizeof room->text, "%u", index + 1);
    return name && *name ? name : index ? room->text : "reward";
}

uint32_t structure_count(const network *net) {
    return MIN(net->rewards.count, LIMIT_MEASURES);
}

bool structure_is_needed(const network *net, uint32_t index, const json_t *members) {
    position_text room;
    span name = span_of(name_of(net, index, &room));
    return request_names_measure(members, name) || request_needs_amounts(members, name, false);
}

further_column *structure_add_column(const network *net, uint32_t index, model_draft *draft,
                                     mdpd_error *error) {
    position_text room;
    const char *name = name_of(net, index, &room);
    return draft_add_further(draft, FURTHER_MEASURE, label_of_name(name, strlen(name)), error);
}

bool structures_add_names(const network *net, const json_t *members, mdpd_model *model,
                          mdpd_error *error) {
    for (uint32_t i = 0; i < structure_count(net); i++) {
        position_text room;
        if (structure_is_needed(net, i, members))
            continue;
        model_measure *added = model_add_measure(model, name_of(net, i, &room), error);
        if (!added)
            return false;
        added->is_incidental = true;
    }
    return true;
}
