"""The manual pages and the completions, held against --help and prof.h."""
import os
import re
import shlex
import subprocess

import pytest
from libprof import declared_calls, output_of

# Types each line of the arguments and a tab into an interactive zsh, and prints what it became.
ZSH_SESSION = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=($1 \$fpath); autoload -U compinit; compinit -u -D"
zpty -w shell 'show() { print -r -- "<""<$BUFFER>"">"; BUFFER=; }; zle -N show; bindkey ^T show'
zpty -w shell 'print RE""ADY'
zpty -r shell seen '*READY*'
for line in ${@:2}; do
    zpty -w -n shell "$line"$'\t\C-t'
    zpty -r shell seen '*<<*>>*'
    print -r -- ${${seen##*<<}%%>>*}
done
zpty -d shell
"""


@pytest.fixture(scope="module")
def made(build_dir):
    return build_dir / "man" / "made"


@pytest.fixture(scope="module")
def options(build_dir):
    """Each command's options as its --help spells them."""
    usage = output_of(build_dir / "prof", "--help")
    commands = re.findall(r"^  (\w+)", usage.split("Commands:\n")[1].split("\n\n")[0], re.M)
    assert {"record", "report"} <= set(commands)
    return {command: {spelling for line in re.findall(
        r"^ {2,6}(-\w(?:, --[\w-]+)?|--[\w-]+)", output_of(build_dir / "prof", command, "--help"),
        re.M) for spelling in line.split(", ")} for command in commands}


def rendered(page):
    result = subprocess.run(["groff", "-man", "-Tascii", "-P-cbou", "-ww", "-rLL=2000n", page],
                            capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return result.stdout


def test_pages_have_every_command_and_option(made, options):
    overview = rendered(made / "man1" / "prof.1")
    for command, spellings in options.items():
        assert f"prof-{command}(1)" in overview
        page = rendered(made / "man1" / f"prof-{command}.1")
        assert spellings <= set(re.split(r"[\s,]+", page))


def test_each_call_has_a_page_with_its_thread_rule(made):
    assert {page.stem for page in made.glob("man3/*")} == {"libprof", *declared_calls()}
    overview = rendered(made / "man3" / "libprof.3")
    for call in declared_calls():
        page = rendered(made / "man3" / f"{call}.3")
        assert f"{call}(3)" in overview
        assert re.search(rf"{call}\(.*\);.*THREADS\s+Which may call it: \w", page, re.S)


@pytest.fixture
def bash(made, tmp_path):
    (tmp_path / "old.data").touch()
    (tmp_path / "other").mkdir()

    def complete(*words):
        return set(output_of("bash", "-c", f"""
            . {made}/prof.bash; COMP_WORDS=(prof {shlex.join(words)}); COMP_CWORD={len(words)}
            _prof; echo "${{COMPREPLY[@]}}"
        """, cwd=tmp_path).split())
    return complete


def test_bash_offers_every_command_and_option(bash, options, made):
    assert bash("") == {*options, "help", "--help", "--version"}
    for command, spellings in options.items():
        assert bash(command, "-") == {"--help", *spellings}
    output_of("bash", "-n", made / "prof.bash")


def test_bash_completes_values_and_the_target(bash):
    assert bash("report", "-i", "o") == bash("report", "--input", "=", "o") == {"old.data", "other"}
    assert bash("report", "--debug-dir", "o") == {"other"}
    assert bash("report", "-g", "") == {"caller", "callee"}
    assert bash("report", "--sort", "dso,sy") == {"dso,sym"}
    assert bash("stat", "-e", "cycles,cal") == {"cycles,calls:"}
    assert bash("record", "--sw") == {"--switch-output"} and bash("report", "--inl") == {"--inline"}
    assert bash("record", "--counts", "k") == {"kernel"}
    assert bash("record", "-e", "cycles", ":", "u", "--out") == {"--output"}
    assert "sleep" in bash("record", "-F", "99", "slee") & bash("record", "--", "slee")
    assert bash("record", "cat", "-o", "ol") == {"old.data"}


def test_zsh_completes(made, options, tmp_path):
    (tmp_path / "old.data").touch()
    lines = {"prof flameg": "prof flamegraph",
             "prof report --percent-": "prof report --percent-limit=",
             "prof report -i ol": "prof report -i old.data",
             "prof record --counts k": "prof record --counts kernel",
             "prof record -F 9 uname --kernel-n": "prof record -F 9 uname --kernel-name",
             **{f"prof {command} --hel": f"prof {command} --help" for command in options}}
    output = output_of("zsh", "-fc", ZSH_SESSION, "zsh", made, *lines, cwd=tmp_path, timeout=120,
                       env={**os.environ, "HOME": str(tmp_path), "TERM": "xterm"})
    assert [line.strip() for line in output.splitlines()] == list(lines.values())
