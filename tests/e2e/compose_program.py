"""Puts the real Docker Compose on a world's PATH."""

import os
from pathlib import Path

import pytest


def use_compose(w):
    if "BERM_TEST_COMPOSE" not in os.environ:
        pytest.skip("BERM_TEST_COMPOSE names no docker-compose")
    w.env["PATH"] = f"{Path(os.environ['BERM_TEST_COMPOSE']).parent}:{w.env['PATH']}"
