"""pico-claw's job, the usual way: all-MiniLM-L6-v2 in float, on ONNX Runtime and `tokenizers`."""

import sys

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file("tokenizer.json")
tokenizer.no_padding()
session = onnxruntime.InferenceSession("model.onnx")
head = np.ones((150, 384), np.float32)  # its values change neither memory nor time
print("READY", flush=True)
for line in sys.stdin:
    ids = np.array([tokenizer.encode(line).ids])
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    vector = session.run(None, inputs)[0][0].mean(axis=0)
    print((head @ vector).argmax(), flush=True)
