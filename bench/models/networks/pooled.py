"""Text models whose result has a row for each text, and none for each token."""

import transformers
from torch import nn

from bench.models.networks.adapters import MeanOfTokens, TextClassifier
from bench.models.networks.seeded_weights import with_seeded_weights


def _trained_classifier(name: str) -> nn.Module:
    return TextClassifier(transformers.AutoModelForSequenceClassification.from_pretrained(name))


def minilm_reranker() -> nn.Module:
    return _trained_classifier("cross-encoder/ms-marco-MiniLM-L6-v2")


def distilbert_classifier() -> nn.Module:
    return _trained_classifier("distilbert/distilbert-base-uncased-finetuned-sst-2-english")


def roberta_classifier() -> nn.Module:
    configuration = transformers.RobertaConfig(
        hidden_size=512, intermediate_size=2048, num_hidden_layers=4, num_attention_heads=8, num_labels=3
    )
    return TextClassifier(with_seeded_weights(transformers.RobertaForSequenceClassification(configuration)))


def minilm_embedder() -> nn.Module:
    return MeanOfTokens(transformers.BertModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"))
