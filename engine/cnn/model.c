#include "model.h"

#include "layers.h"

typedef struct {
    Reader reader;
    const Plan *plan;
    int8_t *tensors;
} Loader;

static void require(Loader *loader, bool holds) { loader->reader.failed |= !holds; }

static uint32_t read_size(Loader *loader) { return reader_word(&loader->reader, 1, MAX_SIZE); }

static uint32_t read_offset(Loader *loader) { return reader_word(&loader->reader, 0, MAX_SIZE); }

static int32_t read_signed(Loader *loader, int32_t low, int32_t high) {
    int32_t value = (int32_t)reader_word(&loader->reader, 0, UINT32_MAX);
    require(loader, value >= low && value <= high);
    return value;
}

static int32_t read_level(Loader *loader, const Tensor *tensor) {
    return tensor->item == 1 ? read_signed(loader, INT8_MIN, INT8_MAX)
                             : read_signed(loader, INT16_MIN, INT16_MAX);
}

static Tensor read_tensor(Loader *loader) {
    Tensor tensor;
    uint32_t at = read_offset(loader);
    tensor.height = read_size(loader);
    tensor.width = read_size(loader);
    tensor.channels = read_size(loader);
    tensor.item = reader_word(&loader->reader, 1, 2);
    tensor.zero = read_level(loader, &tensor);
    uint64_t pixels = (uint64_t)tensor.height * tensor.width;
    require(loader,
            at % CONTAINER_ALIGN == 0 && pixels <= MAX_SIZE &&
                at + pixels * tensor.channels * tensor.item + SLACK <= loader->plan->tensors_size);
    tensor.values = loader->tensors + (loader->reader.failed ? 0 : at);
    return tensor;
}

static bool apart(const Tensor *a, const Tensor *b) {
    if (a->values > b->values) return apart(b, a);
    return (size_t)(b->values - a->values) >= tensor_count(a) * a->item + SLACK;
}

static bool same_shape(const Tensor *a, const Tensor *b) {
    return a->height == b->height && a->width == b->width && a->channels == b->channels;
}

/* The span of every window meets the input, so coordinates stay far inside int32. */
static Axis read_axis(Loader *loader, uint32_t inputs, uint32_t outputs) {
    Axis axis;
    axis.size = read_size(loader);
    axis.stride = read_size(loader);
    axis.dilation = read_size(loader);
    axis.before = read_offset(loader);
    uint64_t span = (uint64_t)(axis.size - 1) * axis.dilation + 1;
    uint64_t last = (uint64_t)(outputs - 1) * axis.stride;
    require(loader, span <= MAX_SIZE && axis.before < span && last < inputs + axis.before);
    return axis;
}

static void read_window(Loader *loader, Layer *layer) {
    layer->rows = read_axis(loader, layer->input.height, layer->output.height);
    layer->columns = read_axis(loader, layer->input.width, layer->output.width);
}

static Scale read_scale(Loader *loader) {
    Scale scale;
    scale.left = read_signed(loader, 0, 31);
    scale.multiplier = read_signed(loader, 0, INT32_MAX);
    scale.right = read_signed(loader, -31, 0);
    return scale;
}

static void read_filter(Loader *loader, Layer *layer) {
    Reader *reader = &loader->reader;
    Kind kind = layer->kind;
    bool wide = kind == WIDE_CONVOLUTION || kind == WIDE_DEPTHWISE;
    bool depthwise = kind == DEPTHWISE || kind == WIDE_DEPTHWISE;
    uint32_t channels = layer->output.channels;
    read_window(loader, layer);
    uint64_t taps = (uint64_t)layer->rows.size * layer->columns.size;
    require(loader, taps <= MAX_SIZE && taps * layer->input.channels <= MAX_SIZE);
    require(loader, !depthwise || layer->input.channels == channels);
    require(loader, wide || (layer->input.item == 1 && layer->output.item == 1));
    if (reader->failed) return;

    uint32_t depth = (uint32_t)taps * (depthwise ? 1 : layer->input.channels);
    layer->filter.full_range = reader_word(reader, 0, 1);
    if (wide || kind == DENSE)
        layer->filter.fine_scales = reader_array(reader, channels, sizeof(FineScale));
    else
        layer->filter.block_scales =
            reader_array(reader, whole_blocks(channels) / BLOCK, sizeof(BlockScale));
    if (wide)
        layer->filter.weights = reader_array(reader, (uint64_t)channels * depth, sizeof(int16_t));
    else
        layer->filter.weights =
            reader_array(reader, whole_blocks(channels), depthwise ? depth : whole_blocks(depth));
    require(loader, wide || convolution_scratch(layer) <= loader->plan->scratch_size);
}

