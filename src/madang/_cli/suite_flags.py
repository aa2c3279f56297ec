"""The flag that says where test files are."""

from madang._api.suite.reading import DEFAULT_DIRECTORY
from madang._cli.flags import Flag, Options

TEST_DIRECTORY = Flag("test-directory", f'Look for test files here too, not in "{DEFAULT_DIRECTORY}".', "PATH")


def tests_folder(options: Options) -> str:
    return options.text("test-directory") or DEFAULT_DIRECTORY
