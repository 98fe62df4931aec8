"""The training objectives, against worked examples and against plain PyTorch."""

import pytest
import torch
from torch.nn import functional

from senmon.engines.neural.training.losses import DomainClassifier, OutputLayer, token_losses, weighted_mean


def random_batch():
    torch.manual_seed(0)
    states, weight, bias = (torch.randn(shape, requires_grad=True) for shape in ((3, 5, 8), (11, 8), (11,)))
    mask = torch.arange(5) < torch.tensor([[5], [2], [4]])
    return states, weight, bias, torch.randint(11, (3, 5)), mask


def test_the_regularised_objective_on_a_worked_example():
    logits = torch.tensor([[[0.7, 0.2, 0.1]]]).log().requires_grad_()
    scores = OutputLayer().scores(logits, torch.eye(3), None, torch.tensor([[0]]), torch.tensor([[[0.5, 0.4, 0.1]]]))
    loss = token_losses(scores, smoothing=0, alpha=0.1).sum()
    loss.backward()
    assert loss.item() == pytest.approx(0.42624, abs=1e-5)
    assert logits.grad.flatten().tolist() == pytest.approx([-0.25, 0.16, 0.09], abs=1e-6)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_with_no_alpha_and_weights_of_one_the_loss_and_its_gradients_are_the_ordinary_ones(smoothing):
    *weights, gold, mask = random_batch()
    scores = OutputLayer().scores(*weights, gold, torch.randn(3, 5, 11).softmax(-1))
    ours = weighted_mean(token_losses(scores, smoothing, alpha=0), mask, torch.ones(3))
    plain = functional.cross_entropy(functional.linear(*weights)[mask], gold[mask], label_smoothing=smoothing)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(torch.autograd.grad(ours, weights), torch.autograd.grad(plain, weights))


def test_a_weight_of_two_gives_the_gradient_of_a_repeated_sentence():
    states, weight, bias, gold, mask = random_batch()

    def gradient(rows, weights):
        losses = token_losses(OutputLayer().scores(states[rows], weight, bias, gold[rows]), smoothing=0.1)
        summed = weighted_mean(losses, mask[rows], torch.tensor(weights)) * mask[rows].sum()
        return torch.autograd.grad(summed, weight)

    torch.testing.assert_close(gradient([0, 1, 2], [1.0, 2.0, 1.0]), gradient([0, 1, 1, 2], [1.0] * 4))


def test_cost_weights_stay_between_one_and_two_and_pass_no_gradient():
    states, *_, mask = random_batch()
    loss, weights = DomainClassifier(8)(1000 * states, mask, torch.tensor([True, False, False]), 1 / 3)
    assert ((weights >= 1) & (weights <= 2)).all()
    assert not weights.requires_grad
    loss.backward()
    assert states.grad is None
