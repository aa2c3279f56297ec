"""Data sources that only gather their arguments into a map, for the dynamic blocks of a network."""

from madang import sdk


class _Template(sdk.DataSource):
    id: str = sdk.computed()
    rendered: dict[str, str] = sdk.computed(description="The arguments that are set.")

    def read(self, ctx: sdk.Context) -> None:
        self.rendered = {name: value for name, value in vars(self).items() if value and name not in ("id", "rendered")}
        self.id = ",".join(self.rendered.values())


class NetworkDnsHostTemplate(_Template):
    ip: str
    hostname: str


class NetworkDnsSrvTemplate(_Template):
    service: str
    protocol: str
    domain: str | None = None
    target: str | None = None
    port: str | None = None
    weight: str | None = None
    priority: str | None = None


class NetworkDnsmasqOptionsTemplate(_Template):
    option_name: str
    option_value: str | None = None
