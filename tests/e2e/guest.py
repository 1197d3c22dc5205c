"""The emulated arm64 machine of scripts/pmu-vm, which has hardware counters."""
import os
import shutil
import subprocess

from harness import ROOT, WORKLOADS

PMU_VM = ROOT / "scripts" / "pmu-vm"
BUILD = ROOT / "build-guest"
MARK = "@@section "
PRELUDE = f"""
set -e
export PATH=/mnt:$PATH LD_BIND_NOW=1
mkdir -p /etc; echo user:x:1000:1000::/tmp:/bin/sh >/etc/passwd; chmod 777 /mnt
section() {{ echo "{MARK}$1"; }}
as_user() {{ su -p user -c "PATH=$PATH; $*"; }}
"""


class Guest:
    """A folder, with prof in it, that each run starts in."""

    def __init__(self, folder):
        subprocess.run([ROOT / "scripts" / "build-guest"], check=True)
        self.folder = folder
        self.sysroot = subprocess.check_output([PMU_VM, "sysroot"], text=True).strip()
        shutil.copy(BUILD / "prof", folder)

    def compile(self, source, *flags, name=None):
        source = WORKLOADS / source
        subprocess.run(["aarch64-linux-gnu-gcc", f"--sysroot={self.sysroot}", source, *flags,
                        "-o", self.folder / (name or source.stem)], check=True)

    def run(self, script, kernel="new", cpus=1):
        """Boots and runs a shell script as root. Returns its output by `section NAME`."""
        (self.folder / "script").write_text(PRELUDE + script)
        result = subprocess.run(
            [PMU_VM, "run", self.folder, "--", "sh", "script"], stdout=subprocess.PIPE, text=True,
            env={**os.environ, "PMU_VM_KERNEL": kernel, "PMU_VM_SMP": str(cpus),
                 "PMU_VM_TIMEOUT": "1200"})
        assert result.returncode == 0, result.stdout
        return dict(part.split("\n", 1) for part in result.stdout.split(MARK)[1:])
