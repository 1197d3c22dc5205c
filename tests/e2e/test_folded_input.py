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
    PLAIN.replace("30", "3e+01").replace("read", "read_[k]").replace("file", "file_[j]"),
    "#" * 32767 + "\r\n" + PLAIN,
], ids=range(10))
def test_every_spelling_gives_the_same_stacks(prof, text):
    assert prof.folded(*save(prof, text)) == STACKS


@pytest.mark.parametrize("contents, message", [
    (PLAIN + "main;c\n", 'line 3 of in ends in "main;c"'),
    (PLAIN + "main 1,234\n", '"1,234"'),
    (PLAIN + "main 1.000\n", "line 3 of in may mark decimals or thousands"),
    (PLAIN + "a;b 1 000\n", "line 3 of in ends in what may be one number"),
    (PLAIN + "a;b 12 345\n", "line 3 of in ends in what may be one number"),
    ("a 0.0000001\nb 0.0000012\n", "too small"),
    (PLAIN + "main -3\n", '"-3"'),
    (PLAIN + f"main {2 ** 64}\n", "line 3"),
    (PLAIN + f"main {2 ** 63 - 1}\n", "63 bits"),
    ("12\n", "no stack"),
    (PLAIN + "a;" * 16385 + " 1\n", "16,384 frames"),
    (PLAIN.encode("utf-16"), "iconv"),
    (b"\x7fELF\0", "not a recording"),
    ("# nothing\n", "not a recording"),
    ('{"name": "a 1"}', "is JSON"),
], ids=range(15))
def test_what_is_not_a_stack_is_named(prof, contents, message):
    assert message in prof("report", *save(prof, contents), status=1).stderr


@pytest.mark.parametrize("text, shares", [
    ("a 1.5\nb 4.5\n", {"a": 25, "b": 75}),
    ("a 0.250\nb 1.000\n", {"a": 20, "b": 80}),
    ("a 3\n 1\n", {"a": 75, "[unknown]": 25}),
    ("#<Class:Foo>;a 3\n#b 1\n# c 9\n", {"a": 75, "#b": 25}),
    ("Thread 1; 300\nThread 2\t100\n", {"Thread 1": 75, "Thread 2": 25}),
    # The shapes that stackcollapse-perf.pl gives with --all, --tid and --addrs, and for bpftrace.
    ("db-?/71;[unknown <7f00ab>] 1\ndb-?/71;RegExp:[a<>] ?b_[j] 2\ndb-?/71;P::operator->_[i] 1\n",
     {"[unknown <7f00ab>]": 25, "RegExp:[a<>] ?b": 50, "P::operator->": 25}),
    ("sys_read+85;vfs_read+0 3\n 1\n", {"vfs_read+0": 75, "[unknown]": 25}),
    ("Thread 1 990\nThread 2 10\n", {"Thread 1": 99, "Thread 2": 1}),
])
def test_each_dialect_gives_its_shares(prof, text, shares):
    rows = prof.report(*save(prof, text), "--no-children")["rows"]
    assert {row["sym"]: row["self"] for row in rows} == shares


def test_fractions_are_written_back(prof):
    assert prof("export", "-f", "folded", *save(prof, "a;b 1.5\n")).stdout == "a;b 1.500000\n"


@pytest.mark.parametrize("weights, samples", [
    ((30, 70), 100),
    ([1001001 * n for n in range(1, 11)], 55),
    ((300000, 700000), None),
    ((300001, 700000), None),
    ((3, 7000000), None),
    ((1.5, 3.5), None),
])
def test_a_margin_needs_a_number_of_samples(prof, weights, samples):
    options = save(prof, "".join(f"f{n} {weight}\n" for n, weight in enumerate(weights)))
    report = prof.report(*options, "-p", "f0")
    parent = by_key(report["parents"], "parent")["f0"]
    assert parent["total"] == pytest.approx(100 * weights[0] / sum(weights), abs=0.0001)
    assert (parent["margin"] and report["samples"]) == samples
    assert ("±" in prof("report", *options, "-p", "f0").stdout) == bool(samples)
    assert ("untested" in prof("diff", "in", "in").stdout) == (not samples)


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
