#include "model/spelling.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    LONGEST_WORD = 64,
    MOST_EFFORT = 30000000 /* letters compared: about 50 ms */
};

spelling spelling_start(const char *word, size_t length) {
    return (spelling){word, length, 1 + MIN(3, (length + 1) / 3), MOST_EFFORT};
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, with letter case aside. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t j = 0; j <= b_length; j++)
        cost[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        cost[i][0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            int best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = MIN(best, 1 + MIN(cost[i - 1][j], cost[i][j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

bool spelling_is_nearer(spelling *search, const char *candidate, size_t length) {
    size_t longer = MAX(length, search->length), shorter = MIN(length, search->length);
    if (longer > LONGEST_WORD || longer - shorter >= search->distance ||
        search->effort < longer * shorter)
        return false;
    search->effort -= longer * shorter;
    unsigned distance = edit_distance(search->word, search->length, candidate, length);
    if (distance >= search->distance)
        return false;
    search->distance = distance;
    return true;
}
