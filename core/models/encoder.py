"""Self-attention along a path: section 3.2.2 of the KPAR paper.

Paths lie on the last axis of every tensor. With four tokens and heads of a few numbers each, that is the
only axis long enough to vectorise.
"""

import torch
from torch import Tensor, nn

TOKENS = 4


def sinusoids(width: int) -> Tensor:
    """Equation 3, as in the Transformer: tokens × width."""
    column = torch.arange(width)
    angle = torch.arange(TOKENS)[:, None] / 10_000 ** (column // 2 * 2 / width)
    return torch.where(column % 2 == 0, angle.sin(), angle.cos())


def _linear(layer: nn.Linear, tokens: Tensor) -> Tensor:
    return torch.baddbmm(layer.bias[:, None], layer.weight.expand(TOKENS, -1, -1), tokens)


def _normalise(layer: nn.LayerNorm, tokens: Tensor) -> Tensor:
    centred = tokens - tokens.mean(1, keepdim=True)
    unit = centred * ((centred * centred).mean(1, keepdim=True) + layer.eps).rsqrt()
    return torch.addcmul(layer.bias[:, None], unit, layer.weight[:, None])


class PathTransformer(nn.Module):
    """One classic encoder layer, then the mean of the tokens."""

    positions: Tensor

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.hidden, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.register_buffer("positions", sinusoids(width)[:, :, None], persistent=False)

    def _heads(self, layer: nn.Linear, tokens: Tensor) -> Tensor:
        return _linear(layer, tokens).unflatten(1, (self.heads, -1))  # tokens × heads × head width × paths

    def _attend(self, tokens: Tensor) -> Tensor:
        query, key = self._heads(self.query, tokens), self._heads(self.key, tokens)
        scores = torch.stack([(query * read).sum(2) for read in key])
        return (scores * query.shape[2] ** -0.5).softmax(0)  # token read × reading token × heads × paths

    def self_attention(self, tokens: Tensor) -> Tensor:
        """Heads × reading token × token read × paths."""
        return self._attend(tokens + self.positions).permute(2, 1, 0, 3)

    def forward(self, tokens: Tensor) -> Tensor:
        """Tokens × width × paths -> width × paths."""
        tokens = tokens + self.positions
        shares, values = self._attend(tokens).unsqueeze(3).unbind(), self._heads(self.value, tokens).unbind()
        context = shares[0] * values[0]
        for share, value in zip(shares[1:], values[1:], strict=True):
            context = torch.addcmul(context, share, value)
        tokens = _normalise(self.first_norm, tokens + _linear(self.mix, context.flatten(1, 2)))
        fed = _linear(self.output, _linear(self.hidden, tokens).relu())  # equation 4
        return _normalise(self.second_norm, tokens + fed).mean(0)
