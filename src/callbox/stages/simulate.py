"""Write one simulated site."""

from callbox.core.paths import RECORDINGS
from callbox.datasets.simulate.sites import write_site
from callbox.project.params import Params


def run(params: Params, name: str) -> None:
    site = params.simulate.sites[name]
    write_site(name, site, params.simulate.seed, RECORDINGS / name)
    print(
        f"{name}: simulated {site.recordings:,} recordings of {site.seconds:g} s, with {site.labels} labels."
    )
