"""The thesis's result table: test accuracy and gap by problem, width, dropout and training size.

python -m examples.thesis.appendix --widths 10 100 --published zhao-2021-appendix.csv

Each width's figures go to a CSV file, and the table covers all such files in the output folder,
so that widths can be run apart.
"""

import time
from pathlib import Path

import pandas as pd
from tqdm.auto import tqdm

from examples.real_data import by_scale, make_parser, parse_arguments
from examples.thesis.protocol import RATES, network, study_problem, train_sizes
from skdropout.datasets import PROBLEMS

CELL = ["dataset", "width", "dropout", "train_size"]
FIGURES = ["test_accuracy", "test_accuracy_sd", "gap", "gap_sd"]

parser = make_parser(__doc__)
parser.add_argument("--widths", type=int, nargs="+", default=[10, 100], help="default: 10 100")
parser.add_argument("--networks", type=int, help="networks per cell (default: 100)")
parser.add_argument("--published", type=Path, help=f"a CSV file with the columns {CELL + FIGURES}")
parser.add_argument("--published-only", action="store_true", help="fit only that file's cells")
args = parse_arguments(parser)
if args.published_only and not args.published:
    parser.error("--published-only needs --published, the file that lists the cells.")
n_networks = args.networks or by_scale(args, full=100, quick=3, toy=2)
published = pd.read_csv(args.published) if args.published else pd.DataFrame(columns=CELL + FIGURES)

cells = pd.MultiIndex.from_product([PROBLEMS, args.widths, RATES, train_sizes(args)], names=CELL)
cells = cells.to_frame(index=False)
if args.published_only:
    cells = cells.merge(published[CELL])
    if cells.empty:
        parser.error(f"{args.published} has no cell at the widths {args.widths}. Pass others.")

start = time.perf_counter()
for width, of_width in cells.groupby("width"):
    summaries = []
    for (problem, size), its in tqdm(of_width.groupby(["dataset", "train_size"]), f"Width {width}"):
        candidates = {dropout: network(args, int(width), dropout) for dropout in its["dropout"]}
        study = study_problem(args, problem, candidates, n_networks=n_networks, sizes=[int(size)])
        summary = study.summary()[["test_score", "generalization_gap"]].set_axis(FIGURES, axis=1)
        summary = summary.rename_axis(["dropout", "train_size"]).reset_index()
        summaries.append(summary.assign(dataset=problem, width=width, networks=n_networks))
    pd.concat(summaries).to_csv(args.out / f"thesis-appendix-width-{width}.csv", index=False)
print(f"{len(cells) * n_networks:,} networks in {time.perf_counter() - start:.0f} s")

ours = pd.concat(map(pd.read_csv, args.out.glob("thesis-appendix-width-*.csv")))
table = ours.merge(published, how="left", on=CELL, suffixes=("", "_published")).sort_values(CELL)


def errors(label, rows):
    accuracy, gap = ((rows[f] - rows[f"{f}_published"]).abs().mean() for f in FIGURES[::2])
    return [label, len(rows), f"{accuracy:.4f}", f"{gap:.4f}"]


def with_spread(row, figure, suffix=""):
    mean, spread = row[f"{figure}{suffix}"], row[f"{figure}_sd{suffix}"]
    return "" if pd.isna(mean) else f"{mean:z.3f} ± {spread:.3f}"


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


page = [
    "# The thesis's result table",
    "Written by `python -m examples.thesis.appendix`; [the thesis page](thesis.md) has the method. "
    "Figures are the mean ± standard deviation over the networks. The published ones are from "
    'Zhao (2021), "Regularization Effect of Dropout", MSc thesis, TU Delft, 100 networks each.',
]
compared = table[table["dataset"].str.endswith("10d") & table["test_accuracy_published"].notna()]
if len(compared):
    groups = [(f"Width {width:,}", rows) for width, rows in compared.groupby("width")]
    page += [
        "## Mean absolute error on the published 10-d rows",
        markdown(
            ["Rows", "Count", "Test accuracy", "Gap"],
            [errors(label, rows) for label, rows in [*groups, ("All", compared)]],
        ),
    ]
    print(*page[-2:], sep="\n")
for (problem, width), rows in table.groupby(["dataset", "width"]):
    header = ["Dropout", "Training rows", "Test accuracy", "Published", "Gap", "Published"]
    body = [
        [row["dropout"], f"{row['train_size']:,}"]
        + [with_spread(row, figure, side) for figure in FIGURES[::2] for side in ("", "_published")]
        for row in rows.to_dict("records")
    ]
    title = f"## `{problem}`, width {width:,}, {rows['networks'].max()} networks per row"
    page += [title, markdown(header, body)]

path = args.out / "thesis-appendix.md"
path.write_text("\n\n".join(page) + "\n", encoding="utf-8")
print(f"Saved {path}")
