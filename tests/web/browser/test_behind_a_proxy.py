import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from tests.samples import needs, needs_browser, start
from tests.servers import unused_port

pytestmark = [
    pytest.mark.slow,
    needs_browser,
    needs(shutil.which("nginx") and shutil.which("openssl"), "nginx and openssl on PATH"),
    pytest.mark.xdist_group("browser"),
]
expect = pytest.importorskip("playwright.sync_api").expect

CONFIG = """daemon off; master_process off; pid pid; events {{}}
http {{ access_log off; {folders}
  server {{ listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location / {{ proxy_pass http://127.0.0.1:{behind}; {headers} }} }} }}"""
FOLDERS = "".join(f"{one}_temp_path {one};" for one in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))


def wait_for(port):
    for _ in range(300):
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.1)
    pytest.fail(f"nothing listens on {port}")


@pytest.mark.parametrize(
    "headers",
    [
        "proxy_set_header Host $http_host;",
        "proxy_set_header Host $host; proxy_set_header X-Forwarded-Proto https;",
    ],
)
def test_signing_in_searching_and_teaching_work_over_tls(browser, filled, tmp_path, headers):
    port, behind = unused_port(), unused_port()
    home = f"https://127.0.0.1:{port}"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=127.0.0.1"
    subprocess.run(making.split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "nginx.conf").write_text(
        CONFIG.format(port=port, behind=behind, headers=headers, folders=FOLDERS)
    )
    filled.close()
    with ExitStack() as stack:
        for process in (
            start("serve", "--port", behind, "--db", filled.path, "--token", "s3cret", "--public-url", home),
            subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]),
        ):
            stack.callback(stack.enter_context(process).terminate)
        wait_for(port), wait_for(behind)
        tab = browser.new_page(base_url=home, ignore_https_errors=True)
        stack.callback(tab.close)
        tab.goto("/?q=forum")
        tab.locator("[name=token]").fill("s3cret")
        tab.keyboard.press("Enter")
        expect(tab.locator(".card").first).to_be_visible()
        assert tab.url == f"{home}/?q=forum" and [one["secure"] for one in tab.context.cookies()] == [True]
        tab.goto("/teach")
        tab.keyboard.type("wiki\n")
        expect(tab.locator("#outcome")).to_contain_text("as wiki")
        assert tab.url.startswith(home)
