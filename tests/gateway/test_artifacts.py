import hashlib
import io
import socket
import zipfile

import pytest

from bioinfuse.client import BioinfuseError, JobFailed
from tests.support.fixtures import serve_test_gateway
from tests.support.toy import compute_expected_result


def get_blob_path(toy, data):
    digest = hashlib.sha256(data).hexdigest()
    return toy.root / "blobs" / digest[:2] / digest


def test_upload_and_download(toy):
    response = toy.http.post("/v1/artifacts", params={"name": 'Müller "β" 1.csv'}, content=b"a,b\n")
    assert (response.status_code, response.json()["size"]) == (201, 4)
    content = toy.http.get(f"{response.headers['Location']}/content")
    assert content.content == b"a,b\n"
    assert (
        content.headers["content-disposition"]
        == "attachment; filename*=UTF-8''M%C3%BCller%20%22%CE%B2%22%201.csv"
    )
    assert toy.upload(b"a,b\n", 'Müller "β" 1.csv') == f"artifact:{response.json()['id']}"


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "..", "", "a\nb", "x" * 256])
def test_a_name_cannot_leave_its_directory(toy, name):
    assert toy.http.post("/v1/artifacts", params={"name": name}, content=b"x").status_code == 422


@pytest.mark.parametrize("paths", [["../x"], ["/x"], ["a//b"], [""], ["a", "a/b"]])
def test_a_directory_s_paths_stay_inside_it(toy, paths):
    toy.upload(b"x")
    files = {path: {"sha256": hashlib.sha256(b"x").hexdigest(), "size": 1} for path in paths}
    assert toy.http.post("/v1/artifacts/folders", json={"name": "m", "files": files}).status_code == 422


def test_an_upload_is_never_a_page_and_a_report_is_sandboxed(toy):
    upload = toy.upload(b"<h1>mine</h1>", "report.html").removeprefix("artifact:")
    headers = toy.http.get(f"/v1/artifacts/{upload}/content").headers
    assert (headers["content-type"], headers["x-content-type-options"]) == (
        "application/octet-stream",
        "nosniff",
    )
    report = toy.http.get(f"/v1/jobs/{toy.run().id}/outputs/report.html").headers
    assert report["content-type"].startswith("text/html")
    assert report["content-security-policy"].startswith("sandbox allow-scripts")
    assert "allow-same-origin" not in report["content-security-policy"]


def test_a_directory_comes_as_a_zip_or_file_by_file(toy):
    outputs = f"/v1/jobs/{toy.run().id}/outputs"
    with zipfile.ZipFile(io.BytesIO(toy.http.get(f"{outputs}/model").content)) as archive:
        assert archive.read("model/inner/weights") == compute_expected_result()
    assert toy.http.get(f"{outputs}/model/inner/weights").content == compute_expected_result()
    assert toy.http.get(f"{outputs}/model/none").status_code == 404


def test_a_cut_off_upload_stores_nothing(tmp_path):
    with serve_test_gateway(tmp_path) as gateway:
        with socket.create_connection(("127.0.0.1", gateway.http.base_url.port)) as connection:
            connection.sendall(
                b"POST /v1/artifacts?name=a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nhalf"
            )
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
        gateway.upload(b"whole")
    assert gateway.store_contains(b"whole")
    assert not gateway.store_contains(b"half")


def test_a_corrupt_input_fails_the_job_and_is_mended_by_uploading(toy):
    data = toy.upload(b"sound rows")
    get_blob_path(toy, b"sound rows").write_bytes(b"wrong rows")
    with pytest.raises(JobFailed, match=r"data\.txt is corrupt") as failure:
        toy.run(data=data)
    toy.upload(b"sound rows")
    assert failure.value.job.retry().wait(progress=False).read("result.txt") == compute_expected_result(
        data=b"sound rows"
    )


def test_a_corrupt_output_is_not_served_and_is_made_again(toy):
    job = toy.run(seed=9)
    get_blob_path(toy, compute_expected_result(seed=9)).write_bytes(b"0" * 64)
    with pytest.raises(BioinfuseError, match="corrupt"):
        job.read("result.txt")
    again = toy.run(seed=9)
    assert (again.steps[-1].cached, again.read("result.txt")) == (False, compute_expected_result(seed=9))


def test_a_large_corrupt_file_is_never_downloaded_as_whole(toy, tmp_path):
    data = b"x" * 3 * 2**20
    upload = toy.upload(data)
    get_blob_path(toy, data).write_bytes(b"y" + data[1:])
    with pytest.raises(BioinfuseError, match="no longer in the store"):
        toy.client.download(upload, tmp_path / "copy")
    assert list(tmp_path.iterdir()) == []
