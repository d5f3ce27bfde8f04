/* Int8 convolutions. Kernels read a window where it lies; only what the border or the layout forces
 * is gathered. Padding holds the input's zero point, whose product with the weights the exporter
 * took out of the bias. */
#include <string.h>

#include "layers.h"

typedef struct {
    int32_t *sums;
    const int8_t **runs;
    int8_t *padding, *patches[2];
} Scratch;

typedef struct {
    uint32_t sums, runs, padding, patch;
} ScratchSizes;

/* Pointers count as 8 bytes, so that one plan serves every architecture. */
static ScratchSizes scratch_sizes(const Layer *layer) {
    uint32_t pixels = layer->output.height * layer->output.width;
    uint32_t taps = layer->rows.size * layer->columns.size;
    uint32_t tile = pixels <= 2 ? 2 : TILE;
    uint32_t sums = tile * whole_blocks(layer->output.channels) * sizeof(int32_t);
    uint32_t channels = layer->input.channels;
    if (layer->kind == DEPTHWISE) return (ScratchSizes){sums, 8 * taps, whole_blocks(channels), 0};
    if (taps == 1) return (ScratchSizes){sums, 16, 0, 0};
    return (ScratchSizes){sums, 16 * layer->rows.size, layer->columns.size * channels + SLACK,
                          taps * channels + SLACK};
}

uint64_t convolution_scratch(const Layer *layer) {
    ScratchSizes sizes = scratch_sizes(layer);
    return (uint64_t)sizes.sums + sizes.runs + sizes.padding + 2 * sizes.patch;
}

static Scratch divide_scratch(const Layer *layer, int8_t *memory) {
    ScratchSizes sizes = scratch_sizes(layer);
    int8_t *padding = memory + sizes.sums + sizes.runs, *patch = padding + sizes.padding;
    memset(padding, layer->input.zero, sizes.padding);
    return (Scratch){(int32_t *)memory,
                     (const int8_t **)(memory + sizes.sums),
                     padding,
                     {patch, patch + sizes.patch}};
}

#if !defined(__clang__)
#define __builtin_memcpy_inline memcpy
#endif

/* Returns the end of the copy, and may go up to 7 bytes past it. */
static inline int8_t *append(int8_t *to, const int8_t *from, uint32_t size) {
    int8_t *end = to + size;
#pragma clang loop unroll(disable)
    for (; to < end; to += 8, from += 8) __builtin_memcpy_inline(to, from, 8);
    return end;
}

/* One row of a window that is dilated or hangs over a side. */
static void gather_row(const Layer *layer, const int8_t *row, uint32_t left, const int8_t *padding,
                       int8_t *to) {
    uint32_t channels = layer->input.channels, width = layer->input.width;
    uint32_t size = layer->columns.size;
    if (layer->columns.dilation > 1) {
        for (; size; size--, left += layer->columns.dilation)
            to = append(to, left < width ? row + left * channels : padding, channels);
        return;
    }
    uint32_t first = left < width ? left : 0, end = left + size < width ? left + size : width;
    to = append(to, padding, (first - left) * channels);
    to = append(to, row + first * channels, (end - first) * channels);
    append(to, padding, (left + size - end) * channels);
}

/* Points every second one of `runs` at a row of the window,
 * or, if `joined`, the first at all its rows in `patch`. */
static inline void locate(const Layer *layer, uint32_t y, uint32_t x, bool joined,
                          const int8_t *padding, int8_t *patch, const int8_t **runs) {
    Tensor input = layer->input;
    uint32_t row = window_start(&layer->rows, y), left = window_start(&layer->columns, x);
    uint32_t step = layer->rows.dilation;
    uint32_t size = layer->columns.size * input.channels, row_size = input.width * input.channels;
    bool in_place = layer->columns.dilation == 1 && left < input.width &&
                    layer->columns.size <= input.width - left;
    runs[0] = patch;
    for (uint32_t count = layer->rows.size; count; count--, row += step, patch += size) {
        const int8_t *run = padding;
        if (row < input.height) {
            run = input.values + row * row_size;
            if (in_place) {
                run += left * input.channels;
            } else {
                gather_row(layer, run, left, padding, patch);
                run = patch;
            }
        }
        if (!joined) {
            *runs = run;
            runs += 2;
        } else if (run != patch) {
            append(patch, run, size);
        }
    }
}

