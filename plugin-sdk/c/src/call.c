// The memory and the error of one call from the host.
//
// Arguments, results and `lontra_alloc` share blocks that are freed when the next call arrives, so nothing can leak.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "sdk.h"

enum { ALIGN = 16, FIRST_BLOCK = 2 << 10, LARGEST_BLOCK = 64 << 10, MAX_ERROR = 1000 };

struct sdk_block {
    struct sdk_block *earlier;
    size_t size, used;
    _Alignas(ALIGN) char bytes[];
};

static sdk_memory blocks;
static bool call_is_over;
// Otherwise `cabi_realloc` is serving the WASI adapter, which keeps what it gets, or the config, which is kept too.
static bool host_is_sending;
static char message[MAX_ERROR + 1];

bool sdk_failed;

void sdk_free_memory(sdk_memory memory) {
    while (memory) {
        sdk_memory earlier = memory->earlier;
        free(memory);
        memory = earlier;
    }
}

sdk_memory sdk_keep_memory(void) {
    sdk_memory kept = blocks;
    blocks = NULL;
    return kept;
}

static void forget_last_call(void) {
    if (call_is_over) sdk_free_memory(sdk_keep_memory());
    call_is_over = false;
}

void sdk_begin_call(void) {
    forget_last_call();
    sdk_failed = host_is_sending = false;
}

bool sdk_end_call(wit_string_t *error) {
    call_is_over = host_is_sending = true;
    if (sdk_failed) *error = (wit_string_t){(uint8_t *)message, strlen(message)};
    return sdk_failed;
}

void sdk_expect_answer(bool expected) { host_is_sending = expected; }

void lontra_fail(const char *format, ...) {
    if (sdk_failed) return;
    sdk_failed = true;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(message, sizeof message, format, arguments) > MAX_ERROR) {
        // The host refuses half a character.
        message[MAX_ERROR - lontra_tail(lontra_text_of(message), 1)] = 0;
    }
    va_end(arguments);
}

void *lontra_alloc(size_t size) {
    if (size > PTRDIFF_MAX) abort();
    size = (size + ALIGN - 1) & -(size_t)ALIGN;
    if (!blocks || blocks->size - blocks->used < size) {
        size_t room = !blocks ? FIRST_BLOCK : blocks->size < LARGEST_BLOCK ? 2 * blocks->size : LARGEST_BLOCK;
        if (room < size) room = size;
        sdk_memory block = malloc(sizeof *block + room);
        if (!block) abort();
        *block = (struct sdk_block){.earlier = blocks, .size = room};
        blocks = block;
    }
    blocks->used += size;
    return blocks->bytes + blocks->used - size;
}

void *sdk_zeroed(size_t count, size_t size) { return memset(lontra_alloc(count * size), 0, count * size); }

void *sdk_extend(void *items, size_t *len, size_t *room, size_t count, size_t size) {
    char *start;
    memcpy(&start, items, sizeof start);
    if (!start || *room - *len < count) {
        *room = 2 * *room + count + 4;
        char *moved = lontra_alloc(*room * size);
        if (start) memcpy(moved, start, *len * size);
        start = moved;
        memcpy(items, &start, sizeof start);
    }
    *len += count;
    return start + (*len - count) * size;
}

// Replaces the weak one in the bindings. All text is UTF-8, so the host never resizes.
__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *old, size_t old_size, size_t align, size_t size) {
    (void)align;
    if (old && old_size) abort();
    if (!host_is_sending) return malloc(size ? size : 1);
    forget_last_call();
    return lontra_alloc(size);
}
