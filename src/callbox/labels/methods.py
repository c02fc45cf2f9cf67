"""The names of the methods. They stand apart, so that the command line can list them without numpy."""

from typing import Literal

Method = Literal["guided", "consensus", "published"]
