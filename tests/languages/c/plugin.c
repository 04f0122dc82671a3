// Sets the column `out` in the way that its config names.

#include <lontra.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

int answer(void);

static const lontra_json *config;

static bool says(const char *key, const char *text) { return strcmp(lontra_json_string(config, key), text) == 0; }

void lontra_setup(const lontra_json *given) {
    config = given;
    lontra_json_string(config, "value");
    if (lontra_json_get(config, "count")) lontra_json_int(config, "count");
}

void lontra_compute_plan(lontra_plan *plan) {
    for (const lontra_json *it = lontra_json_items(config, "reads"); it; it = it->next) {
        lontra_read(plan, lontra_json_string(it, NULL));
    }
    lontra_read(plan, "BIG");
    lontra_type number = says("type", "double") ? LONTRA_DOUBLE : LONTRA_BIGINT_UNSIGNED;
    lontra_write(plan, "out", says("type", "text") ? LONTRA_TEXT : number);
}

static void set_from_json(lontra_out *out, const char *text) {
    const lontra_json *json = lontra_json_parse(lontra_text_of(text));
    const char *string = lontra_json_string(json, "s");
    double sum = 0;
    for (const lontra_json *it = lontra_json_items(json, "n"); it; it = it->next) sum += lontra_json_double(it, NULL);
    lontra_set_text(out, "out", lontra_format("%s %g %d", string, sum, lontra_json_bool(json, "b")));
}

void lontra_compute(const lontra_row *row, lontra_out *out) {
    const char *value = lontra_json_string(config, "value");
    if (value[0] == '{' || value[0] == '[') set_from_json(out, value);
    if (says("value", "big")) lontra_set_int(out, "out", lontra_get_int(row, "BIG") + answer());
    if (says("value", "long")) lontra_set_text(out, "out", lontra_format("%300s", "x"));
    if (says("value", "print")) lontra_set_int(out, "out", printf("%s\n", "four"));
    if (says("value", "negative")) lontra_set_int(out, "out", -1);
    if (says("value", "nan")) lontra_set_double(out, "out", NAN);
    if (says("value", "null")) lontra_set_text(out, "out", lontra_get_text(row, "none"));
    if (says("value", "undeclared")) lontra_set(out, "out", lontra_get(row, "id"));
    if (says("value", "twice")) lontra_set_null(out, "out"), lontra_set_null(out, "out");
    if (says("value", "cut")) lontra_fail("%999sé", "cut");
}
