#include "base/memory.h"
#include "model/variables.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static variables *shop(void) {
    variables *set = variables_new();
    cr_assert(variables_add_range(set, "stock", -1, 5));
    cr_assert(variables_add_names(set, "weather", (const char *[]){"wet", "dry", "snow"}, 3));
    cr_assert(variables_add_numbers(set, "price", (double[]){2.5, -0.5, 0.1 + 0.2, 7}, 4));
    cr_assert(variables_add_truth(set, "open"));
    return set;
}

Test(variables, members_are_in_the_order_of_nested_loops) {
    variables *set = shop();
    cr_assert_eq(variables_members(set), 120);
    uint32_t member = 0, at[4];
    for (at[0] = 0; at[0] < 5; at[0]++)
        for (at[1] = 0; at[1] < 3; at[1]++)
            for (at[2] = 0; at[2] < 4; at[2]++)
                for (at[3] = 0; at[3] < 2; at[3]++, member++) {
                    cr_assert_eq(variables_find(set, at), member);
                    for (uint32_t i = 0; i < 4; i++)
                        cr_assert_eq(variables_position(set, member, variables_at(set, i)), at[i]);
                }
    cr_assert_eq(variables_named(set, "price", 5), 2);
    labels *named = labels_of_variables(set);
    cr_assert_eq(labels_count(named), 120);
    cr_assert_str_eq(labels_text(named, 13).text,
                     "(stock = -1, weather = \"dry\", price = 0.3, open = true)");
    labels_free(named);
}

Test(variables, the_nearest_value_is_found_in_any_order) {
    variables *set = shop();
    const double asked[] = {-9, -0.5, 0.3, 1.3, 1.5, 2.5, 6, 1e300};
    const uint32_t of_price[] = {1, 1, 2, 2, 0, 0, 3, 3}, of_stock[] = {0, 1, 1, 2, 3, 4, 4, 4};
    for (int i = 0; i < 8; i++) {
        cr_assert_eq(variable_nearest(variables_at(set, 2), asked[i]), of_price[i]);
        cr_assert_eq(variable_nearest(variables_at(set, 0), asked[i]), of_stock[i]);
    }
    variables_free(set);
}

Test(variables, a_subset_agrees_with_the_product) {
    variables *whole = shop(), *some = shop();
    uint64_t kept[40];
    for (uint64_t i = 0; i < 40; i++)
        kept[i] = 3 * i + 1;
    cr_assert(variables_keep_indices(some, kept, 40));
    cr_assert_eq(variables_members(some), 40);
    cr_assert_not(variables_are_whole_product(some));
    for (uint32_t member = 0, at[4]; member < 120; member++) {
        for (uint32_t i = 0; i < 4; i++)
            at[i] = variables_position(whole, member, variables_at(whole, i));
        cr_assert_eq(variables_find(some, at), member % 3 == 1 ? member / 3 : LABEL_MISSING);
    }
    variables_free(whole);
    variables_free(some);
}

Test(variables, keys_may_take_several_words) {
    enum {
        N = 30,
        MEMBERS = 50
    };
    variables *set = variables_new();
    for (int i = 0; i < N; i++) {
        char name[32];
        snprintf(name, sizeof name, "clock[%d]", i);
        cr_assert(variables_add_range(set, name, 0, 1000));
    }
    uint32_t words = variables_key_words(set), at[MEMBERS][N];
    cr_assert_eq(words, 5);
    uint64_t *keys = mem_new(uint64_t, (size_t)MEMBERS * words);
    for (uint32_t member = 0; member < MEMBERS; member++) {
        for (uint32_t i = 0; i < N; i++) /* the first word is the same in all */
            at[member][i] = i < 8 ? 999 : i == 8 ? member : (member * 7919 + i * 31) % 1000;
        variables_pack(set, at[member], keys + (size_t)member * words);
    }
    variables_keep_keys(set, keys, MEMBERS);
    for (uint32_t member = 0; member < MEMBERS; member++) {
        cr_assert_eq(variables_find(set, at[member]), member);
        at[member][N - 1] ^= 1;
        cr_assert_eq(variables_find(set, at[member]), LABEL_MISSING);
    }
    cr_assert_not_null(strstr(variables_text(set, 7).text, "(999, 999,"));
    cr_assert_not_null(strstr(variables_text(set, 7).text, ", ...)"));
    variables_free(set);
}
