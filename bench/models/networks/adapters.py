"""Gives Hugging Face models positional inputs and a single output."""

import torch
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


class FirstOutput(nn.Module):
    """Maps an image or a spectrogram to the model's main output: its logits, or its last hidden states."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.model(features)[0]
        return output
