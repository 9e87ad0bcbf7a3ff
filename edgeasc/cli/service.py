"""`edgeasc service`."""

import os
import pwd
import stat
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from edgeasc.cli.options import overwrite_option
from edgeasc.errors import EdgeascError
from edgeasc.files import Output, create_private

UNIT = Path("etc/systemd/system/edgeasc.service")
SETTINGS = Path("etc/edgeasc/settings.toml")
SECRETS = Path("etc/edgeasc/secrets.env")
SECRETS_TEXT = """\
# Only root reads this file. After a change, run: sudo systemctl restart edgeasc
# EDGEASC_MQTT_PASSWORD='...'
# EDGEASC_WEB_TOKEN='...'
# EDGEASC_URL='rtsp://user:password@camera.local/stream'
"""


@click.command()
@click.option("--install", is_flag=True, help="Write the unit and the settings, and start it.")
@click.option(
    "--user",
    metavar="NAME",
    help="Run as this user. By default it is you, or for root a user that systemd makes up.",
)
@click.option(
    "--root",
    type=click.Path(file_okay=False, path_type=Path),
    help="Install under this folder, such as a mounted card, and start nothing.",
)
@overwrite_option
def command(install: bool, user: str | None, root: Path | None, overwrite: bool) -> None:
    """Print a systemd unit that runs `listen` with /etc/edgeasc/settings.toml, or install it.

    Installing needs sudo. It keeps settings that are there already, and a unit that was edited.
    """
    account = _account(user)
    if root and not install:
        raise EdgeascError("--root says where to install: add --install")
    if not install:
        click.echo(_unit(account), nl=False)
        return
    if root is None:
        _check_system(account)
    _install(root or Path("/"), account, overwrite)
    if root is None:
        for arguments in (["daemon-reload"], ["enable", UNIT.name], ["restart", UNIT.name]):
            if subprocess.run(["systemctl", *arguments]).returncode:
                raise EdgeascError(f"systemctl {arguments[0]} failed: see journalctl -u edgeasc")
        click.echo("It is running. Follow it with: journalctl -u edgeasc -f")


def _account(user: str | None) -> pwd.struct_passwd | None:
    """None stands for a dynamic user."""
    name = user or os.environ.get("SUDO_USER")
    try:
        account = pwd.getpwnam(name) if name else pwd.getpwuid(os.getuid())
    except KeyError:
        raise EdgeascError(
            f"there is no user {name or os.getuid()}: name one with --user"
        ) from None
    if user and not account.pw_uid:
        raise EdgeascError("the service does not run as root: name another user")
    return account if account.pw_uid else None


def _unit(account: pwd.struct_passwd | None) -> str:
    return Template(_packaged("edgeasc.service")).substitute(
        python='"' + sys.executable.replace("%", "%%") + '"',
        account=(
            # The folder is where ALSA finds that user's PipeWire or PulseAudio.
            f"User={account.pw_name}\nEnvironment=XDG_RUNTIME_DIR=/run/user/{account.pw_uid}"
            if account
            else f"DynamicUser=yes\nLoadCredential={SETTINGS.name}:/{SETTINGS}"
        ),
        settings="/" / SETTINGS,
        secrets="/" / SECRETS,
    )


def _packaged(name: str) -> str:
    return files("edgeasc.daemon").joinpath(name).read_text()


def _check_system(account: pwd.struct_passwd | None) -> None:
    if os.geteuid():
        raise EdgeascError(
            f"installing needs root: run sudo {sys.executable} -m edgeasc service --install"
        )
    if not Path("/run/systemd/system").is_dir():
        raise EdgeascError("systemd is not running here: use --root to write the files elsewhere")
    for folder in (*Path(sys.executable).parents, *Path(__file__).parents):
        if account is None and not folder.stat().st_mode & stat.S_IXOTH:
            raise EdgeascError(
                f"the service could not enter {folder}: "
                "install edgeasc under /opt, or name that folder's owner with --user"
            )


def _install(root: Path, account: pwd.struct_passwd | None, overwrite: bool) -> None:
    for path in (UNIT, SETTINGS):
        (root / path).parent.mkdir(0o755, parents=True, exist_ok=True)
    Output(root / UNIT, [], overwrite=overwrite).write(_unit(account).encode())
    click.echo(f"Wrote {root / UNIT}")
    for path, text in ((SETTINGS, _packaged("settings.toml")), (SECRETS, SECRETS_TEXT)):
        if create_private(root / path):
            (root / path).write_text(text)
            click.echo(f"Wrote {root / path}")
        else:
            (root / path).chmod(0o600)
            click.echo(f"Kept {root / path}")
    if account and not os.geteuid():
        os.chown(root / SETTINGS, account.pw_uid, account.pw_gid)
