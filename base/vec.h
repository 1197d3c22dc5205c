/* The one growable array. A zeroed vector is empty. Growing moves the items, and the macros
 * evaluate their vector argument more than once. */
#pragma once

#include "base/error.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t len, cap;                                                                           \
    }

typedef VEC(uint32_t) id_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(int) int_vec;
typedef VEC(bool) flag_vec;
typedef VEC(const char *) string_vec;

/* For a local vector whose items own nothing. */
#define AUTO_VEC CLEANUP(free_pointer)

MUST_CHECK struct error *vec_grow(void *at_pointer, size_t *cap, size_t need, size_t item_size);

/* After success `at` is never NULL, even for no items. */
#define vec_reserve(vec, need)                                                                     \
    ((vec)->at && (size_t)(need) <= (vec)->cap                                                     \
         ? NULL                                                                                    \
         : vec_grow(&(vec)->at, &(vec)->cap, need, sizeof(*(vec)->at)))

#define vec_push(vec, ...)                                                                         \
    ({                                                                                             \
        __typeof__(*(vec)->at) pushed_ = (__VA_ARGS__);                                            \
        struct error *push_error_ = vec_reserve(vec, (vec)->len + 1);                              \
        if (!push_error_)                                                                          \
            (vec)->at[(vec)->len++] = pushed_;                                                     \
        push_error_;                                                                               \
    })

/* Grows to at least `need` items, setting each byte of the new ones to `fill`. */
#define vec_extend(vec, need, fill)                                                                \
    ({                                                                                             \
        size_t need_ = (need);                                                                     \
        struct error *extend_error_ = vec_reserve(vec, need_);                                     \
        if (!extend_error_ && need_ > (vec)->len) {                                                \
            memset((vec)->at + (vec)->len, fill, (need_ - (vec)->len) * sizeof(*(vec)->at));       \
            (vec)->len = need_;                                                                    \
        }                                                                                          \
        extend_error_;                                                                             \
    })

/* As a `fill`, this makes every id NO_ID. */
#define FILL_NO_ID 0xff

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->len = (vec)->cap = 0)

#define vec_last(vec) (&(vec)->at[(vec)->len - 1])

#define vec_for_each(item, vec)                                                                    \
    for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->len; item++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->len > 1 ? qsort((vec)->at, (vec)->len, sizeof(*(vec)->at), compare) : (void)0)

#define vec_sort_with(vec, compare, context)                                                       \
    ((vec)->len > 1 ? qsort_r((vec)->at, (vec)->len, sizeof(*(vec)->at), compare, context)         \
                    : (void)0)

/* In a vector sorted by `field`, the number of items whose field is at most `key`. */
#define vec_upper_bound(vec, field, key)                                                           \
    ({                                                                                             \
        size_t low_ = 0, high_ = (vec)->len;                                                       \
        while (low_ < high_) {                                                                     \
            size_t middle_ = (low_ + high_) / 2;                                                   \
            if ((vec)->at[middle_].field <= (key))                                                 \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })
