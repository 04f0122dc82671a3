// Reads JSON into a tree. No error here quotes a value, which could be a secret.

#include <errno.h>
#include <stdlib.h>

#include "sdk.h"

// MySQL allows 100.
enum { MAX_DEPTH = 200 };

typedef struct {
    // In a copy that ends in NUL.
    const char *at;
    bool is_invalid;
} parser;

static bool take(parser *in, const char *word) {
    size_t len = strlen(word);
    if (strncmp(in->at, word, len) != 0) return false;
    in->at += len;
    return true;
}

static bool skip(parser *in, const char *bytes) {
    size_t len = strspn(in->at, bytes);
    in->at += len;
    return len;
}

static bool take_token(parser *in, const char *word) {
    skip(in, " \t\r\n");
    return take(in, word);
}

static void require(parser *in, bool holds) { in->is_invalid |= !holds; }

static uint32_t four_digits(parser *in) {
    char digits[5] = {0};
    strncpy(digits, in->at, 4);
    require(in, strspn(digits, "0123456789abcdefABCDEF") == 4);
    if (!in->is_invalid) in->at += 4;
    return strtoul(digits, NULL, 16);
}

static char *unescape_unicode(parser *in, char *to) {
    uint32_t code = four_digits(in);
    if (code >> 11 == 0xd800 >> 11) {
        uint32_t low = take(in, "\\u") ? four_digits(in) : 0;
        require(in, code < 0xdc00 && low >> 10 == 0xdc00 >> 10);
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    }
    if (in->is_invalid) return to;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)((more ? 0xff80 >> more : 0) | code >> (6 * more));
    while (more--) *to++ = (char)(0x80 | (code >> (6 * more) & 0x3f));
    return to;
}

// Follows the opening quote.
static lontra_text string(parser *in) {
    const char *end = in->at;
    while (*end && *end != '"') end += end[0] == '\\' && end[1] ? 2 : 1;
    char *start = lontra_alloc((size_t)(end - in->at) + 1), *to = start;
    while (in->at < end && !in->is_invalid) {
        if (*in->at != '\\') {
            *to++ = *in->at++;
        } else if (take(in, "\\u")) {
            to = unescape_unicode(in, to);
        } else {
            static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
            const char *escape = memchr(escapes, in->at[1], sizeof escapes - 1);
            require(in, escape);
            if (escape) *to++ = meanings[escape - escapes], in->at += 2;
        }
    }
    require(in, take(in, "\""));
    *to = 0;
    return (lontra_text){start, (size_t)(to - start)};
}

static void number(parser *in) {
    static const char digits[] = "0123456789";
    take(in, "-");
    require(in, skip(in, digits));
    if (take(in, ".")) require(in, skip(in, digits));
    if (take(in, "e") || take(in, "E")) {
        if (!take(in, "+")) take(in, "-");
        require(in, skip(in, digits));
    }
}

static lontra_json *value(parser *in, int depth);

static void items(parser *in, lontra_json *parent, const char *closing, int depth) {
    require(in, depth < MAX_DEPTH);
    if (in->is_invalid || take_token(in, closing)) return;
    const lontra_json **link = &parent->first;
    do {
        const char *key = NULL;
        if (parent->kind == LONTRA_JSON_OBJECT) {
            require(in, take_token(in, "\""));
            key = string(in).data;
            require(in, take_token(in, ":"));
        }
        lontra_json *item = value(in, depth + 1);
        item->key = key;
        *link = item;
        link = &item->next;
    } while (!in->is_invalid && take_token(in, ","));
    require(in, take_token(in, closing));
}

static lontra_json *value(parser *in, int depth) {
    lontra_json *json = sdk_zeroed(1, sizeof *json);
    if (take_token(in, "\"")) {
        *json = (lontra_json){.kind = LONTRA_JSON_STRING, .text = string(in)};
        return json;
    }
    const char *start = in->at;
    if (take(in, "{")) {
        json->kind = LONTRA_JSON_OBJECT;
        items(in, json, "}", depth);
    } else if (take(in, "[")) {
        json->kind = LONTRA_JSON_ARRAY;
        items(in, json, "]", depth);
    } else if (take(in, "true") || take(in, "false")) {
        json->kind = LONTRA_JSON_BOOL;
    } else if (!take(in, "null")) {
        json->kind = LONTRA_JSON_NUMBER;
        number(in);
    }
    json->text = (lontra_text){start, (size_t)(in->at - start)};
    return json;
}

static const lontra_json nothing = {.text = {"", 0}};

const lontra_json *lontra_json_parse(lontra_text text) {
    const char *start = lontra_string(text);
    parser in = {.at = start};
    const lontra_json *json = value(&in, 0);
    skip(&in, " \t\r\n");
    if (!in.is_invalid && in.at == start + text.len) return json;
    lontra_fail("the text is not JSON, at byte %td", in.at - start);
    return &nothing;
}

const lontra_json *lontra_json_get(const lontra_json *object, const char *key) {
    if (!object || object->kind != LONTRA_JSON_OBJECT) return NULL;
    const lontra_json *member = object->first;
    while (member && !sdk_same(member->key, key)) member = member->next;
    return member;
}

static const lontra_json *mistyped(const lontra_json *json, const char *expected) {
    if (json->key) lontra_fail("`%s` must be %s", json->key, expected);
    lontra_fail("a value must be %s", expected);
    return &nothing;
}

static const lontra_json *member(const lontra_json *json, const char *key, unsigned kinds, const char *expected) {
    const lontra_json *found = key ? lontra_json_get(json, key) : json;
    if (found) return kinds >> found->kind & 1 ? found : mistyped(found, expected);
    lontra_fail("`%s` is missing: it takes %s", key ? key : "a value", expected);
    return &nothing;
}

const char *lontra_json_string(const lontra_json *json, const char *key) {
    return member(json, key, 1 << LONTRA_JSON_STRING, "a string")->text.data;
}

int64_t lontra_json_int(const lontra_json *json, const char *key) {
    json = member(json, key, 1 << LONTRA_JSON_NUMBER, "an integer");
    char *end;
    errno = 0;
    int64_t integer = strtoll(json->text.data, &end, 10);
    if (!errno && end == json->text.data + json->text.len) return integer;
    mistyped(json, "an integer of 64 bits");
    return 0;
}

double lontra_json_double(const lontra_json *json, const char *key) {
    return strtod(member(json, key, 1 << LONTRA_JSON_NUMBER, "a number")->text.data, NULL);
}

bool lontra_json_bool(const lontra_json *json, const char *key) {
    return lontra_equals(member(json, key, 1 << LONTRA_JSON_BOOL, "true or false")->text, "true");
}

const lontra_json *lontra_json_items(const lontra_json *json, const char *key) {
    return member(json, key, 1 << LONTRA_JSON_ARRAY | 1 << LONTRA_JSON_OBJECT, "a list or a table")->first;
}
