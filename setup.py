"""Hands the facts in settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_namespace_packages, setup

settings = ConfigParser()
settings.read_string(Path(__file__).with_name("settings.ini").read_text(encoding="utf-8"))


def lines(section: str, key: str) -> list[str]:
    return settings[section][key].strip().splitlines()


setup(
    version=settings["package"]["version"],
    packages=find_namespace_packages(include=["twosample_nb*"], exclude=["*.__pycache__"]),
    package_data={"twosample_nb": lines("package", "package_data")},
    install_requires=lines("package", "requirements"),
    extras_require={name: lines("extras", name) for name in settings["extras"]},
    # No "nbdev" entry point: with it, the site would link each short name in backticks to some function of that name.
    entry_points={"console_scripts": lines("package", "console_scripts")},
)
