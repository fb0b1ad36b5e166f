"""Run the benchmarks, and write each table into the page of docs/ that has its marker.

    python -m examples.benchmarks --data FOLDER      # All of them.
    python -m examples.benchmarks fits interfaces    # Only these.

Each runs in a process of its own, which is confined to its cores before any library starts its
threads. That needs Linux.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from examples.benchmarks.registry import BENCHMARKS, measure

DOCS = Path(__file__).parents[2] / "docs"


def write_table(name, table):
    for page in DOCS.rglob("*.md"):
        before, start, rest = page.read_text("utf-8").partition(f"<!-- {name} -->")
        if start:
            _, end, after = rest.partition("<!-- end -->")
            page.write_text(f"{before}{start}\n\n{table}\n\n{end}{after}", "utf-8")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument(
        "--data", type=Path, help="the folder described in docs/results/accuracy.md"
    )
    args = parser.parse_args()
    names = args.names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"{sorted(unknown)} are not among {list(BENCHMARKS)}")
    if args.data is None and (readers := [name for name in names if BENCHMARKS[name][-1]]):
        parser.error(f"{readers} read their data from --data. Pass it, or name other benchmarks.")

    for name in names:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            table = process.submit(measure, name, args.data).result()
        print(f"\n{name}\n{table}", flush=True)
        write_table(name, table)
