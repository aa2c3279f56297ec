"""A provider in Python whose objects are files, and which logs each call as it starts and ends."""

from tests.support.python_providers import InProcess

_PROVIDER = """
def note(ctx, text):
    with open(ctx.folder / "calls", "a") as log:
        log.write(text + "\\n")

class Item(sdk.Resource):
    name: str = sdk.field(replace=True)
    text: str = ""
    seconds: float = 0

    def file(self, ctx):
        return ctx.folder / f"{self.name}.item"

    async def create(self, ctx):
        note(ctx, f"create {self.name}")
        await asyncio.sleep(self.seconds)
        self.file(ctx).write_text(self.text)

    async def read(self, ctx):
        note(ctx, f"read {self.name}")
        await asyncio.sleep(0.003)
        note(ctx, f"answer {self.name}")
        if not self.file(ctx).exists():
            return sdk.Gone()
        if (text := self.file(ctx).read_text()) == "broken":
            raise sdk.Error(f"{self.name} is broken")
        self.text = text
        return self

    def plan(self, ctx, prior):
        if prior and prior.text == "precious":
            ctx.warn("Handle with care")

    async def update(self, ctx, prior):
        self.file(ctx).write_text(self.text)

    async def delete(self, ctx):
        self.file(ctx).unlink(missing_ok=True)

    def import_id(self, ctx, id):
        self.name = id

class Tunnel(sdk.DataSource):
    after: str = ""

    def read(self, ctx):
        note(ctx, "tunnel")
"""


def item(name, text='""', more="", *, own_name=None):
    own_name = own_name or f'"{name}"'
    return f'resource "shelf_item" "{name}" {{\n name = {own_name}\n text = {text}\n{more}\n}}\n'


class Shelf(InProcess):
    def set_up(self, text):
        return self.provider(_PROVIDER, "shelf").write(text).init()

    def calls(self, *words, status=0):
        """The provider's calls during a command. Its output is in `said`."""
        done = self.write("", "calls").run(*words, "-no-color", status=status)
        self.said = " ".join((done.stdout + done.stderr).split())
        return self.read("calls").splitlines()

    def reads(self, *words, status=0):
        return [call.split()[1] for call in self.calls(*words, status=status) if call.startswith("read")]
