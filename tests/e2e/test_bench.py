"""The benchmark's programs measure the real thing. Nothing here is timed."""
import subprocess

import pytest

pytestmark = pytest.mark.sanitize


@pytest.fixture
def tools(build_dir):
    return build_dir / "bench"


def make_up(tools, path, samples, threads, stacks):
    with path.open("wb") as file:
        subprocess.run([tools / "make_up", *map(str, (samples, threads, stacks))], stdout=file,
                       check=True)


def test_a_replay_keeps_every_stack_whole_in_any_number_of_rings(tools, tmp_path):
    done = subprocess.run([tools / "replay", tools / "spin", "1", "300"], text=True, check=True,
                          input="1 2000\n256 5000\n", stdout=subprocess.PIPE, cwd=tmp_path)
    results = [line.split() for line in done.stdout.splitlines()[1:]]
    assert len(results) == 2
    for _, frames, cut, _ in results:
        assert float(frames) >= 3 and float(cut) <= 0.05


def test_a_commands_own_cpu_is_that_of_all_its_threads_and_no_child(tools, tmp_path):
    def own_and_all(*command):
        subprocess.run([tools / "timed", tmp_path / "cost", *command], check=True)
        return [float(word) for word in (tmp_path / "cost").read_text().split()[1:3]]

    own, whole = own_and_all(tools / "spin", "3", "200")
    assert own == pytest.approx(whole, rel=0.1)
    own, whole = own_and_all("sh", "-c", '"$0" 3 200; true', tools / "spin")
    assert own < whole / 3


def test_made_up_recordings_add_up(prof, tools):
    make_up(tools, prof.folder / "few.data", 3000, 2, 50)
    make_up(tools, prof.folder / "many.data", 5000, 100, 900)
    few, many = prof.folded("-i", "few.data"), prof.folded("-i", "many.data")
    assert {len(stack) for stack in few} == {len(stack) for stack in many} != {1}
    both = {stack: few.get(stack, 0) + many.get(stack, 0) for stack in {*few, *many}}
    assert prof.folded("-i", "few.data", "-i", "many.data") == both
    assert prof.report("-i", "many.data", "-i", "few.data")["samples"] == 8000


def test_code_without_lines_is_shown_by_function(prof, tools):
    make_up(tools, prof.folder / "prof.data", 100, 1, 10)
    rows = prof.report("-s", "sym,srcline")["rows"]
    assert rows and all(row["srcline"] == row["sym"] + ":?" for row in rows)
