"""Every model, and the sets that group them.

A cached file is found by name alone: after changing a recipe or a network, export it again with `--force`.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from bench.models.inputs import CachedTokens, Features, Images, Inputs, Table, Tokens
from bench.models.recipe import Download, Export, Exporter, Pipeline, Quantization, Recipe, Scheme

SMALL_VOCABULARY = 1000

_BERT_TOKENS = Tokens(vocabulary=30522, has_segments=True)
_SMALL_TOKENS = Tokens(SMALL_VOCABULARY)
_SMALL_BERT_TOKENS = Tokens(SMALL_VOCABULARY, has_segments=True)
_SMALL_ROBERTA_TOKENS = Tokens(SMALL_VOCABULARY, padding_token=1)


def _full_size(name: str, inputs: Inputs) -> Recipe:
    return Recipe(name, Export(f"full_size.{name}"), inputs)


def _quantized(name: str, suffix: str, scheme: Scheme, originals: Iterable[Recipe]) -> Recipe:
    original = next(recipe for recipe in originals if recipe.name == name)
    return Recipe(f"{name}_{suffix}", Quantization(original, scheme), original.inputs)


def _variants(network: str, inputs: Inputs, torchscript: Sequence[int], dynamo: Sequence[int]) -> list[Recipe]:
    """One recipe for each of the opsets given for each exporter."""
    family = network.rpartition(".")[2]
    recipes = []
    for exporter, opsets in ((Exporter.TORCHSCRIPT, torchscript), (Exporter.DYNAMO, dynamo)):
        for opset in opsets:
            recipes.append(Recipe(f"{family}_{exporter.value}_{opset}", Export(network, exporter, opset), inputs))
    return recipes


HEADLINE = [
    _full_size("resnet50", Images()),
    _full_size("mobilenet_v2", Images()),
    _full_size("minilm", _BERT_TOKENS),
    _full_size("bert_base", _BERT_TOKENS),
]

FLOAT = [
    *HEADLINE,
    _full_size("efficientnet_b0", Images()),
    _full_size("convnext_tiny", Images()),
    _full_size("vit_b_16", Images()),
    _full_size("whisper_tiny_encoder", Features((80, 3000))),
]

VARIED = [
    Recipe("inception_v3", Export("varied.inception_v3"), Images(283)),
    Recipe("shufflenet_v2", Export("varied.shufflenet_v2", Exporter.DYNAMO, 18), Images(197)),
    Recipe("hgnet_v2", Export("varied.hgnet_v2"), Images(211)),
    Recipe("cvt_13", Export("varied.cvt_13"), Images(257)),
    Recipe("electra_small", Export("varied.electra_small", Exporter.DYNAMO, 18), _BERT_TOKENS),
    Recipe("mpnet_base", Export("varied.mpnet_base"), Tokens(30527, padding_token=1)),
    Recipe("moonshine_tiny_encoder", Export("varied.moonshine_tiny_encoder", Exporter.DYNAMO, 18), Features((80011,))),
    Recipe("spectrogram_transformer", Export("varied.spectrogram_transformer"), Features((298, 128))),
    Recipe("densenet121", Export("varied.densenet121"), Images()),
    Recipe("detector", Export("varied.detector"), Images(640)),
    Recipe("wav2vec2_base", Export("varied.wav2vec2_base"), Features((48000,))),
]

UNTUNED = [
    Recipe("regnet_y", Export("untuned.regnet_y"), Images(235)),
    Recipe("googlenet", Export("untuned.googlenet", Exporter.DYNAMO, 18), Images(251)),
    Recipe("mobilevit", Export("untuned.mobilevit"), Images(256)),
    Recipe("segformer", Export("untuned.segformer"), Images(353)),
    Recipe("albert_base", Export("untuned.albert_base", Exporter.DYNAMO, 18), Tokens(30000, has_segments=True)),
    Recipe("t5_small_encoder", Export("untuned.t5_small_encoder"), Tokens(32128)),
    Recipe("dinov2_small", Export("untuned.dinov2_small", Exporter.DYNAMO, 18), Images(238)),
    Recipe("speech_to_text_encoder", Export("untuned.speech_to_text_encoder"), Features((877, 80))),
]

PADDED = [
    Recipe("minilm_reranker", Export("pooled.minilm_reranker", is_pooled=True), _BERT_TOKENS),
    Recipe("distilbert_classifier", Export("pooled.distilbert_classifier", is_pooled=True), Tokens(30522)),
    Recipe(
        "roberta_classifier",
        Export("pooled.roberta_classifier", Exporter.DYNAMO, 18, is_pooled=True),
        Tokens(50265, padding_token=1),
    ),
    Recipe("minilm_embedder", Export("pooled.minilm_embedder", is_pooled=True), _BERT_TOKENS),
]

_TABLES = {
    "logistic_regression": Table(20),
    "mixed_columns": Table(4, words=3),
    "random_forest": Table(20),
    "gradient_boosting": Table(20),
    "support_vectors": Table(20),
    "nearest_neighbours": Table(8),
    "k_means": Table(20, number_type=np.float64),
    "naive_bayes": Table(20),
    "perceptron": Table(20),
    "polynomial_ridge": Table(8),
}
PIPELINES = [Recipe(name, Pipeline(name), table) for name, table in _TABLES.items()]

INT8 = [
    _quantized("minilm", "int8", Scheme.DYNAMIC_INT8, FLOAT),
    _quantized("resnet50", "qdq", Scheme.QDQ, FLOAT),
    _quantized("mobilenet_v2", "qdq", Scheme.QDQ, FLOAT),
]

_SMOLLM2 = _full_size("smollm2", CachedTokens(vocabulary=49152, layers=30, heads=3, head_size=64))
DECODE = [_SMOLLM2, _quantized("smollm2", "int4", Scheme.INT4, [_SMOLLM2])]

OVERHEAD = [_full_size("mlp", Features((32,)))]

BRANCHED = [_full_size("multi_gate_recommender", Features((256,)))]

# The TorchScript exporter stops at opset 20, and the dynamo exporter starts at 18.
COVERAGE = [
    *_variants("encoders.bert_eager", _SMALL_BERT_TOKENS, torchscript=[11, 13, 17, 20], dynamo=[18, 23]),
    *_variants("encoders.bert_sdpa", _SMALL_BERT_TOKENS, torchscript=[14, 17, 20], dynamo=[18, 20, 23]),
    *_variants("encoders.distilbert", _SMALL_TOKENS, torchscript=[14], dynamo=[21]),
    *_variants("encoders.roberta", _SMALL_ROBERTA_TOKENS, torchscript=[16], dynamo=[22]),
    *_variants("encoders.albert", _SMALL_BERT_TOKENS, torchscript=[15], dynamo=[20]),
    *_variants("encoders.electra", _SMALL_BERT_TOKENS, torchscript=[18], dynamo=[19]),
    *_variants("encoders.mpnet", _SMALL_ROBERTA_TOKENS, torchscript=[12], dynamo=[18]),
    *_variants("encoders.deberta_v2", _SMALL_TOKENS, torchscript=[17], dynamo=[20]),
    # At opset 23 the exporter writes a RotaryEmbedding that is valid only for a batch of one.
    *_variants("encoders.modernbert", _SMALL_TOKENS, torchscript=[17], dynamo=[18, 22]),
    *_variants("encoders.t5_encoder", _SMALL_TOKENS, torchscript=[14], dynamo=[18, 23]),
    *_variants("encoders.vit_encoder", Images(48), torchscript=[19], dynamo=[23]),
    Recipe("minilm_published", Download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), _BERT_TOKENS),
    *_variants("classifiers.alexnet", Images(224), torchscript=[11], dynamo=[18]),
    *_variants("classifiers.vgg", Images(112), torchscript=[12], dynamo=[19]),
    *_variants("classifiers.resnet", Images(97, resizable=True), torchscript=[11], dynamo=[18]),
    *_variants("classifiers.resnext", Images(75, resizable=True), torchscript=[13], dynamo=[22]),
    *_variants("classifiers.densenet", Images(96, resizable=True), torchscript=[11, 15], dynamo=[20]),
    *_variants("classifiers.squeezenet", Images(101, resizable=True), torchscript=[12], dynamo=[21]),
    *_variants("classifiers.googlenet", Images(112), torchscript=[16], dynamo=[18]),
    *_variants("classifiers.inception", Images(139), torchscript=[11], dynamo=[22]),
    *_variants("classifiers.shufflenet", Images(128, resizable=True), torchscript=[11, 17], dynamo=[18]),
    *_variants("classifiers.mobilenet_v3", Images(127, resizable=True), torchscript=[11, 14], dynamo=[23]),
    *_variants("classifiers.mnasnet", Images(96), torchscript=[18], dynamo=[19]),
    *_variants("classifiers.efficientnet", Images(83, resizable=True), torchscript=[13], dynamo=[21]),
    *_variants("classifiers.regnet", Images(90), torchscript=[19], dynamo=[20]),
    *_variants("classifiers.convnext", Images(64, resizable=True), torchscript=[11, 20], dynamo=[18, 23]),
    *_variants("classifiers.vit", Images(48), torchscript=[14], dynamo=[18, 23]),
    *_variants("classifiers.swin", Images(56), torchscript=[17], dynamo=[20]),
    *_variants("classifiers.swin_v2", Images(56), torchscript=[13], dynamo=[18]),
    *_variants("classifiers.maxvit", Images(64), torchscript=[17], dynamo=[18]),
]

SETS = {
    "headline": HEADLINE,
    "float": FLOAT,
    "varied": VARIED,
    "untuned": UNTUNED,
    "padded": PADDED,
    "pipelines": PIPELINES,
    "int8": INT8,
    "decode": DECODE,
    "overhead": OVERHEAD,
    "branched": BRANCHED,
    "coverage": COVERAGE,
}
RECIPES = {recipe.name: recipe for recipes in SETS.values() for recipe in recipes}


def select(set_names: Iterable[str], model_names: Iterable[str]) -> list[Recipe]:
    """The models of the given sets and the ones named, each once. Raises `LookupError` for an unknown model."""
    names = [recipe.name for set_name in set_names for recipe in SETS[set_name]]
    names.extend(model_names)
    unknown = [name for name in names if name not in RECIPES]
    if unknown:
        raise LookupError(f"unknown model {', '.join(unknown)}; `python -m bench.models list` shows the catalogue")
    return [RECIPES[name] for name in dict.fromkeys(names)]
