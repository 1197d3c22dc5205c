"""What the tests of names share."""
import importlib.util
import shutil
import subprocess
import sys

from harness import ROOT

CHAIN = ("names/chain.c", "-O2", "-g")
INLINED = ("main", "outer", "hot", "helper")
OUTLINED = INLINED[:-1]

_spec = importlib.util.spec_from_file_location("bench_symbolize", ROOT / "bench" / "symbolize.py")
_bench = importlib.util.module_from_spec(_spec)
sys.modules[_spec.name] = _bench
_spec.loader.exec_module(_bench)
seeded_addresses = _bench.seeded_addresses


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE,
                          **options).stdout


def copy_into(folder, program):
    folder.mkdir(exist_ok=True)
    return folder / shutil.copy(program, folder)


def hottest(prof, *arguments):
    """The heaviest sampled stack, from main on if it has that. A VM's host can hold the CPU for
    longer than these programs run."""
    stacks = prof.folded(*arguments)
    stack = max((stack for stack in stacks if stack[0] != "[unsampled]"), key=stacks.get)
    return stack[stack.index("main"):] if "main" in stack else stack


def names(prof, *arguments):
    return {name for stack in prof.folded(*arguments) for name in stack}


def build_id(program):
    return run("readelf", "-n", program).split("Build ID: ")[1].split()[0]


def split_debug(program, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("strip", program)


def parse_frames(text):
    """For each address a list of (name, file, line), innermost first."""
    def frame(name, place):
        return (name, place.split(":")[0], int(place.split(":")[1]))
    blocks = [block.split("\n") for block in text.strip().split("\n\n")]
    return [list(map(frame, lines[::2], lines[1::2])) for lines in blocks]


def name_addresses(build_dir, program, addresses):
    """The frames that prof gives file addresses, and its warnings."""
    result = subprocess.run([build_dir / "name_addresses", program], capture_output=True,
                            input="".join(f"{at:#x}\n" for at in addresses), errors="replace",
                            env={"ASAN_OPTIONS": "allocator_may_return_null=1"}, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout, result.stderr
