"""Write one simulated site."""

from callbox.core.paths import RECORDINGS
from callbox.datasets.simulate.sites import write_site
from callbox.project.params import Params


def run(params: Params, name: str) -> None:
    write_site(name, params.simulate.sites[name], params.simulate.seed, RECORDINGS / name)
