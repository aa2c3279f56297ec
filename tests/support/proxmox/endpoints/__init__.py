"""The simulated API. Every module here is loaded, so a new group of endpoints is a new file. See routing.py."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
