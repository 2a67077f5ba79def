"""oncobench's three networks in standard PyTorch: modules, autograd and fused Adam, per fold."""

import math
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator
from torch import nn

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
INIT_GAIN, GENE_RATE_FACTOR = 0.3, 0.25


class GeneLayer(nn.Module):
    """Gene layer for the case of one feature per gene."""

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(n_features))
        self.bias = nn.Parameter(torch.zeros(n_features))

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        return torch.addcmul(self.bias, X, self.weight)


class TorchNetwork(BaseEstimator):
    """Full-batch network with oncobench's initialization, learning rates and weight decay."""

    def __init__(self, model: str, parameters: dict[str, Any]) -> None:
        self.model = model
        self.parameters = parameters

    def fit(self, X: Any, y: Any) -> Self:
        torch.manual_seed(self.parameters["random_state"])
        if self.model == "deepsurv":
            descending_time = np.argsort(-y["time"], kind="stable")
            X = X[descending_time]
            loss = _create_cox_loss(y[descending_time])
            output_bias = np.zeros(1)
        else:
            loss, output_bias = _create_cross_entropy_loss(y), np.log(np.bincount(y) / len(y))
        layers = self._create_layers(X.shape[1], output_bias)
        activation = ACTIVATIONS[self.parameters["activation"]]()
        self.net_ = nn.Sequential(
            *[module for layer in layers for module in (layer, activation)][:-1]
        )
        optimizer = self._create_optimizer(layers, *X.shape)
        inputs = torch.tensor(X, dtype=torch.float32)
        for _ in range(self.parameters["epochs"]):
            optimizer.zero_grad()
            loss(self.net_(inputs)).backward()
            optimizer.step()
        return self

    @torch.inference_mode()
    def predict(self, X: Any) -> Any:
        outputs = self.net_(torch.tensor(X, dtype=torch.float32)).numpy()
        return outputs[:, 0] if self.model == "deepsurv" else outputs[:, 1] - outputs[:, 0]

    @torch.no_grad()
    def _create_layers(self, n_features: int, output_bias: Any) -> list[nn.Module]:
        sizes = [
            n_features,
            *[self.parameters["hidden"]] * self.parameters["layers"],
            len(output_bias),
        ]
        layers = [nn.Linear(*pair) for pair in pairwise(sizes)]
        for layer in layers:
            layer.weight.normal_(std=INIT_GAIN / math.sqrt(layer.in_features))
            layer.bias.zero_()
        layers[-1].bias.copy_(torch.from_numpy(output_bias))
        return [GeneLayer(n_features), *layers] if self.model == "gene-net" else layers

    def _create_optimizer(self, layers: list[nn.Module], n_samples: int, n_features: int) -> Any:
        rate = self.parameters["rate"]
        decay = self.parameters["decay"] * math.sqrt(min(1, n_features / n_samples))
        groups: list[dict[str, Any]] = [{"params": [layer.bias for layer in layers]}]
        for layer in layers:
            rate_factor = (
                GENE_RATE_FACTOR if isinstance(layer, GeneLayer) else layer.in_features**-0.5
            )
            groups.append(
                {"params": [layer.weight], "lr": rate * rate_factor, "weight_decay": decay}
            )
        return torch.optim.Adam(groups, lr=rate, fused=True)


def _create_cross_entropy_loss(y: Any) -> Any:
    labels = torch.tensor(y)
    return lambda outputs: nn.functional.cross_entropy(outputs, labels)


def _create_cox_loss(y: Any) -> Any:
    """Return Breslow's loss for samples that are sorted by descending time."""
    last_tied_index = torch.tensor(np.searchsorted(-y["time"], -y["time"], side="right") - 1)
    events = torch.tensor(y["event"] / len(y), dtype=torch.float32)
    return lambda outputs: (
        events @ (outputs[:, 0].exp().cumsum(0).log()[last_tied_index] - outputs[:, 0])
    )
