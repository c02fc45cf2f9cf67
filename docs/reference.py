"""Write reference.md from the commands' help and the public functions' docstrings. `make docs` runs it."""

import inspect
from pathlib import Path

import typer

import callbox
from callbox.cli import app

PAGE = Path(__file__).with_suffix(".md")


def command_help() -> list[str]:
    group = typer.main.get_command(app)
    root = group.context_class(group, info_name="callbox", terminal_width=110)
    return [
        f"### callbox {name}\n\n```text\n{group.context_class(command, root, name).get_help()}\n```"
        for name, command in group.commands.items()
        if not command.hidden
    ]


def docstring(name: str) -> str:
    public = getattr(callbox, name)
    parts = [inspect.cleandoc(public.__doc__)]
    if inspect.isfunction(public):
        signature = inspect.signature(public)
        plain = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
        parts.insert(0, f"{name}{signature.replace(parameters=plain, return_annotation=signature.empty)}")
    return "### callbox.{}\n\n```text\n{}\n```".format(name, "\n\n".join(parts))


def page() -> str:
    head = "# Reference\n\n`make docs` writes this page from the code."
    python = [docstring(name) for name in sorted(callbox.__all__, key=lambda name: (name[0].isupper(), name))]
    return "\n\n".join([head, "## Commands", *command_help(), "## Python", *python]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
