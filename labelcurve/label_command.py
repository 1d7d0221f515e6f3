"""`labelcurve label`: the labelling page. The server is imported only when it runs."""

import os
import sys
import webbrowser
from html import escape
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelcurve import terminal
from labelcurve.arguments import File
from labelcurve.engine.progress import Progress
from labelcurve.labelling_commands import given_arguments, option, works_on_a_project

if TYPE_CHECKING:
    from labelcurve.labelling.page.serving import Served

WITHOUT_TLS = (
    "This page is open to other machines without TLS, so anyone on the network can read the "
    "reviews and copy the links. Outside a network that you trust, leave out --host, and either "
    "put a TLS proxy in front and name it with --url, or let colleagues use an SSH tunnel."
)


class _Notes(Progress):
    def note(self, message: str) -> None:
        terminal.say(message)


@works_on_a_project
def label(
    file: File,
    people: Annotated[str | None, option('Who labels, such as "Ann,Bo"; you by default.')] = None,
    overlap: Annotated[float, typer.Option(help="The share of rows that two people get.")] = 0.1,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int | None, option("By default the project's own.", min=0, max=65535)] = None,
    url: Annotated[str | None, option("The address that colleagues open, behind a proxy.")] = None,
    new_links: Annotated[bool, option("Make all earlier links useless.", "--new-links")] = False,
    browser: Annotated[bool, typer.Option(help="Open the first link.")] = True,
    guesses: Annotated[bool, typer.Option(help="Offer the model's guess on some rows.")] = True,
    audit: Annotated[float, typer.Option(help="The share of rows drawn at random.")] = 0.4,
    strategy: Annotated[
        str | None, option("As --learner, to choose rows; auto by default.")
    ] = None,
    seed: Annotated[int | None, option("The random seed; 0 by default.")] = None,
    **options: Any,
) -> None:
    """Label in the browser, alone or as a team. The model learns after every answer."""
    from labelcurve.labelling.aspects import listed_names
    from labelcurve.labelling.page.access import user_name
    from labelcurve.labelling.page.serving import serve

    def announce(served: Served) -> None:
        for who, link in served.links.items():
            terminal.say(f"{who}: {link}", "bold")
        terminal.say("Whoever has a link labels under that name. Ctrl-C stops the page.")
        if served.is_exposed:
            terminal.say(WITHOUT_TLS, "yellow")
        if browser:
            _open_first_link(served)

    given: Any = given_arguments(options | {"strategy": strategy, "seed": seed})
    serve(
        file,
        given,
        _Notes(),
        announce,
        people=listed_names(people or "") or [user_name()],
        host=host,
        port=port,
        url=url,
        new_links=new_links,
        audit=audit,
        overlap=overlap,
        guesses=guesses,
    )
    terminal.say("Stopped. The same command goes on from here.")


def _open_first_link(served: Served) -> None:
    """Through a file, since other users can read a browser's command line."""
    from labelcurve.labelling.page.access import write_private

    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_screen and sys.stdout.isatty():
        link = escape(next(iter(served.links.values())))
        write_private(served.private_file, f'<meta http-equiv="refresh" content="0;url={link}">')
        webbrowser.open(served.private_file.resolve().as_uri())
