/* The library's public functions. */
#include <string.h>

#include "../core/pool.h"
#include "cnn.h"

/* The same on every architecture, so that the exporter knows the arena's size: see cnn/arena.py. */
enum { STATE_ROOM = 128, LAYER_ROOM = 192, CACHE_LINE = 64 };
_Static_assert(sizeof(PicoCnn) <= STATE_ROOM && sizeof(Layer) <= LAYER_ROOM, "no room for these");
_Static_assert((int)PICO_CNN_ALIGN == CONTAINER_ALIGN, "the header repeats this alignment");

/* Offsets in the arena. */
typedef struct {
    size_t layers, scratch, tensors, end;
} Layout;

static size_t whole_lines(size_t size) { return (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE; }

static Error lay_out(const void *model, size_t size, Plan *plan, Layout *layout) {
    TRY(model_plan(model, size, plan));
    layout->layers = STATE_ROOM;
    layout->scratch = layout->layers + plan->layer_count * LAYER_ROOM;
    layout->tensors = layout->scratch + whole_lines(plan->scratch_size);
    layout->end = layout->tensors + whole_lines(plan->tensors_size);
    return layout->end > POOL_MAX_BLOCKS * POOL_BLOCK ? E_POOL : OK;
}

int pico_cnn_arena_size(const void *model, size_t size, size_t *needed) {
    Plan plan;
    Layout layout;
    *needed = 0;
    TRY(container_check_header(model, size, "PCNN", FORMAT));
    Error error = lay_out(model, size, &plan, &layout);
    if (error) {
        /* Only a failure pays for the checksum here, to tell damage from a bad export. */
        TRY(container_check_content(model, size));
        return error;
    }
    *needed = layout.end;
    return OK;
}

int pico_cnn_open(PicoCnn **cnn, const void *model, size_t size, void *arena, size_t arena_size) {
    Plan plan;
    Layout layout;
    *cnn = NULL;
    TRY(container_check_header(model, size, "PCNN", FORMAT));
    TRY(container_check_content(model, size));
    TRY(lay_out(model, size, &plan, &layout));
    if ((uintptr_t)arena % PICO_CNN_ALIGN) return E_ARENA_ALIGN;
    if (!arena || arena_size < layout.end) return E_ARENA_SMALL;
    int8_t *bytes = arena, *tensors = bytes + layout.tensors;
    PicoCnn *opened = arena;
    *opened = (PicoCnn){
        .plan = plan,
        .layers = (Layer *)(bytes + layout.layers),
        .workspace = {kernels_choose(), bytes + layout.scratch},
        .input = tensors + plan.input_at,
        .output = tensors + plan.output_at,
    };
    TRY(model_layers(model, size, &plan, tensors, opened->layers));
    *cnn = opened;
    return OK;
}

size_t pico_cnn_input_size(const PicoCnn *cnn) { return cnn->plan.input_size; }

size_t pico_cnn_output_size(const PicoCnn *cnn) { return cnn->plan.output_size; }

int8_t *pico_cnn_input(PicoCnn *cnn) { return cnn->input; }

int pico_cnn_run(PicoCnn *cnn, const int8_t *input, size_t size, PicoCnnAnswer *answer) {
    if (!size) return E_EMPTY;
    if (size < cnn->plan.input_size) return E_TOO_SHORT;
    if (size > cnn->plan.input_size) return E_TOO_LONG;
    /* Not memcpy: the input may be the last output. */
    if (input != cnn->input) memmove(cnn->input, input, size);
    for (uint32_t index = 0; index < cnn->plan.layer_count; index++)
        layer_run(&cnn->layers[index], &cnn->workspace);
    size_t best = 0;
    for (size_t i = 1; i < cnn->plan.output_size; i++)
        if (cnn->output[i] > cnn->output[best]) best = i;
    *answer = (PicoCnnAnswer){cnn->output, cnn->plan.output_size, best};
    return OK;
}

const char *pico_cnn_message(int code) { return error_message(code); }
