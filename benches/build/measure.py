"""Prints what a library of tools costs to build, with us and with each peer. Times are CPU seconds."""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from projects import FRAMEWORKS, Framework, Tool

COUNTS = [1, 200]
GROWTH = [250, 500, 1000]
# These would make the figures those of one machine's settings.
SETTINGS = ("CARGO_TARGET_DIR", "CARGO_INCREMENTAL", "CARGO_PROFILE_", "RUSTFLAGS", "RUSTC_WRAPPER")


@dataclass(frozen=True)
class Project:
    framework: Framework
    folder: Path

    def write(self, count: int) -> Tool:
        tool = self.framework.write(self.folder, count)
        self.cargo("fetch")
        return tool

    def cargo(self, *arguments: str) -> str:
        kept = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
        command = ["cargo", "--quiet", *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=kept, text=True)

    def timed(self, command: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.cargo(command, "--lib")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def from_nothing(self, command: str) -> float:
        """The library alone, once its dependencies are built."""
        self.cargo("clean", "--package", "library")
        return self.timed(command)

    def after_an_edit(self) -> float:
        library = self.folder / "src/lib.rs"
        library.write_text(library.read_text().replace('format!("', 'format!("x', 1))
        return self.timed("check")

    def crates(self) -> int:
        tree = self.cargo("tree", "--edges", "normal,build", "--prefix", "none")
        return len({tuple(line.split()[:2]) for line in tree.splitlines()[1:]})


def interleaved(
    projects: list[Project], rounds: int, measure: Callable[[Project], float]
) -> list[list[float]]:
    taken = [[measure(project) for project in projects] for _ in range(rounds)]
    return [list(samples) for samples in zip(*taken)]


def cell(samples: list[float], digits: int) -> str:
    spread = f" ({min(samples):.{digits}f}–{max(samples):.{digits}f})" if len(samples) > 1 else ""
    return f"{statistics.median(samples):,.{digits}f}{spread}"


def row(title: str, columns: list[list[float]], digits: int) -> None:
    first, *peers = [statistics.median(samples) for samples in columns]
    ratio = f"{first / min(peers):.2f}" if peers else ""
    print("|", " | ".join([title, *(cell(samples, digits) for samples in columns), ratio]), "|", flush=True)


def tools(count: int) -> str:
    return "1 tool" if count == 1 else f"{count:,} tools"


def cold(projects: list[Project], rounds: int) -> None:
    whole = []
    for project in projects:
        project.write(1)
        shutil.rmtree(project.folder / "target/debug", ignore_errors=True)
        whole.append(project.timed("build"))
    row("Crates compiled", [[project.crates()] for project in projects], 0)
    dependencies = [total - project.from_nothing("build") for total, project in zip(whole, projects)]
    for count in COUNTS:
        for project in projects:
            project.write(count)
        own = interleaved(projects, rounds, lambda project: project.from_nothing("build"))
        totals = [[shared + statistics.median(samples)] for shared, samples in zip(dependencies, own)]
        row(f"Cold build, {tools(count)} (s)", totals, 1)
        row("of which the library (s)", own, 2)


def edit(projects: list[Project], rounds: int) -> None:
    for count in COUNTS:
        for project in projects:
            project.write(count)
            project.timed("check")
        times = interleaved(projects, 2 * rounds + 1, Project.after_an_edit)
        row(f"`cargo check` after an edit, {tools(count)} (s)", times, 2)


def size(projects: list[Project], _: int) -> None:
    for count in COUNTS:
        sizes, answers = [], set()
        for project in projects:
            tool, program = project.write(count), project.folder / "target/release/library"
            project.cargo("build", "--release")
            sizes.append([program.stat().st_size / 1024])
            answers.add(
                subprocess.check_output([program, tool.name, json.dumps(tool.arguments())], text=True)
            )
        if len(answers) > 1 or not all(answer.startswith(f"record {count - 1}: ") for answer in answers):
            raise SystemExit(f"the programs should give one record: {answers}")
        row(f"Binary, {tools(count)} (KiB)", sizes, 0)


def growth(projects: list[Project], rounds: int) -> None:
    """Ours alone, so it has a table of its own."""
    ours = projects[0]
    print("\n| Tools in one catalog | `cargo check` (s) | ms a tool | `cargo build` (s) | ms a tool |")
    print("|---|---|---|---|---|")
    for count in GROWTH:
        cells = [f"{count:,}"]
        for command in ["check", "build"]:
            ours.write(1)
            ours.timed(command)
            ours.write(count)
            samples = [ours.from_nothing(command) for _ in range(rounds)]
            cells += [cell(samples, 2), f"{1000 * statistics.median(samples) / count:.1f}"]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    stages = {stage.__name__: stage for stage in [cold, edit, size, growth]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to make the projects, outside the checkout")
    parser.add_argument("--stages", nargs="+", choices=stages, default=list(stages))
    parser.add_argument("--peers", nargs="*", default=[framework.name for framework in FRAMEWORKS[1:]])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    chosen = FRAMEWORKS[:1] + [framework for framework in FRAMEWORKS if framework.name in options.peers]
    projects = [Project(framework, options.folder.resolve() / framework.name) for framework in chosen]
    print("| |", " | ".join(framework.name for framework in chosen), "| Ours over the better peer's |")
    print("|---" * (len(chosen) + 2) + "|")
    for name, stage in stages.items():
        if name in options.stages:
            stage(projects, options.rounds)


if __name__ == "__main__":
    main()
