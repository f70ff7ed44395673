"""Real sweeps, with no workflow around them."""

from itertools import count

from sweep.support import opened

from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.cube.assemble import assemble
from sltsweep.sweep.execute.driver import execute
from sltsweep.sweep.store.remaining import remaining_work
from sltsweep.sweep.store.store import Store


class Sweeps:
    """Any number of configs on one store."""

    def __init__(self, folder, workers):
        self.folder, self.workers, self._numbers = folder, workers, count()

    def left(self, config):
        return list(remaining_work(Grid(config).studies, Store(self.folder / "store")))

    def assemble(self, config):
        output = self.folder / str(next(self._numbers))
        assemble(Grid(config), Store(self.folder / "store"), output)
        return output

    def run(self, config):
        grid = Grid(config)
        execute(grid.labelled(grid.studies), Store(self.folder / "store"), self.workers)
        return self.assemble(config)

    def cube(self, config):
        return opened(self.run(config) / "cube.zarr")

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*.frames")}
