"""Each exporter writes a model in one format, then loads it again in that format's own runtime."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pixelproof.inference.classifier import ESTIMATOR, KERAS, LITE, Description
from pixelproof.inference.lite import LiteModel

Runner = Callable[[np.ndarray], np.ndarray]
Exporter = Callable[[Path, Path], Runner]
ONNX = "model.onnx"


def _network(folder: Path) -> tuple[Any, Any]:
    """The Keras model, and its input."""
    from pixelproof.networks.saving import load_network

    return load_network(folder)


def _keras(source: Path, target: Path) -> Runner:
    shutil.copyfile(source / KERAS, target / KERAS)
    return _network(target)[0].predict_on_batch


def _saved_model(source: Path, target: Path) -> Runner:
    model, pixels = _network(source)
    import tensorflow as tf

    model.export(target, "tf_saved_model", verbose=False, input_signature=[pixels])
    loaded = tf.saved_model.load(target)
    return lambda images: loaded.serve(images).numpy()


def _onnx(source: Path, target: Path) -> Runner:
    model, pixels = _network(source)
    import tensorflow as tf
    import tf2onnx

    function = tf.function(lambda pixels: {"probabilities": model(pixels)}, autograph=False)
    tf2onnx.convert.from_function(function, [pixels], opset=18, output_path=str(target / ONNX))
    return _onnx_runner(target / ONNX)


def _litert(source: Path, target: Path, quantise: bool = False) -> Runner:
    if quantise:
        from pixelproof.networks.lite import to_lite

        (target / LITE).write_bytes(to_lite(_network(source)[0], quantise))
    else:
        shutil.copyfile(source / LITE, target / LITE)
    return LiteModel(target / LITE)


def _estimator_onnx(source: Path, target: Path) -> Runner:
    """The estimator's own graph, between nodes that scale the pixels and nodes that calibrate its scores."""
    from onnx import TensorProto, helper, numpy_helper, save
    from skl2onnx import to_onnx

    from pixelproof.inference.estimator import FLOOR, Estimator

    estimator, about = Estimator.load(source / ESTIMATOR), Description.load(source)
    shape, count = (about.rule.height, about.rule.width, about.rule.channels), len(about.classes)
    constants = {"mean": estimator.mean, "deviation": estimator.deviation, "temperature": estimator.temperature}
    nodes, opsets = (
        [helper.make_node("Cast", ["pixels"], ["step 0"], to=TensorProto.FLOAT)],
        [helper.make_opsetid("", 18)],
    )

    def chain(steps: list[tuple[str, ...]]) -> None:
        for operator, *operands in steps:
            nodes.append(helper.make_node(operator, [nodes[-1].output[-1], *operands], [f"step {len(nodes)}"]))

    chain([("Sub", "mean"), ("Div", "deviation"), ("Flatten",)])
    if about.kind == "forest":
        forest = to_onnx(
            estimator.model, np.zeros((1, np.prod(shape)), np.float32), options={"zipmap": False}, target_opset=18
        )
        trees = forest.graph.node[0]
        trees.input[0], trees.output[1] = nodes[-1].output[0], "votes"
        nodes.append(trees)
        opsets += [opset for opset in forest.opset_import if opset.domain]
        constants["floor"] = FLOOR
        chain([("Max", "zero"), ("Add", "floor"), ("Log",)])
    else:  # linear, or constant: the scores of a blank image, and a weight for each pixel
        weights = getattr(estimator.model, "coef_", np.zeros((count, np.prod(shape))))
        constants["weights"] = np.vstack([np.zeros((count - len(weights), weights.shape[1])), weights]).T
        constants["bias"] = estimator.logits(np.broadcast_to(estimator.mean, (1, *shape)))
        chain([("MatMul", "weights"), ("Add", "bias")])
    chain([("Div", "temperature"), ("Softmax",)])
    nodes[-1].output[0] = "probabilities"
    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        about.kind,
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, (None, *shape))],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, (None, count))],
        [
            numpy_helper.from_array(np.asarray(v, np.float32), name)
            for name, v in (constants | {"zero": 0}).items()
            if name in used
        ],
    )
    save(helper.make_model(graph, opset_imports=opsets, ir_version=9), target / ONNX)
    return _onnx_runner(target / ONNX)


def _onnx_runner(path: Path) -> Runner:
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    return lambda images: session.run(None, {"pixels": images})[0]


NETWORK_FORMATS: dict[str, Exporter] = {
    "keras": _keras,
    "savedmodel": _saved_model,
    "onnx": _onnx,
    "litert": _litert,
    "litert-quantised": partial(_litert, quantise=True),
}
ESTIMATOR_FORMATS: dict[str, Exporter] = {"onnx": _estimator_onnx}
