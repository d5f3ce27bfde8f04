/* A .pcnn file as checked layers. Every size and offset is copied out of the file, which can change
 * under us; only weights, scales and tables are read in place, and no value of theirs can lead
 * outside a buffer. */
#pragma once

#include "../core/container.h"
#include "scale.h"

enum {
    FORMAT = 1,
    MAX_LAYERS = 1024,
    MAX_SIZE = 1 << 22, /* of any dimension, stride or tensor */
    BLOCK = 8,          /* output channels that are computed together */
    TILE = 8,           /* pixels whose sums are kept before they are rescaled */
    SLACK = 8,          /* kernels read and write whole blocks, so up to 7 bytes past a tensor */
};

/* Height by width by channels, in the arena. */
typedef struct {
    int8_t *values;
    uint32_t height, width, channels, item; /* `item` is the bytes of a value: 1 or 2 */
    int32_t zero;
} Tensor;

static inline uint32_t tensor_count(const Tensor *tensor) {
    return tensor->height * tensor->width * tensor->channels;
}

/* A window along one direction. `before` is the padding ahead of the first value. */
typedef struct {
    uint32_t size, stride, dilation, before;
} Axis;

typedef struct {
    int32_t bias[BLOCK], left[BLOCK], multiplier[BLOCK], right[BLOCK];
} BlockScale;

static inline Scale scale_of(const BlockScale *block, uint32_t lane) {
    return (Scale){block->left[lane], block->multiplier[lane], block->right[lane]};
}

typedef enum {
    CONVOLUTION = 1,
    DEPTHWISE,
    DENSE,
    WIDE_CONVOLUTION,
    WIDE_DEPTHWISE,
    MAX_POOL,
    AVERAGE_POOL,
    MEAN,
    ADD,
    SOFTMAX,
    PAD,
    REPEAT,
    CONSTANT,
    LAST_KIND = CONSTANT,
} Kind;

typedef struct {
    Kind kind;
    Tensor input, output;
    int32_t low, high; /* the output's bounds, which hold a fused ReLU */
    /* The usual end of a filter or an ADD, for which the kernels have a shorter way: the scales
     * only shrink, and the output has all 256 levels with zero as the lowest. */
    bool is_plain_relu;
    Axis rows, columns;
    union {
        struct {
            bool full_range; /* some weight is -128 */
            const void *weights;
            const BlockScale *block_scales;
            const FineScale *fine_scales;
        } filter;
        struct {
            Tensor other;
            Scale input_scale, other_scale, sum_scale;
        } add;
        struct {
            uint32_t top, left, front;
            int32_t value;
        } pad;
        Scale mean_scale;
        const int32_t *exponentials;
        const int8_t *constant;
    };
} Layer;

static inline uint32_t whole_blocks(uint32_t count) { return (count + BLOCK - 1) / BLOCK * BLOCK; }

typedef struct {
    uint32_t layer_count, tensors_size, scratch_size;
    uint32_t input_at, input_size, output_at, output_size;
} Plan;

/* `bytes` is a file whose frame has been checked. */
Error model_plan(const uint8_t *bytes, size_t size, Plan *plan);

/* Fills `layers`, whose values lie in `tensors`, which has the plan's tensors_size bytes. */
Error model_layers(const uint8_t *bytes, size_t size, const Plan *plan, int8_t *tensors,
                   Layer *layers);
