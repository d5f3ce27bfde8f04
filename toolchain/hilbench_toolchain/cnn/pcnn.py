"""The .pcnn file. engine/cnn/model.c reads it."""

import struct

from hilbench_toolchain.cnn.arena import Plan, plan_memory
from hilbench_toolchain.cnn.layers import Layer, Network, Tensor
from hilbench_toolchain.container import Section, pack, seal

MAGIC = b"PCNN"
FORMAT = 1
LEVELS = struct.Struct("<di")


def write_pcnn(network: Network) -> bytes:
    plan = plan_memory(network)
    memory = Section(b"PLAN")
    ends = Section(b"ENDS")
    memory.words(plan.tensors, plan.scratch)
    for tensor in (network.input, network.output):
        memory.words(plan.offsets[tensor.storage], tensor.size)
        ends.words(len(tensor.shape), *tensor.shape)
        ends.array(LEVELS.pack(tensor.levels.scale, tensor.levels.zero))
    layers = [_layer_section(layer, plan) for layer in network.layers]
    return seal(pack(MAGIC, FORMAT, len(layers), [memory, ends, *layers]))


def _layer_section(layer: Layer, plan: Plan) -> Section:
    def place(tensor: Tensor) -> list[int]:
        item_size = tensor.levels.bits // 8
        return [plan.offsets[tensor.storage], *tensor.grid, item_size, tensor.levels.zero]

    words = [layer.kind.value, *place(layer.output), *layer.bounds]
    for tensor in layer.inputs:
        words += place(tensor)
    if layer.window:
        for axis, inputs in zip(layer.window, layer.inputs[0].grid, strict=False):
            words += [axis.size, axis.stride, axis.dilation, axis.margins(inputs)[0]]
    section = Section(b"LAYR")
    section.words(*(word & 0xFFFFFFFF for word in (*words, *layer.words)))
    for array in layer.arrays:
        section.array(array)
    return section
