import re
import subprocess

from support import program, refusal, run


def test_systemd_accepts_the_unit_and_rates_it_as_hardened(tmp_path):
    for arguments in ((), ("--user", "daemon")):
        (unit := tmp_path / "edgeasc.service").write_text(run("service", *arguments).stdout)
        assert re.search(r"^(DynamicUser=yes|User=(?!root))", unit.read_text(), re.M)
        for check in (["verify"], ["security", "--offline=yes", "--threshold=25"]):
            command = [program("systemd-analyze"), *check, unit]
            result = subprocess.run(command, capture_output=True, text=True)
            assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_installing_again_keeps_the_settings_and_makes_them_private(tmp_path):
    assert run("service", "--install", "--root", tmp_path).returncode == 0
    settings = tmp_path / "etc/edgeasc/settings.toml"
    assert run("listen", "--check", "--config", settings).returncode == 0
    assert not settings.stat().st_mode & 0o077
    settings.write_text("pool = 5")
    settings.chmod(0o644)
    assert f"Kept {settings}" in run("service", "--install", "--root", tmp_path).stdout
    assert settings.read_text() == "pool = 5"
    assert not any(path.stat().st_mode & 0o077 for path in settings.parent.iterdir())
    assert (tmp_path / "etc/systemd/system/edgeasc.service").read_text() == run("service").stdout


def test_root_and_unknown_users_are_refused():
    assert "root" in refusal(run("service", "--user", "root"))
    assert "no user" in refusal(run("service", "--user", "no such person"))
