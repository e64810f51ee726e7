"""The learning rate over a run, for taggers and language models alike."""


def share_of_peak(*, elapsed: float, warmup: float, left: float, decay: float) -> float:
    """The rate rises from zero until `elapsed` reaches `warmup`, and falls to zero once `left` is under `decay`.

    Each pair may be in any unit, such as steps or a share of the run.
    """
    return min(elapsed / max(warmup, elapsed), left / max(decay, left))
