import pytest
from edgeasc_export.bank import load_bank

from edgeasc.inference.model_file import read_model


@pytest.fixture(scope="session")
def shipped():
    return read_model("sounds")


@pytest.fixture(scope="session")
def bank(shipped):
    return load_bank(shipped.encoder)
