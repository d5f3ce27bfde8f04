/* Layer 2: hashed features of a request's terms, and the weights that a model has for them.
 * The toolchain's intents/features.py makes the same keys. */
#pragma once

#include "terms.h"

/* Adds, to each intent's score in Q12, the weights of the request's terms and pairs of terms. */
void features_score_intents(const Intents *intents, const Terms *terms, int64_t *scores);

/* Adds, to each tag's score in Q12, the weights of one term and of what surrounds it. */
void features_score_tags(const Tagger *tagger, const Terms *terms, uint32_t index, uint32_t intent,
                         int64_t *scores);
