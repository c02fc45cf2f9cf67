"""Write one simulated site."""

from callbox.layout import RECORDINGS
from callbox.params import Params
from callbox.simulate.sites import write_site


def run(params: Params, name: str) -> None:
    write_site(name, params.simulate.sites[name], params.simulate.seed, RECORDINGS / name)
