#include "cnn.h"

/* The same on every architecture, so that the exporter knows whether a model fits the pool. */
enum { LAYER_ROOM = 192 };
_Static_assert(sizeof(Layer) <= LAYER_ROOM, "cnn/arena.py counts this much for a layer");

static Error load_model(void *context) {
    Cnn *cnn = context;
    Plan *plan = &cnn->plan;
    TRY(container_check_header(cnn->file.bytes, cnn->file.size, "PCNN", FORMAT));
    TRY(container_check_content(cnn->file.bytes, cnn->file.size));
    TRY(model_plan(cnn->file.bytes, cnn->file.size, plan));
    size_t table = plan->layer_count * LAYER_ROOM, text = cnn_text_size(plan);
    size_t blocks = pool_blocks(table) + pool_blocks(text) + pool_blocks(plan->scratch_size);
    TRY(pool_open(&cnn->pool, blocks + pool_blocks(plan->arena_size)));
    cnn->layers = pool_take(&cnn->pool, table);
    cnn->text = pool_take(&cnn->pool, text);
    cnn->workspace = (Workspace){kernels_choose(), pool_take(&cnn->pool, plan->scratch_size)};
    int8_t *arena = pool_take(&cnn->pool, plan->arena_size);
    cnn->input = arena + plan->input_at;
    cnn->output = arena + plan->output_at;
    return model_layers(cnn->file.bytes, cnn->file.size, plan, arena, cnn->layers);
}

Error cnn_open(Cnn *cnn, const char *path) {
    TRY(mapped_open(&cnn->file, path));
    return mapped_use(&cnn->file, load_model, cnn);
}

static Error run_layers(void *context) {
    const Cnn *cnn = context;
    for (uint32_t index = 0; index < cnn->plan.layer_count; index++)
        layer_run(&cnn->layers[index], &cnn->workspace);
    return OK;
}

Error cnn_run(Cnn *cnn) { return mapped_use(&cnn->file, run_layers, cnn); }
