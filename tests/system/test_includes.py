"""The check of includes that `make lint` runs."""

import subprocess
import sys

from harness.compilers import SOURCE


def test_it_finds_each_include_against_the_order(tmp_path):
    for name, includes in {
        "tree/public.h": [],
        "tree/low/low.h": ["tree/public.h", "arch/unit.h"],
        "tree/low/up.c": ["low.h", "tree/high/deep/high.h", "../high/deep/high.h", "other/x.h"],
        "tree/high/deep/high.h": ["tree/low/low.h"],
        "tree/apart/apart.c": ["tree/public.h", "tree/low/low.h"],
        "tree/new/new.c": [],
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f'#include "{path}"\n' for path in includes))
    words = ["tree", "public low apart high", "public apart", "--outside", "arch"]
    command = [sys.executable, SOURCE / "tests/lint/includes.py", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "tree/apart/apart.c:2: 'apart' may not include tree/low/low.h",
        "tree/low/up.c:2: 'low' may not include tree/high/deep/high.h",
        "tree/low/up.c:3: 'low' may not include tree/high/deep/high.h",
        "tree/low/up.c:4: 'low' may not include other/x.h",
        "tree/new/new.c: 'new' has no place in the order of tree/",
    ]
