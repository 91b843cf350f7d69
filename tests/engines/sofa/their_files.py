"""Files as SOFA's snapshot proposal writes them: SOFA's own text of each Data and Link."""

import json
from contextlib import closing

import simsnap
from simsnap.engines.sofa import records, upstream_json, wire
from simsnap.engines.sofa.data_paths import address_of
from simsnap.engines.sofa.worker import RefusedError
from simsnap.model import paths


def printed(scene):
    with closing(upstream_json._copy_of(scene._run).worker) as copy:
        return upstream_json.printed(copy)


def document_of(scene):
    objects = []
    for record, data, links in printed(scene).values():
        found = {"name": record.name, "classname": record.classname}
        for key, entries in ("data", data), ("links", links):
            found[key] = [dict(zip(("name", "type", "value"), e, strict=True)) for e in entries]
        found |= {"components": [], "children": []} if record.is_node else {"slaves": []}
        if objects:
            parent = objects[record.parent]
            below = "children" if record.is_node else "components"
            parent[below if below in parent else "slaves"].append(found)
        objects.append(found)
    return objects[0]


def entry(document, path):
    """The Data or Link at a path."""
    owner, _, name = path.rpartition(".")
    for step in filter(None, owner.split("/")):
        document = next(
            e for e in document["components"] + document["children"] if e["name"] == step
        )
    return next(each for each in document["data"] + document["links"] if each["name"] == name)


def written(document, folder):
    """The snapshot that the file reads as."""
    (folder / "theirs.json").write_text(json.dumps(document, indent=5))
    return simsnap.read(folder / "theirs.json")


def misread(scene, document):
    """The paths of the values in our JSON from which SOFA's readers get something else."""

    def entries(node):
        yield node["data"]
        for each in node.get("components", []) + node.get("slaves", []) + node.get("children", []):
            yield from entries(each)

    def read(path, text):
        try:
            reply = fork.call("reprint", *address_of(path), text)
        except RefusedError:
            return None
        return wire.Value.from_parts(*wire.unpack(reply)[1:]).content

    with closing(scene._run.worker.fork()) as fork:
        held = records.by_path(records.fetch(fork, shown=True))
        found = []
        for (path, record), data in zip(held.items(), entries(document), strict=True):
            names = paths.segments(field.name for field in record.data)
            for name, field, ours in zip(names, record.data, data, strict=True):
                has_text = "blank" not in ours.get("as", "")
                if has_text and read(f"{path}.{name}", ours["value"]) != field.value.content:
                    found.append(f"{path}.{name}")
        return found
