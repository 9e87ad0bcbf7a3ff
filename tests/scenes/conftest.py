import pytest
from edgeasc_export.datasets import load_dataset
from edgeasc_export.scenes.export import export_model
from edgeasc_export.scenes.profiles import edge
from edgeasc_export.scenes.training import fit_scenes, hear_for
from noises import write_noises


@pytest.fixture(scope="session")
def profile():
    return edge()


@pytest.fixture(scope="session")
def noise_folder(tmp_path_factory):
    return write_noises(tmp_path_factory.mktemp("noises"), seconds=12)


@pytest.fixture(scope="session")
def fitted(noise_folder, profile):
    return fit_scenes(hear_for(load_dataset(noise_folder), profile), profile)


@pytest.fixture(scope="session")
def noise_model(fitted):
    return export_model(fitted)
