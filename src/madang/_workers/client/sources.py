"""Choosing the files to send: the repository as it stands, without ignored files, states and caches."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from madang._base.diagnostics import DiagnosticError, failure, warning
from madang._flags.parsing import usage_error
from madang._install.lock_file import LOCK_FILE
from madang._language.config.sources import is_configuration
from madang._operations.requests import WORKSPACE_FILE
from madang._stacks.discovery.tree import UnitTree
from madang._stacks.globs import matcher
from madang._stacks.roots.repository_roots import roots_of
from madang._stacks.roots.roots_file import ROOTS_FILE
from madang._stacks.terragrunt.context import CACHE_NAME, GENERATED_NAME
from madang._stacks.terragrunt.locations import repository_around
from madang._stacks.unit_names import is_root
from madang._workers.keys import KEY_VARIABLE
from madang._workers.spec import HOME

_NEVER_ENTERED: Final = (".git", ".terraform", CACHE_NAME, "__pycache__")
_STATE: Final = re.compile(r"\.tfstate($|\.)|\.tfplan$|^terragrunt-debug\.tfvars\.json$")
_TREE, _EXTRA, _LISTED = "tree", "extra", 10


class Sources:
    """The files of a run, by their names in its bundle."""

    def __init__(self, tree: UnitTree, units: Collection[Path], send: Sequence[str], omit: Sequence[str]) -> None:
        """`units` has those of the run, and all that they need. `send` and `omit` are patterns."""
        context = tree.reader.context
        self._tree, self._environment = tree, context.environment
        self._folder = Path(os.path.realpath(context.folder))
        self._is_sent, self._is_omitted = (self._matcher(patterns) for patterns in (send, omit))
        needed = {_real(file) for config in units for file in self._read_by(config)}
        needed |= {Path(os.path.realpath(file)) for file in needed}
        configuration = {file for file in needed if is_configuration(file.name) or file.suffix == ".hcl"}
        repository = repository_around(self._folder)
        self._top = repository or Path(os.path.commonpath([self._folder, *(file.parent for file in configuration)]))
        # Outside these, a file that git does not track could be anything of the user's.
        near = {self._folder, *(file.parent for file in configuration if not self._folder.is_relative_to(file.parent))}
        self._repositories = [repository] if repository else []
        chosen = set(self._listed(self._top, near, is_repository=bool(repository)))
        chosen |= {file for file in needed if file.name == LOCK_FILE or GENERATED_NAME in file.parts}
        chosen |= {
            file for config in units if GENERATED_NAME in config.parts for file in _files_in(_real(config).parent)
        }
        chosen |= {_real(config).with_name(LOCK_FILE) for config in units}
        chosen |= set(self._named(send))
        self._needed = needed
        chosen |= self._not_ignored(needed - chosen, is_repository=bool(repository))
        self.files: dict[str, Path | bytes | None] = {
            self._name(file): self._source_of(file)
            for file in chosen
            if file.is_relative_to(self._top) and not self._is_omitted(file) and not _is_state(file, self._top)
            if os.path.isfile(file) or os.path.islink(file)
        }
        self.files[self.folder] = None
        for folder in self._repositories:  # get_repo_root() looks for the nearest.
            self.files[self._name(folder / ".git" / "HEAD")] = b""
        for config in filter(is_root, units):
            self._add_selected_workspace(config)

    @property
    def folder(self) -> str:
        return self._name(self._folder)

    def _name(self, path: Path) -> str:
        """The top folder keeps its name, since configurations make state keys of it."""
        return os.path.normpath(os.path.join(_TREE, self._top.name, path.relative_to(self._top)))

    def _source_of(self, file: Path) -> Path:
        """A link to a file that the units read goes as that file, unless it is sure to lead there on a worker too."""
        if not file.is_symlink() or (target := Path(os.path.realpath(file))) not in self._needed:
            return file
        is_direct = os.path.normpath(file.parent / os.readlink(file)) == str(target)
        return file if self._is_omitted(target) or (is_direct and target.is_relative_to(self._top)) else target

    def _matcher(self, patterns: Sequence[str]) -> Callable[[Path], bool]:
        try:
            tests = [matcher(os.path.normpath(self._folder / pattern)) for pattern in patterns]
        except ValueError as problem:
            raise usage_error(f"A pattern of --send or --omit is not valid: {problem}.") from None
        return lambda file: any(test(str(path)) for test in tests for path in (file, *file.parents))

    def _named(self, patterns: Sequence[str]) -> Iterator[Path]:
        for pattern in patterns:
            start = Path(os.path.normpath(self._folder / re.split(r"[^/]*[*?[{]", pattern)[0]))
            if not (found := list(filter(self._is_sent, _files_in(start)))) or not start.is_relative_to(self._top):
                raise failure("Nothing to send", f'--send "{pattern}" names no file in {self._top}.')
            yield from found

    def _read_by(self, config: Path) -> set[Path]:
        tree = self._tree
        found = {*tree.files_read(config), *(() if is_root(config) else (config,))}
        found |= {above / ROOTS_FILE for above in config.parents if is_root(config)}
        if not is_root(config):
            found |= {path for path in tree.outline(config).includes.values() if path}
            with suppress(DiagnosticError):  # The unit's own run reports it.
                found |= roots_of(tree.reader).configuration_of(tree.outline(config)).files_read()
        return {file for file in found if os.path.isfile(file) and set(file.parts).isdisjoint(_NEVER_ENTERED)}

    def _git(self, folder: Path, *words: str, is_repository: bool, given: Iterable[Path] = ()) -> list[Path]:
        """The paths that a command of git lists. Outside a repository it gets an empty one, to read .gitignore by."""
        if (program := shutil.which("git", path=self._environment.get("PATH", ""))) is None:
            raise failure("git not found", "A run on workers needs git, to tell which files are ignored.")
        command = [os.path.abspath(program), "-c", "core.fsmonitor="]
        with TemporaryDirectory() as scratch:
            if not is_repository:
                subprocess.run([*command, "init", "-q", "--bare", scratch], env=self._environment, check=False)
                command += [f"--git-dir={scratch}", f"--work-tree={folder}", "-c", "core.bare=false"]
            text = b"".join(os.fsencode(path) + b"\0" for path in given)
            done = subprocess.run(
                [*command, *words], cwd=folder, env=self._environment, input=text, capture_output=True
            )
        if done.returncode > (words[0] == "check-ignore"):
            raise failure("Cannot list the files to send", f"git says, in {folder}: {os.fsdecode(done.stderr).strip()}")
        return [folder / os.fsdecode(name) for name in done.stdout.split(b"\0") if name]

    def _listed(self, top: Path, near: Collection[Path], *, is_repository: bool) -> Iterator[Path]:
        places = [f":(literal){at}" for at in near if at.is_relative_to(top) and set(at.parents).isdisjoint(near)]
        others = ["ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={it}" for it in _NEVER_ENTERED)]
        found = self._git(top, *others, "--", *places, is_repository=is_repository) if places else []
        for path in [*found, *(self._git(top, "ls-files", "-z", is_repository=True) if is_repository else ())]:
            if os.path.islink(path) or not os.path.isdir(path):
                yield path
            elif os.path.lexists(path / ".git"):  # a submodule
                self._repositories.append(path)
                yield from self._listed(path, [path], is_repository=True)

    def _not_ignored(self, files: set[Path], *, is_repository: bool) -> set[Path]:
        inside = {file for file in files if file.is_relative_to(self._top)}
        words = ("check-ignore", "-z", "--stdin", "--no-index")
        return inside.difference(
            self._git(self._top, *words, is_repository=is_repository, given=inside) if inside else ()
        )

    def _add_selected_workspace(self, config: Path) -> None:
        settings = roots_of(self._tree.reader).all[config].settings()
        if (settings.data_dir / WORKSPACE_FILE).is_file() and settings.folder.is_relative_to(self._top):
            self.files[self._name(settings.folder / ".terraform" / WORKSPACE_FILE)] = (
                settings.selected_workspace.encode()
            )

    def place(self, path: Path) -> str:
        """Send a file or a folder that the command line names, and give its path as a worker is to write it."""
        path = Path(os.path.realpath(path))
        if not path.exists():
            raise failure("Cannot read a file to send", f"There is no {path}.")
        is_inside = path.is_relative_to(self._top)
        name = self._name(path) if is_inside else f"{_EXTRA}/{len(self.files)}/{path.name}"
        for file in (file for file in _files_in(path) if not _is_state(file, path.parent)):
            self.files[os.path.normpath(os.path.join(name, file.relative_to(path)))] = (
                Path(os.path.realpath(file)) if file.is_file() else file
            )
        return f"{HOME}/{name}"

    def check_whole(self) -> None:
        """Refuse to leave behind a file that the units read. Without terraform.tfvars, a plan takes the defaults."""
        sent = {file for file in self.files.values() if isinstance(file, Path) and not file.is_relative_to(self._top)}
        sent |= {file for file in self._needed if file.is_relative_to(self._top) and self._name(file) in self.files}
        missing = [
            file for file in self._needed - sent if not self._is_omitted(file) and not _is_state(file, self._top)
        ]
        if ignored := [file for file in missing if file.is_relative_to(self._top)]:
            detail = "To send one all the same, name it with --send. To run without it, name it with --omit."
            raise failure("The units read files that git ignores", f"{detail}{self._list(ignored)}")
        if outside := [file for file in missing if is_configuration(file.name) or file.suffix == ".hcl"]:
            detail = f"Only what is in {self._top} is sent. If the workers have these too, name them with --omit."
            raise failure("The units need files outside the repository", f"{detail}{self._list(outside)}")
        if missing:
            detail = f"Only what is in {self._top} is sent, so each worker reads its own copy of these."
            self._tree.reader.context.diagnostics.add(warning("Files not sent", f"{detail}{self._list(missing)}"))

    def _list(self, files: Collection[Path]) -> str:
        names = sorted(os.path.relpath(file, self._folder) for file in files)
        more = [f"and {len(names) - _LISTED} more"] if names[_LISTED:] else []
        return "".join(f"\n  {name}" for name in [*names[:_LISTED], *more])


def _real(file: Path) -> Path:
    """The path with no link among its folders. The file itself may be one."""
    return Path(os.path.realpath(file.parent), file.name)


def _is_state(file: Path, top: Path) -> bool:
    return any(_STATE.search(part) or part in _NEVER_ENTERED for part in file.parts[len(top.parts) :])


def _files_in(start: Path) -> Iterator[Path]:
    if not start.is_dir():
        yield from filter(os.path.lexists, [start])
    for folder, inner, names in os.walk(start):
        inner[:] = [name for name in inner if name not in _NEVER_ENTERED]
        yield from (Path(folder, name) for name in names)


def environment_to_send(environment: Mapping[str, str], named: Sequence[str]) -> dict[str, str]:
    """The variables that --env names, and the one that chooses the units' states."""
    chosen = {name: text for name, text in environment.items() if name == "TF_WORKSPACE"}
    for item in named:
        name, is_assignment, text = item.partition("=")
        if not re.fullmatch(r"[\w*]+" if not is_assignment else r"\w+", name):
            raise usage_error("--env takes NAME, NAME=VALUE, or a pattern such as TF_VAR_*.")
        if not is_assignment and "*" not in name and name not in environment:
            raise usage_error(f"--env names {name}, which is not set.")
        chosen |= {name: text} if is_assignment else {it: environment[it] for it in filter(matcher(name), environment)}
    return {name: text for name, text in chosen.items() if name != KEY_VARIABLE and not name.startswith("TF_CLI_ARGS")}
