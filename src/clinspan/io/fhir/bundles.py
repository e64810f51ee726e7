"""The resources of a file, out of their Bundles, with the means to follow a reference among them."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from clinspan.core.errors import RecordError
from clinspan.io.json import Item, objects

Resource = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    where: str
    resource: Resource
    neighbours: ChainMap[str, Resource]
    """The resources of the Bundles around it, the innermost first, by `fullUrl` and by `Type/id`."""

    def follow(self, reference: object) -> Resource:
        """The resource that is referred to, or an empty one if it is not at hand."""
        name = str(reference).partition("/_history/")[0]
        if name.startswith("#"):
            return next((each for each in objects(self.resource.get("contained")) if each.get("id") == name[1:]), {})
        return self.neighbours.get(name, {})

    def lasting(self, reference: object) -> object:
        """A `urn:` means something within its Bundle only, so it gives way to the `Type/id` that it stands for."""
        return (str(reference).startswith("urn:") and _address(self.follow(reference))) or reference


def entries(items: Iterable[Item], left_out: Counter[str]) -> Iterator[Entry | RecordError]:
    for where, item in items:
        if isinstance(item, RecordError):
            yield item
            continue
        waiting = [Entry(where, item, ChainMap())]
        while waiting:
            entry = waiting.pop()
            if entry.resource.get("resourceType") == "Bundle":
                waiting += reversed(_opened(entry, left_out))
            else:
                yield entry


def _opened(bundle: Entry, left_out: Counter[str]) -> list[Entry]:
    listed = bundle.resource.get("entry") or []
    neighbours = bundle.neighbours.new_child()
    found = []
    for number, entry in enumerate(listed if isinstance(listed, list) else [None], 1):
        fields = entry if isinstance(entry, dict) else {}
        if "resource" not in fields and fields.keys() & {"request", "response"}:
            left_out["entries with only a request or a response were passed over"] += 1
            continue
        resource = fields["resource"] if isinstance(fields.get("resource"), dict) else {}
        neighbours.update({str(name): resource for name in (fields.get("fullUrl"), _address(resource)) if name})
        found.append(Entry(f"{bundle.where}, entry {number}", resource, neighbours))
    return found


def _address(resource: Resource) -> str | None:
    return f"{resource.get('resourceType')}/{resource['id']}" if resource.get("id") else None
