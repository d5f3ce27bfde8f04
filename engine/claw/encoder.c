#include "encoder.h"

#include <string.h>

#include "../core/fixed.h"
#include "terms.h"

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

size_t workspace_plan(Workspace *workspace, const Model *model) {
    size_t tags = model->tagger.tag_count, columns = model->hidden;
    size_t wide = larger(1, model->max_tokens * model->tagger.linear.weights.rows);
    size_t hidden = model->max_tokens * model->hidden * sizeof(int32_t);
    for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
        columns = larger(columns, groups_for(layer->width) * GROUP);
        wide = larger(wide, larger(model->max_tokens * layer->query_key_value.weights.rows,
                                   TILE * layer->width));
    }
    *workspace = (Workspace){
        .kernel = kernel_choose(),
        .sizes =
            {
                [HIDDEN] = hidden,
                [WIDE] = wide * sizeof(int32_t),
                [ATTENDED] = TILE * model->hidden * sizeof(int32_t),
                [DELTA] = TILE * model->hidden * sizeof(int32_t),
                [SCORES] = model->max_tokens * sizeof(int32_t),
                [QUANTISED] = TILE * columns,
                [SCRATCH] = kernel_scratch(TILE, (uint32_t)columns),
                [TAPPED] = model->tap ? hidden : 1,
                [TOTALS] = larger(model->intents.count, 3 * tags) * sizeof(int64_t),
                [TRAIL] = larger(1, MAX_TERMS * tags * sizeof(uint16_t)),
            },
    };
    size_t blocks = 0;
    for (int i = 0; i < BUFFER_COUNT; i++) blocks += pool_blocks(workspace->sizes[i]);
    return blocks;
}

Error workspace_take(Workspace *workspace, Pool *pool) {
    for (int i = 0; i < BUFFER_COUNT; i++)
        if (!(workspace->buffers[i] = pool_take(pool, workspace->sizes[i]))) {
            workspace_give(workspace, pool);
            return E_POOL;
        }
    return OK;
}

void workspace_give(Workspace *workspace, Pool *pool) {
    for (int i = 0; i < BUFFER_COUNT; i++) {
        pool_give(pool, workspace->buffers[i], workspace->sizes[i]);
        workspace->buffers[i] = NULL;
    }
}

static Rows tile_at(Rows all, uint32_t first) {
    uint32_t left = all.tokens - first;
    return (Rows){all.values + first * all.size, left < TILE ? left : TILE, all.size};
}

static void embed(const Model *model, const Workspace *workspace, const Tokens *tokens,
                  Rows hidden) {
    int16_t *unit = workspace->buffers[SCRATCH];
    int32_t *position = workspace->buffers[DELTA];
    for (uint32_t token = 0; token < hidden.tokens; token++) {
        int32_t *row = hidden.values + token * hidden.size;
        const int8_t *values = model->positions.values + token * hidden.size;
        int64_t scale = model->positions.scales[token];
        unpack_row(&model->embeddings, tokens->ids[token], unit);
        for (uint32_t i = 0; i < hidden.size; i++) {
            row[i] = (int32_t)shift_round(unit[i] * (1 << Q), model->embeddings.shift);
            position[i] = clamp(shift_round(values[i] * scale, 24 - Q), ACTIVATION_LIMIT);
        }
        op_add_norm(&workspace->kernel, &model->embedding_norm, (Rows){row, 1, hidden.size},
                    position);
    }
}

/* `projected` holds, for each token, all heads' queries, then their keys, then their values. */
static void attend(const Model *model, const Workspace *workspace, Rows projected, uint32_t first,
                   Rows output) {
    for (uint32_t column = 0; column < output.size; column += model->head_size) {
        const int32_t *queries = projected.values + column;
        Head head = {
            .keys = queries + output.size,
            .values = queries + 2 * output.size,
            .tokens = projected.tokens,
            .size = model->head_size,
            .stride = projected.size,
            .scores = workspace->buffers[SCORES],
        };
        for (uint32_t token = 0; token < output.tokens; token++) {
            const int32_t *query = queries + (first + token) * projected.size;
            op_attend(&workspace->kernel, &head, query,
                      output.values + token * output.size + column);
        }
    }
}

static Multiplier multiplier_of(const Workspace *workspace) {
    return (Multiplier){&workspace->kernel, workspace->buffers[QUANTISED],
                        workspace->buffers[SCRATCH]};
}

static Rows project(const Workspace *workspace, const Linear *linear, Rows input) {
    Multiplier multiplier = multiplier_of(workspace);
    Rows output = {workspace->buffers[WIDE], input.tokens, linear->weights.rows};
    for (uint32_t first = 0; first < input.tokens; first += TILE)
        op_linear(&multiplier, linear, tile_at(input, first), tile_at(output, first).values);
    return output;
}

static void run_layer(const Model *model, const Layer *layer, const Workspace *workspace,
                      Rows hidden) {
    Multiplier multiplier = multiplier_of(workspace);
    int32_t *delta = workspace->buffers[DELTA];
    Rows projected = project(workspace, &layer->query_key_value, hidden);

    for (uint32_t first = 0; first < hidden.tokens; first += TILE) {
        Rows tile = tile_at(hidden, first);
        Rows attended = {workspace->buffers[ATTENDED], tile.tokens, projected.size / 3};
        attend(model, workspace, projected, first, attended);
        op_linear(&multiplier, &layer->attended, attended, delta);
        op_add_norm(&workspace->kernel, &layer->attention_norm, tile, delta);
    }

    for (uint32_t first = 0; first < hidden.tokens; first += TILE) {
        Rows tile = tile_at(hidden, first);
        Rows expanded = {workspace->buffers[WIDE], tile.tokens, layer->width};
        op_linear(&multiplier, &layer->expand, tile, expanded.values);
        op_gelu(model->gelu, expanded);
        op_linear(&multiplier, &layer->contract, expanded, delta);
        op_add_norm(&workspace->kernel, &layer->output_norm, tile, delta);
    }
}

Sentence encode(const Model *model, const Workspace *workspace, const Tokens *tokens) {
    Rows hidden = {workspace->buffers[HIDDEN], tokens->count, model->hidden};
    Rows tapped = {workspace->buffers[TAPPED], tokens->count, model->hidden};
    embed(model, workspace, tokens, hidden);
    for (uint32_t i = 0; i < model->layer_count; i++) {
        run_layer(model, &model->layers[i], workspace, hidden);
        if (i + 1 == model->tap)
            memcpy(tapped.values, hidden.values, hidden.tokens * hidden.size * sizeof(int32_t));
    }
    int32_t *vectors = workspace->buffers[DELTA];
    op_pool(hidden, vectors);
    if (!model->tap) return (Sentence){vectors, NULL};
    op_pool(tapped, vectors + model->hidden);
    return (Sentence){vectors, vectors + model->hidden};
}

const int32_t *project_tapped(const Model *model, const Workspace *workspace, const Tokens *tokens,
                              const Linear *linear) {
    Rows tapped = {workspace->buffers[TAPPED], tokens->count, model->hidden};
    return project(workspace, linear, tapped).values;
}
