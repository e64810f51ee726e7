import io
import tarfile

import pytest
from helpers import read_jsonl

from clinspan import Document
from clinspan.core.errors import RecordError
from clinspan.io.reading import read_documents, read_records
from clinspan.training.pretraining.selection import Keywords


def article(number, kind="research-article", title="A trial", keyword="gout"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE article PUBLIC "-//NLM//DTD JATS (Z39.96) Journal Archiving DTD v1.3//EN" "JATS-archivearticle1-3.dtd">
<article xmlns:mml="http://www.w3.org/1998/Math/MathML" article-type="{kind}">
<front><article-meta><article-id pub-id-type="pmc">{number}</article-id>
  <title-group><article-title>{title}</article-title></title-group>
  <abstract><p>A man had
     gout.</p></abstract><kwd-group><kwd>{keyword}</kwd></kwd-group></article-meta></front>
<body><sec><title>Course</title>
  <p>He took 5&nbsp;&micro;g/m<sup>2</sup> of <italic>it</italic>:<list><list-item><p>daily</p></list-item></list></p>
  <table-wrap><caption><p>Doses.</p></caption><table><tr><td><p>17</p></td></tr></table></table-wrap>
  <p>A case report form was filled in.</p></sec></body>
<back><ref-list><title>References</title><ref>A clinical report.</ref></ref-list></back>
</article>"""


FILES = {
    "a/1.nxml": article(1, kind="case-report"),
    "a/2.xml": article(2),
    "b/3.nxml": article(3, title="Gout: two Case <italic>Reports</italic>"),
    "b/4.xml": article(4, keyword="Clinical report"),
    "b/4.jpg": "not an article",
}


def write_tar(path, files):
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return path


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_the_prose_of_an_article(encoding, tmp_path):
    (tmp_path / "x.nxml").write_text(article(7, title="Sj\u00f6gren").replace("UTF-8", encoding), encoding=encoding)
    [document] = read_documents([tmp_path / "x.nxml"])
    assert document.id == "PMC7"
    assert document.text.split("\n\n") == [
        *("Sj\u00f6gren", "A man had gout.", "Course", "He took 5 \u00b5g/m2 of it:", "daily", "Doses."),
        "A case report form was filled in.",
    ]


@pytest.mark.parametrize("name", ["folder", "pmc.tar", "pmc.tar.gz", "pmc.tgz"])
def test_case_reports_are_selected_by_their_front_matter(name, cli, tmp_path):
    if name == "folder":
        for own, content in FILES.items():
            (tmp_path / name / own).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / own).write_text(content)
    else:
        write_tar(tmp_path / name, FILES)
    result = cli("pretrain", "select", tmp_path / name, "-o", tmp_path / "cases.jsonl")
    assert (result.status, "kept 3 of 4" in result.err) == (0, True)
    assert [record["id"] for record in read_jsonl((tmp_path / "cases.jsonl").read_text())] == ["PMC1", "PMC3", "PMC4"]


def test_no_match_writes_nothing(cli, tmp_path):
    archive = write_tar(tmp_path / "pmc.tar", FILES)
    result = cli("pretrain", "select", archive, "--keyword", "asthma", "-o", tmp_path / "cases.jsonl")
    assert (result.status, "none of 4 documents" in result.err) == (2, True)
    assert not (tmp_path / "cases.jsonl").exists()


def test_other_documents_are_matched_by_whole_words_of_their_text():
    texts = ["See this CASE\nreport.", "The showcase report", "The case reported"]
    assert [Keywords(["case report"]).match(Document(text)) for text in texts] == [True, False, False]


def test_a_bad_article_fails_alone(tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    outside = (
        f'<!DOCTYPE article [<!ENTITY e SYSTEM "{tmp_path}/secret.txt">]><article><body><p>&e;</p></body></article>'
    )
    files = {"1.xml": article(1)[:600], "2.xml": "<html/>", "3.xml": outside, "4.xml": article(4)}
    *errors, good = read_records([write_tar(tmp_path / "pmc.tar", files)])
    assert [type(error) for error in errors] == [RecordError] * 3
    assert all(f"{number}.xml" in str(error) for number, error in enumerate(errors, 1))
    assert good.id == "PMC4"


@pytest.mark.parametrize("name", ["pmc.tar", "pmc.tgz", "pmc.tar.gz"])
def test_an_archive_cut_short_is_told(name, tmp_path):
    path = write_tar(tmp_path / name, FILES)
    path.write_bytes(path.read_bytes()[: 2100 if name == "pmc.tar" else -60])
    assert "cut short" in str(list(read_records([path]))[-1])
