"""The command that says where the Pi package is."""

import click

from pisnap.assets import asset_folder
from pisnap.cli.console import say


@click.command("pi-package", short_help="Print the folder of the package for Pi.")
def pi_package() -> None:
    """Print the folder of the package that adds /pisnap to Pi and measures work time.

    \b
    Example:
      pi install "$(pisnap pi-package)"
    """
    say(str(asset_folder("pi_package")))
