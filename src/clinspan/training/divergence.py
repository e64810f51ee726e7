"""How far a network's scores are from those of a model that it is to imitate."""

from torch import Tensor
from torch.nn import functional

TEMPERATURE = 2.0


def divergence(student: Tensor, teacher: Tensor) -> Tensor:
    """[rows]: Kullback-Leibler, between scores [rows, classes] that are softened to show the teacher's doubts."""
    given, taught = ((scores / TEMPERATURE).log_softmax(1) for scores in (student, teacher))
    return TEMPERATURE**2 * functional.kl_div(given, taught, log_target=True, reduction="none").sum(1)
