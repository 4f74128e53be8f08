import os

import pytest
from opencl.host import Session, load

import accel.opencl


@pytest.fixture(scope="session", autouse=True)
def vendors():
    """Set before any loader starts, in this process or in a child."""
    folder = accel.opencl.vendors_folder()
    os.environ["OCL_ICD_VENDORS"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def api(vendors):
    return load()


@pytest.fixture
def open_session(api):
    sessions = []

    def opened(*arguments, **options):
        sessions.append(Session(api, *arguments, **options))
        return sessions[-1]

    yield opened
    for each in sessions:
        each.close()


@pytest.fixture
def s(open_session):
    return open_session("numpy")
