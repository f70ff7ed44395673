"""The union of a config's blocks for each of its models: the cube's axes, and the studies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sltsweep.model.axes import SHAPE_DIMENSIONS, Coordinate, coordinate, label
from sltsweep.model.problem import Model, Shape
from sltsweep.plan.estimators import ON_REQUEST
from sltsweep.plan.study import Study
from sltsweep.sweep.config.blocks import SCHEMES, Block, grouped
from sltsweep.sweep.config.schema import Config

Place = tuple[Coordinate, ...]  # of a study in the cube: the listed keys, then M, N and H


class Grid:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.models = config.models()
        self._groups = grouped(self.models, config.grid)
        self.listed = {name: list(map(coordinate, each)) for name, each in config.listed.items()}
        self.sizes = [np.array(config.axis(key), dtype=np.int64) for key in SHAPE_DIMENSIONS]
        self.n_train = np.unique([float(n) for n in config.axis("n")])
        words = {word for block in config.grid for word in block.compute}
        self.requested = [word for word in ON_REQUEST if word in words]
        self.dimensions = (*self.listed, *SHAPE_DIMENSIONS)  # those of a place
        self.extent = (*map(len, self.listed.values()), *map(len, self.sizes))
        self._indexes = [{at: i for i, at in enumerate(each)} for each in self.listed.values()]

    @cached_property
    def wants_bounds(self) -> NDArray[np.bool_]:
        """Over `dimensions`."""
        wanted = np.zeros(self.extent, dtype=bool)
        for models, blocks in self._groups:
            shapes = np.zeros([len(axis) for axis in self.sizes], dtype=bool)
            for block in blocks:
                if "bounds" in block.compute:
                    chosen = map(np.searchsorted, self.sizes, (block.M, block.N, block.H))
                    shapes[np.ix_(*chosen)] = True
            for model in models:
                wanted[self._model_position(model)] = shapes
        return wanted

    @cached_property
    def studies(self) -> dict[Place, Study]:
        """One for each model and each shape that is measured, in the cube's order."""
        found = [pair for group in self._groups for pair in self._studies_of(*group)]
        if len(self._groups) > 1:
            order = {model: i for i, model in enumerate(self.models)}
            found.sort(key=lambda pair: order[pair[1].model])
        return dict(found)

    def _studies_of(
        self, models: list[Model], blocks: Sequence[Block]
    ) -> Iterator[tuple[Place, Study]]:
        config = self.config
        single_layer, hierarchical = (_asked(blocks, word) for word in SCHEMES)
        requests = {word: _asked(blocks, word) for word in self.requested}
        shapes = sorted({*single_layer, *hierarchical}.union(*requests.values()))
        for model, at in zip(models, map(self.of_model, models), strict=True):
            for shape in shapes:
                asked = tuple((word, ns[shape]) for word, ns in requests.items() if shape in ns)
                study = Study(
                    model=model,
                    shape=shape,
                    single_layer=single_layer.get(shape, ()),
                    hierarchical=hierarchical.get(shape, ()),
                    precision=config.precision,
                    seed=config.seed,
                    budget=config.budget,
                    free_energy=config.free_energy,
                    draws=config.draws,
                    requests=asked,
                )
                yield (*at.values(), *shape), study

    def of_model(self, model: Model) -> dict[str, Coordinate]:
        """The coordinates that tell a model from the others here."""
        return {name: coordinate(getattr(model, name)) for name in self.listed}

    def coordinates(self, study: Study) -> dict[str, Coordinate]:
        return self.of_model(study.model) | study.shape._asdict()

    def label(self, study: Study) -> str:
        return label(self.coordinates(study))

    def labelled(self, places: Iterable[Place]) -> dict[str, Study]:
        """These studies in this order, under the names that logs give them."""
        return {self.label(self.studies[place]): self.studies[place] for place in places}

    def position(self, study: Study) -> tuple[int, ...]:
        sizes = zip(self.sizes, study.shape, strict=True)
        return (*self._model_position(study.model), *(int(s.searchsorted(k)) for s, k in sizes))

    def _model_position(self, model: Model) -> tuple[int, ...]:
        listed = zip(self._indexes, self.of_model(model).values(), strict=True)
        return tuple(index[at] for index, at in listed)


def _asked(blocks: Sequence[Block], word: str) -> dict[Shape, tuple[float, ...]]:
    """The n of each shape."""
    lists: dict[Shape, list[tuple[float, ...]]] = defaultdict(list)
    for block in blocks:
        if word in block.compute:
            ns = tuple(sorted({float(n) for n in block.n}))
            for shape in map(Shape._make, product(block.M, block.N, block.H)):
                lists[shape].append(ns)
    return {
        shape: tuple(sorted(set(first).union(*more))) if more else first
        for shape, (first, *more) in lists.items()
    }