static void finish_dense(const Layer *layer, const int32_t *sums, uint32_t pixels, int8_t *output) {
    Bounds bounds = bounds_of(layer);
    for (uint32_t channels = layer->output.channels; pixels;
         pixels--, sums += whole_blocks(channels))
        for (uint32_t i = 0; i < channels; i++)
            *output++ =
                (int8_t)to_level(rescale_finely(sums[i], &layer->filter.fine_scales[i]), bounds);
}

static const Kernels *kernels_for(const Layer *layer, const Workspace *workspace) {
    return layer->filter.full_range ? &kernels_plain : workspace->kernels;
}

void run_convolution(const Layer *layer, const Workspace *workspace) {
    const Kernels *kernels = kernels_for(layer, workspace);
    Scratch scratch = divide_scratch(layer, workspace->scratch);
    Tensor output = layer->output;
    /* Kernels take runs in steps of 8. What they read past a window's end meets weights of zero. */
    uint32_t rows = layer->rows.size, size = layer->columns.size * layer->input.channels;
    bool joined = rows > 1 && size % 8, pointwise = rows == 1 && layer->columns.size == 1;
    Product product = {scratch.runs, joined ? 1 : rows, whole_blocks(joined ? rows * size : size),
                       layer->filter.weights, whole_blocks(output.channels)};
    uint32_t y = 0, x = 0;
    for (uint32_t left = output.height * output.width, tile; left; left -= tile) {
        tile = left < TILE ? left : TILE;
        for (uint32_t pixel = 0; pixel < tile; pixel += 2) {
            for (uint32_t i = 0; i < 2; i++) {
                if (pointwise) {
                    uint32_t at =
                        y * layer->rows.stride * layer->input.width + x * layer->columns.stride;
                    scratch.runs[i] = layer->input.values + at * size;
                } else if (joined) {
                    locate(layer, y, x, true, scratch.padding, scratch.patches[i],
                           scratch.runs + i);
                } else {
                    locate(layer, y, x, false, scratch.padding, scratch.patches[i],
                           scratch.runs + i);
                }
                /* An odd last pixel is paired with itself. */
                if (pixel + i + 1 < left && ++x == output.width) x = 0, y++;
            }
            kernels->convolve(&product, scratch.sums + pixel * product.channels);
        }
        (layer->kind == DENSE ? finish_dense : kernels->requantise)(layer, scratch.sums, tile,
                                                                    output.values);
        output.values += tile * output.channels;
    }
}

void run_depthwise(const Layer *layer, const Workspace *workspace) {
    const Kernels *kernels = kernels_for(layer, workspace);
    Scratch scratch = divide_scratch(layer, workspace->scratch);
    Tensor input = layer->input, output = layer->output;
    Axis rows = layer->rows, columns = layer->columns;
    Product product = {scratch.runs, rows.size * columns.size, input.channels,
                       layer->filter.weights, whole_blocks(output.channels)};
    uint32_t y = 0, x = 0;
    for (uint32_t left = output.height * output.width, tile; left; left -= tile) {
        tile = left < TILE ? left : TILE;
        for (uint32_t pixel = 0; pixel < tile; pixel++) {
            const int8_t **tap = scratch.runs;
            for (uint32_t i = rows.size, row = window_start(&rows, y); i;
                 i--, row += rows.dilation) {
                uint32_t width = row < input.height ? input.width : 0;
                uint32_t column = window_start(&columns, x);
                const int8_t *values = input.values + row * width * input.channels;
#pragma clang loop unroll(disable)
                for (uint32_t j = columns.size; j; j--, column += columns.dilation)
                    *tap++ = column < width ? values + column * input.channels : scratch.padding;
            }
            kernels->depthwise(&product, scratch.sums + pixel * product.channels);
            if (++x == output.width) x = 0, y++;
        }
        kernels->requantise(layer, scratch.sums, tile, output.values);
        output.values += tile * output.channels;
    }
}
