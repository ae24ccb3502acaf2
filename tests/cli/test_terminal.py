"""What a person sees, through a pseudo-terminal."""

import re
import unicodedata

import pyarrow as pa

from harness import terminal
from harness.tables import Delta

COLOUR = re.compile(r"\x1b\[\d+m")


def on_terminal(dredge, *args, columns=80, program=None, stdout=None, **variables):
    env = dredge.env | {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": ""} | variables
    return terminal.on_terminal([program or dredge.path, *args], env, columns=columns, stdout=stdout)


def width(line):
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in line)


def timeless(text):
    """Without the ages, which move on from run to run, and the padding that depends on them."""
    return re.sub(r" +", " ", re.sub(r"[\d.]+ m?s\b|\d+m( \d+s)?\b", "AGE", text))


def test_colour_is_for_terminals_that_want_it(dredge, delta):
    coloured = on_terminal(dredge, "inspect", *delta.args)
    assert COLOUR.search(coloured) and "█" in coloured
    assert timeless(on_terminal(dredge, "inspect", *delta.args, NO_COLOR="1")) == timeless(
        COLOUR.sub("", coloured)
    )
    plain = on_terminal(dredge, "inspect", *delta.args, TERM="dumb", LC_ALL="C")
    assert plain.isascii() and "\x1b" not in plain and "####" in plain
    assert timeless(dredge("inspect", *delta.args, env={"LC_ALL": "C"}).stdout) == timeless(plain)


def test_partitions_line_up_and_fit_whatever_their_names(dredge, tmp_path):
    table = Delta(tmp_path / "lake", partition_by=["city"])
    cities = ["東京", "Zürich", "\x1b[2Jclear", "long" * 30]
    table.append(pa.table({"id": range(len(cities)), "city": cities}))
    shown = on_terminal(dredge, "inspect", *table.args, NO_COLOR="1")
    assert "\x1b" not in shown and "東京" in shown and "..." in shown
    lines = [line for line in shown.splitlines() if line.startswith(("  city=", "  partition "))]
    assert [width(line) for line in lines] == [80] * 5


def test_the_progress_bar_moves_fits_and_is_erased(dredge, delta, tmp_path):
    with open(tmp_path / "report", "w+") as report:
        shown = on_terminal(
            dredge,
            *["compact", *delta.args, "--threads=1"],
            columns=70,
            program=dredge.tool("dredge_hooked"),
            stdout=report,
            DREDGE_MS_PER_FILE="3000",
        )
    frames = [COLOUR.sub("", frame).removesuffix("\x1b[K") for frame in shown.split("\r")]
    percents = [int(re.search(r"(\d+)%", frame)[1]) for frame in frames[1:-1]]
    assert len(set(percents)) >= 3 and percents == sorted(percents) and "left" in frames[-2]
    assert max(map(width, frames)) < 70 and frames[-1] == ""
    text = (tmp_path / "report").read_text()
    assert re.search(r"Data files +15 +3\n", text) and "\x1b" not in text
