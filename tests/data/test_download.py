import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from forseti_dist import InputError
from forseti_dist.data.download import RemoteFile, fetch

CONTENT = b"a,b\n1,2\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FORSETI_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "*")
    return (tmp_path / "data").resolve()


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            self.send_response(404 if self.path == "/gone" else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write({"/cut": CONTENT[:100], "/changed": CONTENT[::-1]}.get(self.path, CONTENT))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.url = [], f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_a_file_is_downloaded_once_with_a_progress_bar(server, folder, capsys):
    files = (RemoteFile("a.csv", f"{server.url}/a", SHA256),)
    assert fetch(files) == fetch(files) == [folder / "a.csv"]
    assert (folder / "a.csv").read_bytes() == CONTENT
    assert server.requests == ["/a"]
    assert "100%" in capsys.readouterr().err


def test_a_file_in_the_folder_is_used_as_it_is(server, folder):
    folder.mkdir()
    (folder / "a.csv").write_text("mine")
    assert fetch((RemoteFile("a.csv", f"{server.url}/a", SHA256),))[0].read_text() == "mine"
    assert server.requests == []


@pytest.mark.parametrize(("path", "cause"), [("gone", "404"), ("cut", "broke off"), ("changed", "checksum")])
def test_a_bad_download_leaves_nothing(server, folder, path, cause):
    with pytest.raises(InputError, match=cause):
        fetch((RemoteFile("a.csv", f"{server.url}/{path}", SHA256),))
    assert list(folder.iterdir()) == []


def test_offline_one_message_says_which_files_to_put_where(folder):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}"
        with pytest.raises(InputError) as raised:
            fetch(tuple(RemoteFile(name, f"{url}/{name}", SHA256) for name in ("a.data", "a.test")))
    for part in (f"{url}/a.data", f"{url}/a.test", folder / "a.data", folder / "a.test", "FORSETI_DATA"):
        assert str(part) in str(raised.value)
