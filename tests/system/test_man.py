"""The man pages name all that the programs and headers offer, and are installed."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / f"docs/man/{name}.scd").read_text()


def bold(text):
    return set(re.findall(r"\*([^*\s]+)\*", text))


def help_of(program, *words):
    return subprocess.check_output([BUILD / program, *words, "--help"], text=True)


def options(text):
    """Those that begin a line of --help, such as `  -g, --group GROUP`."""
    heads = re.findall(r"^ {2,6}(-\S.*?)(?:  |$)", text, re.M)
    return {option for head in heads for option in re.findall(r"(?<!\S)--?\w[\w-]*", head)}


def test_every_command_and_option_is_in_its_section():
    top = help_of("bin/pmugate")
    commands = re.findall(r"^  (\w+) ", top.split("Commands:")[1].split("\n\n")[0], re.M)
    built = (BUILD / "man/pmugate.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"^\.SS (\w+)\n(.*?)(?=^\.S[SH] )", built, re.M | re.S))
    assert "stat" in commands and list(sections) == commands
    for command in commands:
        assert options(help_of("bin/pmugate", command)) == options(sections[command]) != set()


def test_every_option_of_the_daemon():
    found = options(help_of("sbin/pmugate-accessd"))
    built = (BUILD / "man/pmugate-accessd.8").read_text().replace("\\-", "-")
    assert "--check" in found and found == options(built)


def test_every_configuration_key():
    source = (ROOT / "accessd/policy/policy.c").read_text()
    keys = set(re.findall(r'^\t\{ "([a-z-]+)", ', source, re.M))
    assert {"user", "max-rate", "priority"} <= keys <= bold(page("pmugate-accessd.conf.5"))


@pytest.mark.parametrize("library", ["pmugate", "pmugate-marker"])
def test_every_public_function_and_no_other(library):
    declared = set(re.findall(r"\b(pmg_\w+)\(", (ROOT / f"client/{library}.h").read_text()))
    assert declared == {word for word in bold(page(f"{library}.3")) if word.startswith("pmg_")}


def test_pages_and_completion_are_installed_and_removed(tmp_path):
    def files_after(target):
        where = [f"B={BUILD}", f"DESTDIR={tmp_path}", "PREFIX=/usr"]
        subprocess.run(["make", "-sC", ROOT, target, *where], check=True)
        share = tmp_path / "usr/share"
        return {str(path.relative_to(share)) for path in share.rglob("*") if path.is_file()}

    assert files_after("install-man") == {
        "bash-completion/completions/pmugate",
        "man/man1/pmugate.1",
        "man/man3/pmugate.3",
        "man/man3/pmugate-marker.3",
        "man/man5/pmugate-accessd.conf.5",
        "man/man5/pmugate-group.5",
        "man/man8/pmugate-accessd.8",
    }
    assert '.TH "pmugate" "1"' in (tmp_path / "usr/share/man/man1/pmugate.1").read_text()
    assert files_after("uninstall-man") == set()
