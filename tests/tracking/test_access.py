import os
import threading

import pytest
import requests
import uvicorn
from starlette.responses import PlainTextResponse

from oncobench.tracking import server
from oncobench.tracking.access import can_identify_peers, is_allowed_path, restrict_access


@pytest.fixture
def address():
    with server.create_listener(0) as listener:
        if not can_identify_peers(listener):
            pytest.skip("the operating system does not report a socket's owner")
        app = restrict_access(PlainTextResponse("patients"), "secret")
        instance = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, ws="none"))
        thread = threading.Thread(target=instance.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        yield url
        instance.should_exit = True
        thread.join()


def test_restrict_access_requires_token_from_other_user(address, monkeypatch):
    with requests.Session() as session:
        session.trust_env = False
        assert session.get(address).text == "patients"
        other_user = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: other_user)
        for path in ("/", "/get-artifact", "/?token=wrong", "/?token=é", "/?token="):
            assert session.get(address + path).status_code == 403
        assert session.get(f"{address}/?token=secret").text == "patients"
        assert session.get(f"{address}/get-artifact").text == "patients"
        assert session.get(f"{address}/ajax-api/3.0/mlflow/assistant/config").status_code == 404


@pytest.mark.parametrize(
    "path",
    [
        "/ajax-api/3.0/mlflow/assistant/message",
        "/ajax-api/3.0/mlflow/renamed-agent/message",
        "/ajax-api/4.0/mlflow/runs/search",
        "/ajax-api/2.0/mlflow/runs/assistant",
        "/ajax-api/2.0/mlflow/runs/../agent",
        "/ajax-api/3.0/jobs/",
    ],
)
def test_is_allowed_path_rejects_unknown_route(path):
    assert not is_allowed_path(path)
    assert is_allowed_path("/ajax-api/2.0/mlflow/runs/search")
