"""Runs one benchmark, and prints its tables. Run it from the root of a checkout."""

import argparse
import os
import pkgutil
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import BENCHMARKS, STEPS, page


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=[*STEPS, *BENCHMARKS])
    parser.add_argument("--data-dir", help="The data sets. By default, $RAYDAX_DATA.")
    parser.add_argument("--records", type=Path, default=Path("runs/records"), help="Kept trials.")
    parser.add_argument("--publish", action="store_true", help="Put the tables into the manual.")
    options = parser.parse_args()
    if not (data := options.data_dir or os.environ.get("RAYDAX_DATA")):
        parser.error("give --data-dir, or set RAYDAX_DATA")
    folders = page.Folders(Path(data).resolve(), options.records)
    os.environ["RAYDAX_DATA"] = str(folders.data)
    run = pkgutil.resolve_name(f"benchmarks.{(STEPS | BENCHMARKS)[options.name]}")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        tables = list(run(folders) or ())
    print(*map(page.markdown, tables), sep="\n\n")
    if options.publish and tables:
        page.publish(options.name, tables)


if __name__ == "__main__":
    main()
