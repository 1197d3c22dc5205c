"""Folded text as people save it."""
import pytest
from harness import by_key

pytestmark = pytest.mark.sanitize

PLAIN = "main;parse file;read 30\nmain;größe 70\n"
STACKS = {("main", "parse file", "read"): 30, ("main", "größe"): 70}


def save(prof, contents):
    (prof.folder / "in").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return "-i", "in"


@pytest.mark.parametrize("text", [
    PLAIN,
    PLAIN.rstrip(),
    PLAIN.replace("\n", "\r\n"),
    PLAIN.replace("\n", "\r"),
    "\ufeff" + PLAIN.replace("\nmain", "\n\ufeffmain"),
    "# a comment 5\n\n  \n" + PLAIN + "\n  # another\n",
    PLAIN.replace(" 30", "\t30 ").replace(" 70", "   70.0").replace(";", " ; "),
    PLAIN.replace("30", "10") + "main;parse file;read; 20\nunused 0\n",
    "#" * 32767 + "\r\n" + PLAIN,
], ids=range(9))
def test_every_spelling_gives_the_same_stacks(prof, text):
    assert prof.folded(*save(prof, text)) == STACKS


@pytest.mark.parametrize("contents, message", [
    (PLAIN + "main;c\n", 'line 3 of in ends in "main;c"'),
    (PLAIN + "main 1,234\n", '"1,234"'),
    (PLAIN + "main 1.000\n", '"1.000"'),
    (PLAIN + "main 2.5\n", '"2.5"'),
    (PLAIN + "main -3\n", '"-3"'),
    (PLAIN + f"main {2 ** 64}\n", "line 3"),
    (PLAIN + f"main {2 ** 63 - 1}\n", "63 bits"),
    (PLAIN + "12\n", "no stack"),
    (PLAIN + "a;" * 16385 + " 1\n", "16,384 frames"),
    (PLAIN.encode("utf-16"), "iconv"),
    (b"\x7fELF\0", "not a recording"),
    ("# nothing\n", "not a recording"),
], ids=range(12))
def test_what_is_not_a_stack_is_named(prof, contents, message):
    assert message in prof("report", *save(prof, contents), status=1).stderr


@pytest.mark.parametrize("weights, samples, remark", [
    ((30, 70), 100, ""),
    ((3003003, 7007007), 10, "multiple of 1,001,001"),
    ((300000001, 700000000), 2, "each line counts as one sample"),
])
def test_weights_count_as_samples_where_they_can(prof, weights, samples, remark):
    options = save(prof, "a {}\nb {}\n".format(*weights))
    report = prof.report(*options)
    assert report["samples"] == samples and by_key(report["rows"], "sym")["a"]["self"] == 30
    assert remark in prof("report", *options).stdout


def test_files_merge_and_cut_stacks_stay_cut(prof):
    options = save(prof, PLAIN + "[cut];read 5\n")
    assert prof.report(*options, *options)["stacks"] == {"whole": 200, "inferred": 0, "cut": 10}
    assert "two numbers" in prof("report", "-i", "-", input="a 1 2\nb 3 4\n").stderr


@pytest.mark.parametrize("command", [("export", "-f", "folded"), ("script",), ("flamegraph",)])
def test_an_input_is_never_the_output(prof, command):
    path = prof.folder / "stacks.svg"
    path.write_text("main;work 3\n")
    (prof.folder / "link").symlink_to(path)
    assert "being read" in prof(*command, "-i", "link", "-o", path.name, status=2).stderr
    with path.open() as text:
        assert "being read" in prof(*command, "-i", "-", "-o", path, stdin=text, status=2).stderr
    assert path.read_text() == "main;work 3\n"
