import click

from overread.home import home
from overread_cli import arguments
from overread_cli.console import way_in
from overread_cli.output import say
from overread_cli.stack.rendezvous import DEFAULT_PORT


@click.command()
@click.option("--port", type=arguments.PORT, default=DEFAULT_PORT, show_default=True, help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs TLS.")
def up(port: int, host: str) -> None:
    """Run all services on 127.0.0.1, until Ctrl-C."""
    from overread_cli.stack.supervisor import supervise

    def announce(url: str, invitation: str | None) -> None:
        say(f"Overread is ready at {url} with its data in {home()}\n{' '.join(way_in(url, invitation))}")

    supervise(port, on_ready=announce, host=host)
