"""Gives Hugging Face models positional inputs and plain tensors as outputs."""

import torch
import transformers
from torch import nn


class TextEncoder(nn.Module):
    """Maps tokens to their last hidden states."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, token_type_ids: torch.Tensor | None = None
    ) -> torch.Tensor:
        segments = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        outputs = self.model(input_ids=input_ids, attention_mask=attention_mask, **segments)
        hidden_states: torch.Tensor = outputs.last_hidden_state
        return hidden_states


class TextClassifier(TextEncoder):
    """Maps tokens to a row of logits for each text."""

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, token_type_ids: torch.Tensor | None = None
    ) -> torch.Tensor:
        segments = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        logits: torch.Tensor = self.model(input_ids=input_ids, attention_mask=attention_mask, **segments).logits
        return logits


class MeanOfTokens(TextEncoder):
    """Maps tokens to a unit vector for each text: the mean of the hidden states that are not padding."""

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, token_type_ids: torch.Tensor | None = None
    ) -> torch.Tensor:
        states = super().forward(input_ids, attention_mask, token_type_ids)
        weights = attention_mask.unsqueeze(-1).expand(states.size()).float()
        return nn.functional.normalize((states * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1e-9), dim=1)


class CachedDecoder(nn.Module):
    """Maps tokens and each layer's past keys and values to logits and the present keys and values."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, position_ids: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache(config=self.model.config)
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys, values
        outputs = self.model(input_ids, attention_mask=attention_mask, position_ids=position_ids, past_key_values=cache)
        return outputs.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


class FirstOutput(nn.Module):
    """Maps an image or a spectrogram to the model's main output: its logits, or its last hidden states."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.model(features)[0]
        return output
