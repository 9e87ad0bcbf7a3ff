import pytest

from edgeasc.sinks.mqtt import publisher


@pytest.fixture(autouse=True)
def patient_sinks(monkeypatch):
    """A busy machine must not look like an absent broker."""
    monkeypatch.setattr(publisher, "REPLAY_TIMEOUT_SECONDS", 30)