static void read_pooling(Loader *loader, Layer *layer) {
    read_window(loader, layer);
    require(loader, layer->rows.dilation == 1 && layer->columns.dilation == 1);
    require(loader, layer->input.channels == layer->output.channels);
    require(loader,
            whole_blocks(layer->output.channels) * sizeof(int32_t) <= loader->plan->scratch_size);
    if (layer->kind == MEAN)
        layer->mean_scale = read_scale(loader);
    else
        require(loader, layer->input.item == layer->output.item);
}

static void read_add(Loader *loader, Layer *layer) {
    const Tensor *other = &layer->add.other;
    layer->add.other = read_tensor(loader);
    layer->add.input_scale = read_scale(loader);
    layer->add.other_scale = read_scale(loader);
    layer->add.sum_scale = read_scale(loader);
    require(loader, same_shape(&layer->input, &layer->output) && same_shape(other, &layer->output));
    require(loader, apart(other, &layer->output));
}

static void read_pad(Loader *loader, Layer *layer) {
    const Tensor *input = &layer->input, *output = &layer->output;
    layer->pad.top = read_offset(loader);
    layer->pad.left = read_offset(loader);
    layer->pad.front = read_offset(loader);
    layer->pad.value = read_level(loader, output);
    require(loader, input->item == output->item &&
                        layer->pad.top + input->height <= output->height &&
                        layer->pad.left + input->width <= output->width &&
                        layer->pad.front + input->channels <= output->channels);
}

static bool is_plain_relu(const Layer *layer) {
    if (layer->output.zero != INT8_MIN || layer->low != INT8_MIN || layer->high != INT8_MAX)
        return false;
    if (layer->kind == ADD) return only_shrinks(layer->add.sum_scale);
    if (layer->kind != CONVOLUTION && layer->kind != DEPTHWISE) return false;
    for (uint32_t channel = 0; channel < layer->output.channels; channel++)
        if (!only_shrinks(scale_of(&layer->filter.block_scales[channel / BLOCK], channel % BLOCK)))
            return false;
    return true;
}

static void read_layer(Loader *loader, Layer *layer) {
    const Tensor *input = &layer->input, *output = &layer->output;
    layer->kind = reader_word(&loader->reader, CONVOLUTION, LAST_KIND);
    layer->output = read_tensor(loader);
    layer->low = read_level(loader, output);
    layer->high = read_level(loader, output);
    require(loader, layer->low <= layer->high);
    if (layer->kind != CONSTANT) {
        layer->input = read_tensor(loader);
        require(loader, apart(input, output));
    }
    if (loader->reader.failed) return;
    switch (layer->kind) {
    case CONVOLUTION:
    case DEPTHWISE:
    case DENSE:
    case WIDE_CONVOLUTION:
    case WIDE_DEPTHWISE:
        read_filter(loader, layer);
        break;
    case MAX_POOL:
    case AVERAGE_POOL:
    case MEAN:
        read_pooling(loader, layer);
        break;
    case ADD:
        read_add(loader, layer);
        break;
    case PAD:
        read_pad(loader, layer);
        break;
    case SOFTMAX:
        require(loader, same_shape(input, output) && output->item == 1);
        layer->exponentials = reader_array(&loader->reader, 256 * input->item, sizeof(int32_t));
        break;
    case REPEAT:
        require(loader, input->item == output->item && output->height % input->height == 0 &&
                            output->width % input->width == 0 &&
                            output->channels % input->channels == 0);
        break;
    case CONSTANT:
        layer->constant = reader_array(&loader->reader, tensor_count(output), output->item);
        break;
    }
    layer->is_plain_relu = !loader->reader.failed && is_plain_relu(layer);
}

Error model_plan(const uint8_t *bytes, size_t size, Plan *plan) {
    Loader loader = {.reader = {.bytes = bytes, .size = size}};
    reader_seek(&loader.reader, "PLAN", 0);
    plan->layer_count = ((const ContainerHeader *)bytes)->layers;
    plan->tensors_size = read_size(&loader);
    plan->scratch_size = read_offset(&loader);
    plan->input_at = read_offset(&loader);
    plan->input_size = read_size(&loader);
    plan->output_at = read_offset(&loader);
    plan->output_size = read_size(&loader);
    require(&loader, plan->layer_count <= MAX_LAYERS &&
                         plan->input_at + plan->input_size <= plan->tensors_size &&
                         plan->output_at + plan->output_size <= plan->tensors_size);
    return loader.reader.failed ? E_MALFORMED : OK;
}

Error model_layers(const uint8_t *bytes, size_t size, const Plan *plan, int8_t *tensors,
                   Layer *layers) {
    Loader loader = {{.bytes = bytes, .size = size}, plan, tensors};
    for (uint32_t index = 0; index < plan->layer_count && !loader.reader.failed; index++) {
        reader_seek(&loader.reader, "LAYR", index);
        read_layer(&loader, &layers[index]);
    }
    return loader.reader.failed ? E_MALFORMED : OK;
}
