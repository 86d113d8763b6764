"""Trains a small convolutional network on scikit-learn's handwritten digits: digits.py [DEVICE]

The data is E. Alpaydin and C. Kaynak's, from the UCI Machine Learning Repository.
"""

import sys
from typing import Any

import headrace.torch  # noqa: F401
import torch
from sklearn.datasets import load_digits
from torch import nn
from tqdm import trange


def network() -> Any:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1, bias=False),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(32 * 4 * 4, 10),
    )


def train(device: str, epochs: int = 15) -> float:
    """The accuracy on the fifth of the digits that it has not trained on."""
    torch.manual_seed(1)
    pixels, digits = load_digits(return_X_y=True)
    order = torch.randperm(len(digits))
    images = torch.tensor(pixels / 16, dtype=torch.float32).view(-1, 1, 8, 8)[order].to(device)
    labels = torch.tensor(digits)[order].to(device)
    held_out = len(labels) // 5

    model = network().to(device)
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for _ in (progress := trange(epochs, desc=device)):
        for x, y in zip(images[held_out:].split(64), labels[held_out:].split(64), strict=True):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            optimiser.step()
        progress.set_postfix(loss=loss.item())

    with torch.no_grad():
        guesses = model.eval()(images[:held_out]).argmax(1)
    return float((guesses == labels[:held_out]).float().mean())


if __name__ == "__main__":
    for name in sys.argv[1:] or ["headrace", "cpu"]:
        print(f"{name}: {train(name):.1%} of the held-out digits are right")
