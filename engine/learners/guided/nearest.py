"""The plainest use of class names, as a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import one_hot

from labelcurve.engine.learner import Learner
from labelcurve.engine.learners.guided.sample import embedded
from labelcurve.engine.learners.guided.wording import plain
from labelcurve.engine.task import Labels, Rows, Task


@dataclass(kw_only=True)
class NearestName(Learner):
    """Answers the one class whose name is closest to the row by cosine. It ignores labels."""

    has_prior = True
    warm_start = False

    def phrases(self, task: Task) -> Sequence[str]:
        return [plain(name) for name in task.classes]

    def fit(self, task: Task, labels: Labels, rng: Generator) -> None:
        self._names = embedded(task, self.phrases(task))

    def predict(self, rows: Rows) -> Tensor:
        return one_hot((rows.vectors @ self._names.T).argmax(1), len(self._names)).float()
