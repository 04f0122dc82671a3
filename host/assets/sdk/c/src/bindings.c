// The generated bindings. They would free each result, which here belongs to the call's memory.

#include <stdlib.h>

#define free(pointer) ((void)(pointer))

#include "wit.c"

// `lontra plugin build` adds the WIT after linking.
void __component_type_object_force_link_wit(void) {}
