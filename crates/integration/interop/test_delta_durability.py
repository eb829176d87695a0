"""What a commit syncs, and in which order, as the system calls show."""

import re
import shutil
import subprocess

import pytest


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_data_and_folders_are_synced_before_a_commit_and_the_log_after(lakebed, tmp_path):
    source, table, trace = tmp_path / "rows.csv", tmp_path / "new" / "table", tmp_path / "trace"
    source.write_text("id,p\n1,a\n2,b\n")
    strace = ["strace", "-f", "-y", "-o", trace, "-e", "trace=fsync,fdatasync,/link,/rename"]
    command = [lakebed.binary, "import", source, table, "--partition-by", "p"]
    subprocess.run([*strace, *command], env=lakebed.env, check=True)

    calls = trace.read_text()
    commit = table / "_delta_log" / f"{0:020}.json"
    published = calls.index(f'"{commit}"')
    before, after = (
        set(re.findall(r"sync\(\d+<(.*?)>", part))
        for part in (calls[:published], calls[published:])
    )
    files = list(table.glob("p=*/*.parquet"))
    assert len(files) == 2
    needed = [*files, *(file.parent for file in files), table, table.parent, tmp_path]
    assert before >= set(map(str, needed))
    assert any(path.startswith(str(commit)) for path in before)
    assert str(commit.parent) in after
