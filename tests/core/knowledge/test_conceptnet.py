import hashlib

import pytest
from helpers import format_conceptnet_line, write_conceptnet_dump
from memedesk.core import MemeDeskError, Settings
from memedesk.core.knowledge.conceptnet import STARTER_GRAPH_NAME, ConceptNet


def create_conceptnet(tmp_path, source, **settings):
    return ConceptNet(Settings(conceptnet=str(source), cache=tmp_path / "cache", **settings))


def test_install_keeps_english_edges_strongest_first(tmp_path):
    lines = [
        format_conceptnet_line("IsA", "/c/en/snail/n/wn/animal", "/c/en/mollusc", '{"weight": 0.5}'),
        format_conceptnet_line("IsA", "/c/en/snail/n", "/c/en/mollusc", '{"weight": 3}'),
        format_conceptnet_line("RelatedTo", "/c/en/garden", "/c/en/snail"),
        format_conceptnet_line("Synonym", "/c/fr/escargot", "/c/en/snail"),
        format_conceptnet_line("ExternalURL", "/c/en/snail", "http://example.org/snail"),
        format_conceptnet_line("FormOf", "/c/en/snail/v", "/c/en/snail"),
    ]
    (tmp_path / "dump.csv").write_text("".join(lines))
    conceptnet = create_conceptnet(tmp_path, tmp_path / "dump.csv")
    assert conceptnet.load_graph().name == STARTER_GRAPH_NAME
    conceptnet.install()
    graph = conceptnet.load_graph()
    assert graph.concepts == ["garden", "mollusc", "snail"]
    assert graph.get_neighbours(graph.find_concept("snail"), 9).tolist() == [1, 0]
    assert graph.get_neighbours(graph.find_concept("snail"), 9, min_weight=2).tolist() == [1]
    (tmp_path / "dump.csv").write_text(lines[0])
    assert not conceptnet.is_installed()


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_interrupted_download_resumes(tmp_path, start_http_server, honours_ranges):
    data, ranges = write_conceptnet_dump(tmp_path / "dump.gz").read_bytes(), []

    def handle_request(request):
        ranges.append(request.headers["Range"])
        start = int(ranges[-1][6:-1]) if ranges[-1] and honours_ranges else 0
        request.send_response(206 if start else 200)
        request.send_header("Content-Length", len(data) - start)
        request.end_headers()
        request.wfile.write(data[start:] if len(ranges) > 1 else data[:1000])

    conceptnet = create_conceptnet(
        tmp_path,
        start_http_server(handle_request) + "/dump.csv.gz",
        conceptnet_sha256=hashlib.sha256(data).hexdigest(),
    )
    with pytest.raises(MemeDeskError, match="download of ConceptNet"):
        conceptnet.install()
    assert conceptnet.load_graph().name == STARTER_GRAPH_NAME
    conceptnet.install()
    assert ranges == [None, "bytes=1000-"]
    assert conceptnet.load_graph().find_concept("snail") is not None
    assert not list(conceptnet.index_path.parent.glob("*download*"))


def test_invalid_dump_installs_nothing(tmp_path):
    dump = write_conceptnet_dump(tmp_path / "dump.gz")
    (tmp_path / "cut.gz").write_bytes(dump.read_bytes()[:-500])
    (tmp_path / "page.csv").write_text("<html>")
    (tmp_path / "torn.csv").write_text(
        format_conceptnet_line("IsA", "/c/en/a", "/c/en/b") + "/a/[]\t/r/IsA\t/c/en/a\n"
    )
    for conceptnet, cause in (
        (create_conceptnet(tmp_path, dump, conceptnet_sha256="0" * 64), "SHA-256"),
        (create_conceptnet(tmp_path, tmp_path / "cut.gz"), "damaged"),
        (create_conceptnet(tmp_path, tmp_path / "torn.csv"), "damaged"),
        (create_conceptnet(tmp_path, tmp_path / "page.csv"), "no English edges"),
        (create_conceptnet(tmp_path, tmp_path / "absent.gz"), "no ConceptNet dump"),
    ):
        with pytest.raises(MemeDeskError, match=cause):
            conceptnet.install()
        assert not conceptnet.is_installed()
