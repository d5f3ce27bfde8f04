#include "model.h"

static Matrix read_matrix(Reader *reader, uint32_t rows, uint32_t columns) {
    Matrix matrix = {.rows = rows, .groups = groups_for(columns)};
    matrix.shift = reader_word(reader, 4, 30);
    matrix.metadata = reader_array(reader, (uint64_t)rows * matrix.groups, sizeof(uint16_t));
    matrix.nibbles = reader_array(reader, (uint64_t)rows * matrix.groups, GROUP / 2);
    return matrix;
}

static ByteMatrix read_byte_matrix(Reader *reader, uint32_t rows, uint32_t columns) {
    ByteMatrix matrix;
    matrix.scales = reader_array(reader, rows, sizeof(int32_t));
    matrix.values = reader_array(reader, rows, columns);
    return matrix;
}

static Linear read_linear(Reader *reader, uint32_t rows, uint32_t columns) {
    Linear linear;
    reader->failed |= rows % ROW_BLOCK != 0;
    linear.weights = read_matrix(reader, rows, columns);
    linear.bias = reader_array(reader, rows, sizeof(int32_t));
    return linear;
}

static Norm read_norm(Reader *reader, uint32_t size) {
    Norm norm;
    norm.gain = reader_array(reader, size, sizeof(int16_t));
    norm.bias = reader_array(reader, size, sizeof(int16_t));
    return norm;
}

static void read_vocabulary(Reader *reader, Vocabulary *vocabulary) {
    reader_seek(reader, "VOCA", 0);
    vocabulary->units = reader_strings(reader);
    uint32_t count = vocabulary->units.count;
    reader->failed |= count == 0;
    vocabulary->unknown = reader_word(reader, 0, count - 1);
    vocabulary->start = reader_word(reader, 0, count - 1);
    vocabulary->end = reader_word(reader, 0, count - 1);
    vocabulary->slot_count = reader_word(reader, 1, UINT32_MAX);
    reader->failed |= (vocabulary->slot_count & (vocabulary->slot_count - 1)) != 0;
    vocabulary->slots = reader_array(reader, vocabulary->slot_count, sizeof(uint32_t));

    reader_seek(reader, "CHAR", 0);
    vocabulary->range_count = reader_word(reader, 0, UINT32_MAX);
    vocabulary->ranges = reader_array(reader, vocabulary->range_count, sizeof(CharRange));
    vocabulary->replacements = reader_strings(reader);
}

static void read_embeddings(Reader *reader, Model *model) {
    reader_seek(reader, "ENCO", 0);
    model->hidden = reader_word(reader, GROUP, MAX_HIDDEN);
    reader->failed |= model->hidden % GROUP != 0;
    model->head_size = reader_word(reader, 8, model->hidden);
    reader->failed |= model->head_size % 8 != 0;
    model->max_tokens = reader_word(reader, 3, MAX_TOKENS);
    model->gelu = reader_array(reader, GELU_STEPS + 1, sizeof(int16_t));
    model->embeddings = read_matrix(reader, model->vocabulary.units.count, model->hidden);
    model->positions = read_byte_matrix(reader, model->max_tokens, model->hidden);
    model->embedding_norm = read_norm(reader, model->hidden);
}

static void read_layer(Reader *reader, Model *model, unsigned index) {
    Layer *layer = &model->layers[index];
    reader_seek(reader, "LAYR", index);
    layer->heads = reader_word(reader, 1, model->hidden / model->head_size);
    layer->width = reader_word(reader, 1, MAX_WIDTH);
    uint32_t attended = layer->heads * model->head_size;
    layer->query_key_value = read_linear(reader, 3 * attended, model->hidden);
    layer->attended = read_linear(reader, model->hidden, attended);
    layer->attention_norm = read_norm(reader, model->hidden);
    layer->expand = read_linear(reader, layer->width, model->hidden);
    layer->contract = read_linear(reader, model->hidden, layer->width);
    layer->output_norm = read_norm(reader, model->hidden);
}

static void read_intents(Reader *reader, Intents *intents, uint32_t hidden) {
    reader_seek(reader, "INTE", 0);
    intents->count = reader_word(reader, 1, UINT16_MAX);
    intents->threshold = (int32_t)reader_word(reader, 0, UINT32_MAX);
    intents->head = read_byte_matrix(reader, intents->count, hidden);
    intents->bias = reader_array(reader, intents->count, sizeof(int32_t));
    intents->centroids = read_byte_matrix(reader, intents->count, hidden);
    intents->names = reader_strings(reader);
    intents->replies = reader_strings(reader);
    reader->failed |=
        intents->names.count != intents->count || intents->replies.count != intents->count + 1;

    reader_seek(reader, "PHRA", 0);
    intents->phrase_count = reader_word(reader, 0, UINT32_MAX);
    intents->phrases = reader_array(reader, intents->phrase_count, sizeof(uint64_t));
}

static SparseTable read_table(Reader *reader, uint32_t rows) {
    SparseTable table = {.rows = rows};
    table.count = reader_word(reader, 0, UINT32_MAX);
    table.entries = reader_array(reader, table.count, sizeof(SparseEntry));
    return table;
}

static void read_scores(Reader *reader, Vocabulary *vocabulary) {
    reader_seek(reader, "UNIG", 0);
    vocabulary->longest_unit = reader_word(reader, 0, 255);
    if (vocabulary->longest_unit)
        vocabulary->scores = reader_array(reader, vocabulary->units.count, sizeof(int16_t));
}

static void read_ngrams(Reader *reader, Model *model) {
    Intents *intents = &model->intents;
    reader_seek(reader, "GRAM", 0);
    model->tap = reader_word(reader, 1, model->layer_count);
    intents->tapped_head = read_byte_matrix(reader, intents->count, model->hidden);
    intents->ngrams = read_table(reader, intents->count);
}

static void read_tagger(Reader *reader, Model *model) {
    Tagger *tagger = &model->tagger;
    reader_seek(reader, "VALU", 0);
    tagger->names = reader_strings(reader);
    reader->failed |= tagger->names.count > MAX_VALUE_NAMES;
    if (reader->failed || !tagger->names.count) return;
    uint32_t tags = tagger->tag_count = 1 + 2 * tagger->names.count;
    tagger->takes = reader_array(reader, model->intents.count, tagger->names.count);
    uint32_t rows = (tags + ROW_BLOCK - 1) / ROW_BLOCK * ROW_BLOCK;
    tagger->linear = read_linear(reader, rows, model->hidden);
    tagger->transitions = reader_array(reader, tags * tags, sizeof(int16_t));
    tagger->features = read_table(reader, tags);
}

Error model_read(Model *model, const uint8_t *bytes, size_t size) {
    const ContainerHeader *header = (const void *)bytes;
    Reader reader = {.bytes = bytes, .size = size};
    *model = (Model){.layer_count = header->layers};
    if (model->layer_count > MAX_LAYERS) return E_MALFORMED;
    read_vocabulary(&reader, &model->vocabulary);
    read_embeddings(&reader, model);
    for (unsigned index = 0; index < model->layer_count; index++) read_layer(&reader, model, index);
    read_intents(&reader, &model->intents, model->hidden);
    if (header->version >= 2) {
        read_scores(&reader, &model->vocabulary);
        read_ngrams(&reader, model);
        read_tagger(&reader, model);
    }
    return reader.failed ? E_MALFORMED : OK;
}
