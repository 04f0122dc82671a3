// Text, with or without a NUL at its end.

#include <stdarg.h>
#include <stdio.h>

#include "sdk.h"

lontra_text lontra_text_of(const char *string) { return (lontra_text){string, strlen(string)}; }

char *lontra_string(lontra_text text) {
    char *string = lontra_alloc(text.len + 1);
    if (text.len) memcpy(string, text.data, text.len);
    string[text.len] = 0;
    return string;
}

bool lontra_equals(lontra_text text, const char *string) {
    return strlen(string) == text.len && memcmp(text.data, string, text.len) == 0;
}

static bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

size_t lontra_tail(lontra_text text, size_t count) {
    size_t start = text.len;
    while (start && count) count -= starts_character(text.data[--start]);
    return text.len - start;
}

size_t lontra_characters(lontra_text text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) count += starts_character(text.data[i]);
    return count;
}

lontra_text sdk_format(const char *format, va_list arguments) {
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int needed = vsnprintf(small, sizeof small, format, arguments);
    size_t len = needed < 0 ? 0 : (size_t)needed;
    if (needed < 0) lontra_fail("cannot format `%s`", format);
    char *text = len < sizeof small ? lontra_string((lontra_text){small, len}) : lontra_alloc(len + 1);
    if (len >= sizeof small) vsnprintf(text, len + 1, format, again);
    va_end(again);
    return (lontra_text){text, len};
}

lontra_text lontra_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lontra_text text = sdk_format(format, arguments);
    va_end(arguments);
    return text;
}

wit_string_t sdk_to_wit(const char *string) {
    lontra_text text = lontra_text_of(string);
    return (wit_string_t){(uint8_t *)lontra_string(text), text.len};
}

char *sdk_from_wit(wit_string_t string) { return lontra_string((lontra_text){(const char *)string.ptr, string.len}); }
