"""Trees of plain root modules."""

import json
import subprocess

from tests.support.python_providers import InProcess

LOCAL = 'terraform {\n backend "local" {}\n}\n'


def backend(kind, settings):
    return f'terraform {{\n backend "{kind}" {{\n{settings}\n}}\n}}\n'


def reading(name, config=None, kind="local", more=""):
    """A terraform_remote_state; by default, of the local state in the folder of that name beside the root."""
    config = config or f'{{ path = "../{name}/terraform.tfstate" }}'
    return f'data "terraform_remote_state" "{name}" {{\n backend = "{kind}"\n config = {config}\n{more}\n}}\n'


def calling(source, more="", name="m"):
    return f'module "{name}" {{\n source = "{source}"\n{more}\n}}\n'


class Tree(InProcess):
    def files(self, files):
        """A name with no extension is a folder with a main.tf."""
        for name, text in files.items():
            self.write(text, name if "." in name.rpartition("/")[2] else f"{name}/main.tf")
        return self

    def found(self, *flags, **more):
        return self.run("find", *flags, **more).stdout.split()

    def needs(self, *flags, **more):
        listed = json.loads(self.run("find", "--json", "--dependencies", *flags, **more).stdout)
        return {item["path"]: item["dependencies"] for item in listed if "dependencies" in item}

    def reasons(self, *flags):
        return {item["path"]: item["reason"] for item in json.loads(self.run("find", "--why", "--json", *flags).stdout)}

    def all(self, *words, flags=(), status=0, **more):
        """The whole output of a run of the tree, on one line."""
        done = self.run("run", "--all", "--non-interactive", *flags, "--", *words, "-no-color", status=status, **more)
        return " ".join((done.stdout + done.stderr).split())

    def output(self, root, name, **more):
        return self.run("run", "--working-dir", root, "--", "output", "-raw", name, **more).stdout

    def git(self, *words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *who, *words], cwd=self.folder, env=self.environment, check=True, capture_output=True)

    def commit(self, files=None):
        if not (self.folder / ".git").exists():
            self.write(".terraform\n*.tfstate\n*.tfstate.*\n", ".gitignore").git("init", "-b", "main")
        self.files(files or {}).git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Edit")
        return self

    def affected_by(self, files, *flags):
        return self.commit(files).found("--filter", "[HEAD~1...HEAD]", *flags)
