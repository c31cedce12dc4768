import re
import socket
from http.client import HTTPConnection
from urllib.parse import urljoin, urlsplit

import pytest

from edusift.crawling.robots import Robots
from edusift_producers.sample_web import serve


def get(url):
    parts = urlsplit(url)
    connection = HTTPConnection("127.0.0.1", parts.port, timeout=10)
    connection.request("GET", parts.path, headers={"Host": parts.netloc})
    response = connection.getresponse()
    return response.status, response.read().decode()


@pytest.fixture(scope="module")
def seeds():
    with serve() as urls:
        yield urls


@pytest.fixture(scope="module")
def web(seeds):
    """The status and body of everything that links lead to from the seeds."""
    found, waiting = {}, list(seeds)
    while waiting:
        url = waiting.pop()
        if url not in found:
            found[url] = get(url)
            waiting += [urljoin(url, link) for link in re.findall(r'href="(.*?)"', found[url][1])]
    return found


def test_the_seeds_lead_to_every_site_and_no_link_leaves_them(web):
    hosts = {urlsplit(url).hostname for url in web}
    assert len(hosts) == 8
    assert all(host.endswith(".localhost") for host in hosts)
    assert len({body for status, body in web.values() if status == 200}) == 38


def test_one_link_is_dead(web):
    assert [urlsplit(url).path for url in web if web[url][0] != 200] == ["/seismograms"]


def test_robots_txt_forbids_one_linked_page(web):
    def allowed(url):
        return Robots.parse(get(urljoin(url, "/robots.txt"))[1].encode()).allows(url)

    assert [urlsplit(url).path for url in web if not allowed(url)] == ["/answers"]


def test_code_is_escaped_and_every_link_is_rendered(web):
    pages = "".join(body for _, body in web.values())
    assert "while low &lt; high:\n" in pages
    assert "](" not in pages


def test_an_unknown_host_is_not_found(seeds):
    assert get(f"http://other.localhost:{urlsplit(seeds[0]).port}/")[0] == 404


def test_it_is_silent_and_frees_its_port(capfd):
    with serve() as urls:
        get(urls[0] + "missing")
    port = urlsplit(urls[0]).port
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    with serve(port) as again:
        assert again == urls
    assert capfd.readouterr() == ("", "")
