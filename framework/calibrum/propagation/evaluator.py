"""The evaluator that a design gets."""

import numpy as np

from calibrum.arrays import Array
from calibrum.evaluation.evaluator import Evaluator
from calibrum.evaluation.runs import Runs


class DesignEvaluator(Evaluator):
    """A design's runs are alike, so one whose outputs stop short of most others' has failed."""

    def __init__(self, evaluator: Evaluator) -> None:
        super().__init__(evaluator.account, evaluator.models, evaluator.usages)
        self._scales: dict[str, float] = {}
        self._width = 1

    def __call__(self, points: Array) -> Array:
        """All outputs side by side, each divided by its spread in the first batch that has one."""
        runs, columns = self.run(points), []
        for name in runs.output_names():
            values = runs.output(name).values.reshape(len(runs), -1)
            if name not in self._scales:
                good = values[runs.ok]
                spread = np.sqrt(good.var(axis=0).sum())
                self._scales[name] = spread or float(np.linalg.norm(good[0])) or 1.0
            columns.append(values / self._scales[name])
        outputs = np.hstack(columns or [np.full((len(runs), self._width), np.nan)])
        self._width = outputs.shape[1]
        return outputs

    def run(self, points: Array) -> Runs:
        """The journal keeps a short run as ok, since a calibration may need only its start."""
        runs = super().run(points)
        if short := runs.cut_short():
            self.account.campaign.retry(self.usage.model, list(short))
            for record, reason in super().run(points).cut_short().items():
                self.reject(record, reason)
            runs = super().run(points)
        return runs
